#include "tools/cli/summary.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/cli/output.hpp"

namespace lockstep::cli {
namespace {

void print_wrapped(const std::string& lead, const Names& items) {
  constexpr size_t kWidth = 96;
  std::string line = lead;
  for (const std::string& item : items) {
    if (line.size() + item.size() > kWidth) {
      fmt::print("{}\n", line);
      line = std::string(lead.size(), ' ');
    }
    line += " " + item + (&item == &items.back() ? "" : ",");
  }
  fmt::print("{}\n", line);
}

}  // namespace

Names searched_parameters(const StudyRecord& study, const std::vector<Trial>& trials) {
  const Json space = Json::parse(study.definition).at("space");
  Names names;
  for (const auto& item : space.items()) {
    const auto differs = [&](const Trial& trial) {
      const Value* value = trial.config.find(item.key());
      return value != nullptr && as_json(*value) != item.value();
    };
    if (std::ranges::any_of(trials, differs)) names.push_back(item.key());
  }
  return names;
}

void print_trial(const StudyRecord& study, const Trial& trial, const Metrics& test) {
  const Names searched = searched_parameters(study, {trial});
  Names fixed;
  for (const auto& [name, value] : trial.config.entries()) {
    if (contains(searched, name)) {
      fmt::print("  {}: {}\n", name, to_text(value));
    } else {
      fixed.push_back(name + " " + to_text(value));
    }
  }
  if (!fixed.empty()) print_wrapped("  fixed:", fixed);
  if (trial.metrics.empty()) return;

  std::vector<Names> rows{{"metric", "value", test.empty() ? "" : "test"}};
  if (!test.empty()) rows[0][1] = "validation";
  for (const auto& [name, value] : trial.metrics) {
    const Measurement* tested = find_named(test, name);
    rows.push_back({name, figure(value), tested == nullptr ? "" : figure(tested->value)});
  }
  fmt::print("\n");
  print_columns(rows, "  ");
}

void print_summary(const StudySummary& summary, bool json) {
  if (json) {
    print_json(summary.json());
    return;
  }
  const TrialCounts& counts = summary.counts;
  fmt::print("Study {}: {}{} in {}; {}.\nDevice: {}\n", quote(summary.study.name),
             counted(counts.total(), "trial"),
             counts.failed == 0 ? "" : fmt::format(" ({} failed)", with_commas(counts.failed)),
             duration(summary.seconds), summary.ending.value_or("running, or killed"),
             summary.device);
  if (!summary.best) return;
  const std::string& objective = summary.study.objective;
  fmt::print("\nBest: trial {}\n", summary.best->number);
  print_trial(summary.study, *summary.best, summary.test);
  fmt::print("\nValidation {} {}", objective, figure(value_of(summary.best->metrics, objective)));
  if (!summary.test.empty()) {
    fmt::print(", test {} {}", objective, figure(value_of(summary.test, objective)));
  }
  fmt::print("\n");
}

}  // namespace lockstep::cli
