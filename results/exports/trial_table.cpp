#include <map>

#include "results/exports/trial_files.hpp"

namespace lockstep {
namespace {

// Columns in the order in which they first get a cell. The others' cells are missing.
class SparseColumns {
 public:
  void set(const std::string& name, size_t row, double number) {
    Numbers& numbers = column(name, false).numbers;
    numbers.wide().resize(row, NAN);
    numbers.push_back(number);
  }

  void set(const std::string& name, size_t row, const std::string& text) {
    Column& texts = column(name, true);
    texts.codes.resize(row, Column::kMissing);
    texts.codes.push_back(static_cast<int>(texts.levels.size()));
    texts.levels.push_back(text);
  }

  // A name that the table has already gets the prefix.
  void move_onto(Table& table, size_t rows, const std::string& prefix) {
    for (Column& one : columns_) {
      one.is_text ? one.codes.resize(rows, Column::kMissing) : one.numbers.fill_up(rows);
      while (find_named(table.columns, one.name) != nullptr) one.name.insert(0, prefix);
      table.columns.push_back(std::move(one));
    }
  }

 private:
  Column& column(const std::string& name, bool is_text) {
    const auto [entry, is_new] = places_.try_emplace(name, columns_.size());
    if (is_new) columns_.push_back({.name = name, .is_text = is_text});
    return columns_[entry->second];
  }

  std::vector<Column> columns_;
  std::map<std::string, size_t> places_;
};

}  // namespace

Table trial_table(const std::vector<Trial>& trials) {
  SparseColumns facts;
  SparseColumns parameters;
  SparseColumns metrics;
  for (size_t row = 0; row < trials.size(); ++row) {
    const Trial& trial = trials[row];
    facts.set("trial", row, static_cast<double>(trial.number));
    facts.set("generation", row, static_cast<double>(trial.generation));
    facts.set("parent", row, trial.parent ? static_cast<double>(*trial.parent) : NAN);
    facts.set("state", row, to_text(trial.state));
    facts.set("score", row, trial.score.value_or(NAN));
    facts.set("seconds", row, trial.seconds.value_or(NAN));
    facts.set("reason", row, trial.reason.value_or(""));
    for (const auto& [name, value] : trial.config.entries()) {
      parameters.set(name, row, to_text(value));
    }
    for (const auto& [name, value] : trial.metrics) metrics.set(name, row, value);
  }
  Table table;
  facts.move_onto(table, trials.size(), "");
  parameters.move_onto(table, trials.size(), "parameter_");
  metrics.move_onto(table, trials.size(), "metric_");
  return table;
}

}  // namespace lockstep
