// This file implements `compare`, which shows studies or trials side by side.
#include <list>
#include <nlohmann/json.hpp>

#include "results/analysis/comparison.hpp"
#include "results/store/database/database.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"

namespace lockstep::cli {
namespace {

// A StudyCatalog opens several databases and lists their studies.
class StudyCatalog {
 public:
  struct Entry {
    std::string name;
    std::string heading;  // It includes the database's name if there are several.
    results::sqlite::Connection* db;
    bool is_latest;  // The study is the last that ran in its database.

    results::StudyReader reader() const { return {*db, name}; }
  };

  explicit StudyCatalog(const Names& paths) {
    for (const std::string& path : paths) {
      results::sqlite::Connection& db = connections_.emplace_back(results::open_for_reading(path));
      const Names names = results::study_names(db);
      if (names.empty()) refuse("{} holds no study.", path);
      for (const std::string& name : names) {
        entries_.push_back({name, paths.size() == 1 ? name : fmt::format("{}:{}", path, name), &db,
                            name == names.back()});
      }
    }
  }

  const std::vector<Entry>& all() const { return entries_; }

  std::vector<Entry> named(const Names& names) const {
    std::vector<Entry> found;
    for (const std::string& name : names) {
      if (find_named(entries_, name) == nullptr) {
        refuse("there is no study {}. {}", quote(name), suggest(name, names_of(entries_)));
      }
      std::ranges::copy_if(entries_, std::back_inserter(found),
                           [&](const Entry& entry) { return entry.name == name; });
    }
    return found;
  }

 private:
  std::list<results::sqlite::Connection> connections_;
  std::vector<Entry> entries_;
};

results::Trial find_trial(const results::StudyReader& reader, const std::string& text) {
  if (text == "best") return reader.best();
  const int64_t number = parse_integer(text).value_or(-1);
  if (number < 0) {
    refuse("--trial: expected a number, best, or STUDY:NUMBER, but found {}.", quote(text));
  }
  return reader.trial(number);
}

results::Comparison compare_trials(const StudyCatalog& catalog, const Arguments& arguments,
                                   Json& json) {
  std::vector<StudyCatalog::Entry> chosen = catalog.named(arguments.studies);
  if (chosen.empty()) {
    std::ranges::copy_if(catalog.all(), std::back_inserter(chosen),
                         &StudyCatalog::Entry::is_latest);
  }
  std::vector<results::ComparedTrial> trials;
  for (const std::string& text : arguments.compared_trials) {
    const size_t colon = text.rfind(':');
    const bool names_study = colon != std::string::npos;
    for (const StudyCatalog::Entry& entry :
         names_study ? catalog.named({text.substr(0, colon)}) : chosen) {
      const results::StudyReader reader = entry.reader();
      const results::Trial trial = find_trial(reader, text.substr(names_study ? colon + 1 : 0));
      trials.push_back({fmt::format("{}:{}", entry.heading, trial.number), reader.study(), trial});
      json["trials"].emplace_back(Json{{"study", entry.name}}).update(trial.json());
    }
  }
  if (trials.size() < 2) refuse("--trial: it takes two to compare, as in --trial best,3.");
  return results::side_by_side(trials);
}

results::Comparison compare_studies(const StudyCatalog& catalog, const Names& names, Json& json) {
  std::vector<results::ComparedStudy> studies;
  for (const StudyCatalog::Entry& entry : names.empty() ? catalog.all() : catalog.named(names)) {
    studies.push_back({entry.heading, entry.reader().summary()});
    json["studies"].push_back(studies.back().summary.json());
  }
  if (studies.size() < 2) {
    refuse(
        "it takes two to compare, and {} is alone. Name another study or database, or compare "
        "trials, as in --trial best,3.",
        quote(studies.front().heading));
  }
  return results::side_by_side(studies);
}

// The databases are closed when this returns, so that printing holds no lock.
results::Comparison compare_requested(const Arguments& arguments, Json& json) {
  const StudyCatalog catalog(arguments.databases.empty() ? Names{arguments.database}
                                                         : arguments.databases);
  return arguments.compared_trials.empty() ? compare_studies(catalog, arguments.studies, json)
                                           : compare_trials(catalog, arguments, json);
}

// Continues a long cell in the rows below, so that it does not push other columns off the screen.
std::vector<Names> wrap_cells(const std::vector<Names>& rows) {
  constexpr size_t kWidth = 44;
  std::vector<Names> lines;
  for (Names row : rows) {
    do {
      Names& line = lines.emplace_back();
      for (std::string& rest : row) {
        const size_t last =
            rest.size() <= kWidth ? std::string::npos : rest.find_last_of(" /", kWidth);
        line.push_back(rest.substr(0, last == std::string::npos ? last : last + 1));
        rest.erase(0, line.back().size());
      }
    } while (!std::ranges::all_of(row, &std::string::empty));
  }
  return lines;
}

}  // namespace

int compare(const Arguments& arguments) {
  Json json;
  const results::Comparison comparison = compare_requested(arguments, json);
  if (arguments.json) {
    json["warnings"] = comparison.warnings;
    print_json(json);
    return kSuccess;
  }
  print_columns(wrap_cells(comparison.rows));
  for (const std::string& warning : comparison.warnings) fmt::print("\n{}\n", warning);
  return kSuccess;
}

}  // namespace lockstep::cli
