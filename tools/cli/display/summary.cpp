#include "tools/cli/display/summary.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "results/analysis/search_axes.hpp"
#include "studies/queries/trial_query.hpp"
#include "tools/cli/display/final_evaluation.hpp"
#include "tools/cli/display/output.hpp"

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

void print_metrics_beside(const Metrics& metrics, const Metrics& test,
                          const ScoreFigures& figures) {
  if (metrics.empty()) return;

  std::vector<Names> rows{{"metric", "value", test.empty() ? "" : "test"}};
  if (!test.empty()) rows[0][1] = "validation";
  for (const auto& [name, value] : metrics) {
    const Measurement* tested = find_named(test, name);
    rows.push_back(
        {name, figures.of(name, value), tested == nullptr ? "" : figures.of(name, tested->value)});
  }
  fmt::print("\n");
  print_columns(rows, "  ");
}

void print_front(const StudySummary& summary) {
  const TrialTable front = TrialTable::of(summary.pareto);
  const std::vector<size_t> rows = front.rows_in(TrialState::kComplete);
  fmt::print("\nPareto front:\n");
  print_trials(front, chosen_columns(front.table, usual_columns(summary.study, front, rows), rows));
}

void print_best(const StudySummary& summary, const Trial& best) {
  const std::string& objective = summary.study.objective().name;
  const ScoreFigures figures = summary.figures();
  fmt::print("\nBest: trial {}\n", best.number);
  if (summary.conclusion) {
    print_trial(summary.study, {.config = best.config});
    print_conclusion(*summary.conclusion, summary.study.objective());
    return;
  }
  const std::string score = figures.of(objective, best.metrics);
  if (summary.production && !summary.findings.tables.empty()) {
    fmt::print("  Its {} was {}.\n", objective, score);
    return;
  }
  if (summary.production && summary.has_production_model()) {
    const int64_t trial = summary.production->trial;
    print_trial(summary.study, {.config = best.config});
    fmt::print("  Its {} was {}.\n\nFinal model: the further draws of {} chains, which took {}\n",
               objective, score, trial == best.number ? "its" : fmt::format("trial {}'s", trial),
               duration(summary.production->seconds));
    print_metrics_beside(summary.production->metrics, summary.test, figures);
  } else {
    print_trial(summary.study, best, summary.test, figures);
    if (find_named(summary.test, objective) != nullptr) {
      fmt::print("\nValidation {0} {1}, test {0} {2}\n", objective, score,
                 figures.of(objective, summary.test));
    } else {
      fmt::print("\nBest {} {}\n", objective, score);
    }
  }
  if (!summary.measured.empty())
    fmt::print("95% interval of the test {}: {}\n", summary.measured, figures.interval());
}

void print_choice_of_result(const StudySummary& summary) {
  if (summary.results == 0 || (summary.results == 1 && summary.result == 1)) return;
  const auto name = [](int64_t result) {
    return result == StoredResult::kBestTrial ? "the best trial" : fmt::format("result {}", result);
  };
  const std::string other = summary.result == summary.default_result
                                ? ""
                                : ". The default is " + name(summary.default_result);
  fmt::print("\nThis is {}{}, which had the largest budget. `lockstep results` lists {}.\n",
             name(summary.result), other, counted(summary.results, "result"));
}

}  // namespace

void print_trials(const TrialTable& trials, const Table& shown) {
  std::vector<Names> rows(shown.rows() + 1, Names(shown.columns.size()));
  for (size_t i = 0; i < shown.columns.size(); ++i) {
    const Column& column = shown.columns[i];
    const bool is_exact = column.is_text || (trials.parameters.contains(column.name) &&
                                             !column.name.ends_with(TrialTable::kWidth));
    rows[0][i] = column.name;
    for (size_t row = 0; row < shown.rows(); ++row) {
      if (column.is_missing(row)) continue;
      rows[row + 1][i] = is_exact ? column.text(row) : figure(column.numbers[row]);
    }
  }
  print_columns(std::move(rows));
}

void print_trial(const StudyRecord& study, const Trial& trial, const Metrics& test,
                 const ScoreFigures& figures) {
  const Names searched = searched_parameters(study, TrialTable::of({trial}));
  Names fixed;
  for (const auto& [name, value] : trial.config.entries()) {
    if (contains(searched, name)) {
      fmt::print("  {}: {}\n", visible(name), to_text(value));
    } else {
      fixed.push_back(name + " " + to_text(value));
    }
  }
  if (!fixed.empty()) print_wrapped("  fixed:", fixed);
  print_metrics_beside(trial.metrics, test, figures);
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
  if (summary.signal) fmt::print("Signal: {}\n", visible(*summary.signal));
  if (!summary.best) return;
  if (!summary.pareto.empty()) print_front(summary);
  print_best(summary, *summary.best);
  for (const SummaryTable& listing : summary.findings.tables) {
    fmt::print("\n{}\n", visible(listing.title));
    print_columns(listing.rows, "  ");
  }
  for (const std::string& warning : summary.warnings)
    fmt::print("\nWarning: {}\n", visible(warning));
  print_choice_of_result(summary);
}

}  // namespace lockstep::cli
