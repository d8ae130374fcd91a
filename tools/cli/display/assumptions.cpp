#include "tools/cli/display/assumptions.hpp"

#include "tools/cli/display/output.hpp"

namespace lockstep::cli {
namespace {

constexpr size_t kNamesShown = 8;

std::string task_in_words(const Target& target) {
  std::string words =
      fmt::format("{} of {}", to_text(target.task), join(target.columns, kNamesShown));
  if (target.task == Task::kRegression) return words;
  words += " into " + join(target.classes, kNamesShown);
  return target.is_binary() ? words + ", with " + target.classes[target.signal] + " as the signal"
                            : words;
}

std::string split_in_words(const Study& study) {
  if (study.file.has_own_split) return "the file's own";
  const SplitSpec& split = study.data.split;
  std::string words =
      split.folds > 0 ? fmt::format("{} folds", split.folds) : "one validation sample";
  words += split.column ? ", by " + split.column->text : ", at random";
  if (!study.data.test_files.empty()) {
    return words + "; tested on " + study.data.test_files[0].address.text();
  }
  if (split.test == 0) return words + "; no test events";
  const Events& events = study.events;
  const size_t rows = events.train.size() + events.validation.size() + events.test.size();
  return words + fmt::format("; {:.0f}% of the rows are held back for the test",
                             100.0 * events.test.size() / rows);
}

}  // namespace

void print_assumptions(const Study& study) {
  const auto say = [](std::string_view topic, const std::string& words) {
    if (!words.empty()) print_remark(fmt::format("{:<12}{}", topic, words));
  };
  const auto say_columns = [&](std::string_view topic, auto belongs) {
    Names names;
    for (const Column& column : study.events.train.features.columns) {
      if (belongs(column)) names.push_back(column.name);
    }
    say(topic, join(names, kNamesShown));
  };
  say("Task:", task_in_words(study.events.target));
  say("Objective:", join(names_of(study.objectives)));
  say_columns("Numbers:", [](const Column& column) { return !column.is_text && !column.is_date; });
  say_columns("Categories:", [](const Column& column) { return column.is_text; });
  say_columns("Dates:", [](const Column& column) { return column.is_date; });
  say_columns("With gaps:", [](const Column& column) { return column.count_missing() > 0; });
  const bool has_own_weights = !study.data.balance_classes && study.events.train.is_weighted();
  const std::string own_weights = has_own_weights ? "the files' own" : "";
  say("Weight:", study.data.weight ? study.data.weight->text : own_weights);
  say("Cut:", study.data.cut ? study.data.cut->text : "");
  say("Split:", split_in_words(study));
  if (const size_t copies = study.file.copies; copies > 0) {
    say("Copies:", counted(copies, "row repeats", "rows repeat") +
                       " the features of another, and the split does not part them");
  }
}

}  // namespace lockstep::cli
