#include "results/analysis/comparison.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/number_format.hpp"

namespace lockstep::results {
namespace {

// This collects rows by name, in the order in which they first get a cell.
class ComparedRows {
 public:
  explicit ComparedRows(size_t columns) : columns_(columns) {}

  void set(const std::string& name, size_t column, std::string text) {
    auto row = std::ranges::find_if(rows_, [&](const Names& one) { return one[0] == name; });
    if (row == rows_.end()) row = rows_.insert(row, Names(columns_ + 1));
    row->front() = name;
    (*row)[column + 1] = std::move(text);
  }

  void set(const std::string& prefix, size_t column, const search::Config& config) {
    for (const auto& [name, value] : config.entries()) {
      set(prefix + name, column, search::to_text(value));
    }
  }

  void set(const std::string& prefix, size_t column, const engine::Metrics& metrics,
           const ScoreFormat& format = {}) {
    for (const auto& [name, value] : metrics) set(prefix + name, column, format.of(name, value));
  }

  ComparedRows& without_shared() {
    std::erase_if(rows_, [&](const Names& row) {
      return std::all_of(row.begin() + 1, row.end(),
                         [&](const auto& cell) { return cell == row[1]; });
    });
    return *this;
  }

  // Appends the rows after an empty one.
  void append_to(Comparison& comparison) const {
    if (!rows_.empty() && !comparison.rows.empty()) comparison.rows.emplace_back();
    comparison.rows.insert(comparison.rows.end(), rows_.begin(), rows_.end());
  }

 private:
  size_t columns_;
  std::vector<Names> rows_;
};

void set_keys(ComparedRows& rows, size_t column, const StudyRecord& study) {
  Json definition = Json::parse(study.definition);
  definition.erase("name");
  for (const auto& [key, value] : definition.items()) {
    if (!value.is_object()) {
      rows.set(key, column, format_value(value));
      continue;
    }
    for (const auto& [part, inner] : value.items()) {
      rows.set(fmt::format("{}.{}", key, part), column, format_value(inner));
    }
  }
}

Names comparability_warnings(const std::vector<const StudyRecord*>& studies) {
  const auto differ = [&](const auto& trait) {
    return std::ranges::any_of(studies,
                               [&](auto* one) { return trait(*one) != trait(*studies[0]); });
  };
  Names warnings;
  if (differ([](const StudyRecord& study) { return Json::parse(study.events).at("hash"); })) {
    warnings.emplace_back(
        "Their events, features or splits differ, so their scores may not be comparable.");
  }
  if (differ([](const StudyRecord& study) { return study.objective().name; })) {
    warnings.emplace_back("They have different objectives.");
  }
  return warnings;
}

}  // namespace

Comparison side_by_side(const std::vector<ComparedStudy>& studies) {
  std::vector<ComparedRows> parts(5, ComparedRows(studies.size()));
  std::vector<const StudyRecord*> records;
  for (size_t i = 0; i < studies.size(); ++i) {
    const StudySummary& summary = studies[i].summary;
    records.push_back(&summary.study);
    parts[0].set("study", i, studies[i].heading);
    parts[0].set("objective", i, join(names_of(summary.study.objectives)));
    parts[0].set("trials", i, with_commas(summary.counts.total()));
    parts[0].set("complete", i, with_commas(summary.counts.complete));
    parts[0].set("time", i, format_duration(summary.seconds));
    parts[0].set("device", i, summary.device);
    set_keys(parts[4], i, summary.study);
    if (!summary.best) continue;
    parts[0].set("best trial", i, std::to_string(summary.best->number));
    parts[0].set("final model", i, summary.final_model());
    parts[1].set("", i, summary.final_metrics(), summary.score_format());
    parts[2].set("test ", i, summary.test, summary.score_format());
    if (summary.interval) {
      parts[2].set("95% interval of " + summary.interval_metric, i,
                   summary.score_format().interval());
    }
    if (summary.signal) parts[0].set("signal", i, *summary.signal);
    parts[3].set("best trial's ", i, summary.best->config);
  }
  Comparison comparison{.warnings = comparability_warnings(records)};
  parts[3].without_shared();
  parts[4].without_shared();
  for (const ComparedRows& part : parts) part.append_to(comparison);
  return comparison;
}

Comparison side_by_side(const std::vector<ComparedTrial>& trials) {
  std::vector<ComparedRows> parts(3, ComparedRows(trials.size()));
  std::vector<const StudyRecord*> records;
  for (size_t i = 0; i < trials.size(); ++i) {
    const auto& [heading, study, trial] = trials[i];
    records.push_back(&study);
    parts[0].set("trial", i, heading);
    parts[0].set("state", i, to_text(trial.state));
    if (trial.seconds) parts[0].set("time", i, format_duration(*trial.seconds));
    if (trial.reason) parts[0].set("reason", i, *trial.reason);
    parts[1].set("", i, trial.config);
    parts[2].set("", i, trial.metrics);
  }
  Comparison comparison{.warnings = comparability_warnings(records)};
  parts[1].without_shared();
  for (const ComparedRows& part : parts) part.append_to(comparison);
  return comparison;
}

}  // namespace lockstep::results
