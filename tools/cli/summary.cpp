#include "tools/cli/summary.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "engine/family.hpp"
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
    line += " " + visible(item) + (&item == &items.back() ? "" : ",");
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

void print_metrics_beside(const Metrics& metrics, const Metrics& test) {
  if (metrics.empty()) return;

  std::vector<Names> rows{{"metric", "value", test.empty() ? "" : "test"}};
  if (!test.empty()) rows[0][1] = "validation";
  for (const auto& [name, value] : metrics) {
    const Measurement* tested = find_named(test, name);
    rows.push_back({name, figure(value), tested == nullptr ? "" : figure(tested->value)});
  }
  fmt::print("\n");
  print_columns(rows, "  ");
}

const Family* family_in(const StudyRecord& study) {
  return find_family(Json::parse(study.definition).value("model", ""));
}

// Where a hyperparameter is only a start, the metric of where it ended takes its place.
Names columns_for(const StudyRecord& study, const std::vector<Trial>& trials) {
  Names names = searched_parameters(study, trials);
  const Family* family = family_in(study);
  for (std::string& name : names) {
    const std::string outcome = family == nullptr ? "" : family->outcome_of(name);
    const auto has_it = [&](const Trial& one) {
      return find_named(one.metrics, outcome) != nullptr;
    };
    if (std::ranges::any_of(trials, has_it)) name = outcome;
  }
  return names;
}

std::string cell_of(const Trial& trial, const std::string& column) {
  if (const Value* value = trial.config.find(column)) return to_text(*value);
  const Measurement* outcome = find_named(trial.metrics, column);
  return outcome == nullptr ? "" : figure(outcome->value);
}

Names warnings_of(const StudySummary& summary) {
  const Family* family = family_in(summary.study);
  if (family == nullptr || !summary.best) return {};
  const std::optional<Production>& production = summary.production;
  const bool is_produced = production && production->failure.empty();
  Names warnings = family->cautions(is_produced ? production->metrics : summary.best->metrics);
  std::ranges::copy(summary.findings.cautions, std::back_inserter(warnings));
  if (const TrialCounts& counts = summary.counts; 2 * counts.failed > counts.total()) {
    warnings.push_back(
        fmt::format("{} of {} failed, so the best may be a poor one. `lockstep trials --state "
                    "failed` says why.",
                    with_commas(counts.failed), counted(counts.total(), "trial")));
  }
  if (production && !is_produced) {
    warnings.insert(warnings.begin(),
                    fmt::format("The final sample failed: {}. The final model is the trial's own.",
                                production->failure));
  }
  return warnings;
}

void print_best(const StudySummary& summary, const Trial& best) {
  const std::string& objective = summary.study.objective().name;
  fmt::print("\nBest: trial {}\n", best.number);
  if (summary.conclusion) {
    print_trial(summary.study, {.config = best.config}, {});
    print_conclusion(*summary.conclusion, summary.study.objective());
    return;
  }
  const std::string score = figure(value_of(best.metrics, objective));
  if (summary.production && !summary.findings.listings.empty()) {
    fmt::print("  Its {} was {}.\n", objective, score);
    return;
  }
  if (summary.production && summary.has_production_model()) {
    print_trial(summary.study, {.config = best.config}, {});
    fmt::print("  Its {} was {}.\n\nFinal model: the further draws of its chains, which took {}\n",
               objective, score, duration(summary.production->seconds));
    print_metrics_beside(summary.production->metrics, summary.test);
    return;
  }
  print_trial(summary.study, best, summary.test);
  if (const Measurement* tested = find_named(summary.test, objective)) {
    fmt::print("\nValidation {0} {1}, test {0} {2}\n", objective, score, figure(tested->value));
  } else {
    fmt::print("\nBest {} {}\n", objective, score);
  }
}

}  // namespace

void print_trials(const StudyRecord& study, const std::vector<Trial>& trials) {
  const Names searched = columns_for(study, trials);
  std::vector<Names> rows{{"trial", "generation", "parent", "state"}};
  std::ranges::copy(names_of(study.objectives), std::back_inserter(rows[0]));
  std::ranges::copy(searched, std::back_inserter(rows[0]));
  for (const Trial& trial : trials) {
    Names row{std::to_string(trial.number), std::to_string(trial.generation),
              trial.parent ? std::to_string(*trial.parent) : "", to_text(trial.state)};
    for (const MetricInfo& objective : study.objectives) {
      row.push_back(trial.score ? figure(value_of(trial.metrics, objective.name)) : "");
    }
    for (const std::string& name : searched) row.push_back(cell_of(trial, name));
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
      fmt::print("  {}: {}\n", visible(name), to_text(value));
    } else {
      fixed.push_back(name + " " + to_text(value));
    }
  }
  if (!fixed.empty()) print_wrapped("  fixed:", fixed);
  print_metrics_beside(trial.metrics, test);
}

std::string losses_in_words(const TrialCounts& counts) {
  Names parts;
  if (counts.pruned > 0) parts.push_back(with_commas(counts.pruned) + " pruned");
  if (counts.failed > 0) parts.push_back(with_commas(counts.failed) + " failed");
  return parts.empty() ? "" : " (" + join(parts) + ")";
}

Json summary_json(const StudySummary& summary) {
  Json json = summary.json();
  if (const Names warnings = warnings_of(summary); !warnings.empty()) json["warnings"] = warnings;
  return json;
}

void print_summary(const StudySummary& summary, bool json) {
  if (json) {
    print_json(summary_json(summary));
    return;
  }
  fmt::print("Study {}: {}{} in {}; {}.\nDevice: {}\n", quote(summary.study.name),
             counted(summary.counts.total(), "trial"), losses_in_words(summary.counts),
             duration(summary.seconds), summary.ending.value_or("running, or killed"),
             summary.device);
  if (!summary.best) return;
  if (!summary.pareto.empty()) {
    fmt::print("\nPareto front:\n");
    print_trials(summary.study, summary.pareto);
  }
  print_best(summary, *summary.best);
  for (const auto& [title, rows] : summary.findings.listings) {
    fmt::print("\n{}\n", visible(title));
    print_columns(rows, "  ");
  }
  for (const std::string& warning : warnings_of(summary)) fmt::print("\n{}\n", visible(warning));
}

}  // namespace lockstep::cli
