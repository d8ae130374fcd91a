#include "tools/cli/summary.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tools/cli/conclusion_report.hpp"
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

// Those whose value is not the same in all of the study's trials.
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

}  // namespace

void print_trials(const StudyRecord& study, const std::vector<Trial>& trials) {
  const Names searched = searched_parameters(study, trials);
  std::vector<Names> rows{{"trial", "generation", "parent", "state"}};
  std::ranges::copy(names_of(study.objectives), std::back_inserter(rows[0]));
  std::ranges::copy(searched, std::back_inserter(rows[0]));
  for (const Trial& trial : trials) {
    Names row{std::to_string(trial.number), std::to_string(trial.generation),
              trial.parent ? std::to_string(*trial.parent) : "", to_text(trial.state)};
    for (const MetricInfo& objective : study.objectives) {
      row.push_back(trial.score ? figure(value_of(trial.metrics, objective.name)) : "");
    }
    for (const std::string& name : searched) {
      const Value* value = trial.config.find(name);
      row.push_back(value == nullptr ? "" : to_text(*value));
    }
    row.push_back(trial.reason.value_or(""));
    rows.push_back(std::move(row));
  }
  print_columns(rows);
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

std::string losses_in_words(const TrialCounts& counts) {
  Names parts;
  if (counts.pruned > 0) parts.push_back(with_commas(counts.pruned) + " pruned");
  if (counts.failed > 0) parts.push_back(with_commas(counts.failed) + " failed");
  return parts.empty() ? "" : " (" + join(parts) + ")";
}

void print_summary(const StudySummary& summary, bool json) {
  if (json) {
    print_json(summary.json());
    return;
  }
  fmt::print("Study {}: {}{} in {}; {}.\nDevice: {}\n", quote(summary.study.name),
             counted(summary.counts.total(), "trial"), losses_in_words(summary.counts),
             duration(summary.seconds), summary.ending.value_or("running, or killed"),
             summary.device);
  if (!summary.best) return;
  const std::string& objective = summary.study.objective().name;
  if (!summary.pareto.empty()) {
    fmt::print("\nPareto front:\n");
    print_trials(summary.study, summary.pareto);
  }
  fmt::print("\nBest: trial {}\n", summary.best->number);
  if (summary.conclusion) {
    Trial best = *summary.best;
    best.metrics.clear();
    print_trial(summary.study, best, {});
    print_conclusion(*summary.conclusion, summary.study.objective());
    return;
  }
  print_trial(summary.study, *summary.best, summary.test);
  fmt::print("\nValidation {} {}", objective, figure(value_of(summary.best->metrics, objective)));
  if (!summary.test.empty()) {
    fmt::print(", test {} {}", objective, figure(value_of(summary.test, objective)));
  }
  fmt::print("\n");
}

}  // namespace lockstep::cli
