#include "tools/cli/display/summary.hpp"

#include <fmt/ranges.h>

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/text/byte_size.hpp"
#include "results/analysis/leading_metrics.hpp"
#include "results/analysis/score_format.hpp"
#include "results/analysis/search_axes.hpp"
#include "studies/queries/trial_query.hpp"
#include "tools/cli/display/output.hpp"

namespace lockstep::cli {
namespace {

constexpr size_t kChecksShown = 4;

void print_overtraining(std::vector<results::OvertrainingCheck> checks) {
  if (checks.empty()) return;
  std::ranges::stable_sort(checks, {}, &results::OvertrainingCheck::p_value);
  fmt::print("\nOvertraining check (Kolmogorov-Smirnov, training against test events):\n");
  std::vector<Names> rows;
  for (const results::OvertrainingCheck& check :
       std::span(checks).first(std::min(checks.size(), kChecksShown))) {
    rows.push_back({check.output, fmt::format("distance {:.3g}", check.distance),
                    fmt::format("p = {:.2g}", check.p_value)});
  }
  print_columns(rows, "  ");
  if (checks.size() > kChecksShown) {
    fmt::print("  and {} with a higher p\n", checks.size() - kChecksShown);
  }
}

Names row_of(const std::string& label, const results::ModelScores& scores,
             const std::string& objective) {
  const results::ScoreFormat format(scores, objective);
  Names row{label, format.of(objective, scores.validation)};
  if (!scores.test.empty()) {
    row.insert(row.end(), {format.of(objective, scores.test), format.interval()});
  }
  return row;
}

void print_final_evaluation(const results::FinalEvaluation& final_evaluation,
                            const engine::MetricInfo& metric) {
  const std::string& objective = metric.name;
  std::set<int64_t> trials;
  bool has_linear = false;
  for (const results::EnsembleMember& part : final_evaluation.members) {
    if (part.trial) trials.insert(*part.trial);
    has_linear |= !part.trial;
  }
  Names sources;
  if (!trials.empty()) sources.push_back(counted(trials.size(), "trial"));
  if (has_linear) sources.emplace_back("the linear baseline");
  fmt::print("\nFinal model: an ensemble of {} from {}, chosen among {}\n",
             counted(final_evaluation.kept, "model"), fmt::join(sources, " and "),
             with_commas(final_evaluation.trained));
  const bool is_tested = !final_evaluation.ensemble.test.empty();
  print_columns(
      {{objective, "validation", is_tested ? "test" : "", is_tested ? "95% interval" : ""},
       row_of("ensemble", final_evaluation.ensemble, objective),
       row_of(fmt::format("best single model (trial {})", final_evaluation.single_trial),
              final_evaluation.single, objective),
       row_of("linear baseline", final_evaluation.linear, objective)},
      "  ");
  for (const std::string& warning : final_evaluation.warnings(metric)) fmt::print("{}\n", warning);
  const std::string warning = results::overtraining_warning(final_evaluation.overtraining, true);
  if (!warning.empty()) fmt::print("{}\n", warning);
}

void print_wrapped(const std::string& lead, const Names& items) {
  constexpr size_t kWidth = 96;
  std::string line = lead;
  for (const std::string& item : items) {
    if (line.size() + item.size() > kWidth) {
      fmt::print("{}\n", line);
      line = std::string(lead.size(), ' ');
    }
    line += " " + escape_controls(item) + (&item == &items.back() ? "" : ",");
  }
  fmt::print("{}\n", line);
}

void print_trial_metrics(const engine::Metrics& metrics, const engine::Metrics& test,
                         const results::ScoreFormat& format) {
  if (metrics.empty()) return;

  std::vector<Names> rows{{"metric", "value", test.empty() ? "" : "test"}};
  if (!test.empty()) rows[0][1] = "validation";
  for (const auto& [name, value] : metrics) {
    const engine::Measurement* tested = find_named(test, name);
    rows.push_back(
        {name, format.of(name, value), tested == nullptr ? "" : format.of(name, tested->value)});
  }
  fmt::print("\n");
  print_columns(rows, "  ");
}

void print_front(const results::StudySummary& summary) {
  const results::TrialTable front = results::TrialTable::of(summary.pareto);
  const std::vector<size_t> rows = front.rows_in(results::TrialState::kComplete);
  fmt::print("\nPareto front:\n");
  print_trials(front, studies::chosen_columns(
                          front.table, studies::default_columns(summary.study, front, rows), rows));
}

void print_config(const results::StudyRecord& study, const results::Trial& trial, bool shows_all) {
  const Names searched = results::searched_parameters(study, results::TrialTable::of({trial}));
  Names fixed;
  for (const auto& [name, value] : trial.config.entries()) {
    if (contains(searched, name)) {
      fmt::print("  {}: {}\n", escape_controls(name), search::to_text(value));
    } else {
      fixed.push_back(name + " " + search::to_text(value));
    }
  }
  if (shows_all && !fixed.empty()) print_wrapped("  fixed:", fixed);
}

// Prints the final model's score, or its estimates.
void print_answer(const results::StudySummary& summary, const results::Trial& best) {
  const std::string& objective = summary.study.objective().name;
  const results::ScoreFormat format = summary.score_format();
  if (summary.final_evaluation) {
    print_final_evaluation(*summary.final_evaluation, summary.study.objective());
    return;
  }
  if (summary.final_fit && !summary.findings.tables.empty()) return;
  const std::string score = format.of(objective, best.metrics);
  if (summary.final_fit && summary.has_final_fit_model()) {
    fmt::print("\nFinal model: a longer sample of trial {}'s network, which took {}\n",
               summary.final_fit->trial, format_duration(summary.final_fit->seconds));
    if (const double inside = engine::value_of(best.metrics, "coverage_90"); !std::isnan(inside)) {
      fmt::print("The trial's 90% intervals held {:.1f}% of the validation events.\n",
                 100 * inside);
    }
  } else if (find_named(summary.test, objective) != nullptr) {
    fmt::print("\nValidation {0} {1}, test {0} {2}\n", objective, score,
               format.of(objective, summary.test));
  } else {
    fmt::print("\nBest {} {}\n", objective, score);
  }
  if (!summary.interval_metric.empty()) {
    fmt::print("95% interval of the test {}: {}\n", summary.interval_metric, format.interval());
  }
}

void print_final_metrics(const results::StudySummary& summary, const results::Trial& best,
                         bool shows_all) {
  engine::Metrics metrics = best.metrics;
  if (summary.final_evaluation) {
    metrics = summary.final_evaluation->ensemble.validation;
  } else if (summary.final_fit && !summary.findings.tables.empty()) {
    return;
  } else if (summary.final_fit && summary.has_final_fit_model()) {
    metrics = summary.final_fit->metrics;
  }
  std::erase_if(metrics, [&](const engine::Measurement& one) {
    return !shows_all && !results::is_leading_metric(summary.study, one.name);
  });
  print_trial_metrics(metrics, summary.test, summary.score_format());
}

void print_best(const results::StudySummary& summary, const results::Trial& best, bool shows_all) {
  const std::string& objective = summary.study.objective().name;
  fmt::print("\nBest: trial {}\n", best.number);
  const bool is_fit =
      !summary.final_evaluation && summary.final_fit && !summary.findings.tables.empty();
  if (!is_fit) print_config(summary.study, best, shows_all);
  if (summary.final_fit) {
    fmt::print("  Its {} was {}.\n", objective, summary.score_format().of(objective, best.metrics));
  }
  if (!shows_all && !is_fit) {
    fmt::print("`lockstep best --all` adds the fixed settings and every metric.\n");
  }
}

void print_result_note(const results::StudySummary& summary) {
  if (summary.results == 0 || (summary.results == 1 && summary.result == 1)) return;
  const auto name = [](int64_t result) {
    return result == results::StoredResult::kBestTrial ? "the best trial"
                                                       : fmt::format("result {}", result);
  };
  const std::string other = summary.result == summary.default_result
                                ? ""
                                : ". The default is " + name(summary.default_result);
  fmt::print("\nThis is {}{}, which had the largest budget. `lockstep results` lists {}.\n",
             name(summary.result), other, counted(summary.results, "result"));
}

}  // namespace

void print_trials(const results::TrialTable& trials, const Table& shown) {
  std::vector<Names> rows(shown.rows() + 1, Names(shown.columns.size()));
  for (size_t i = 0; i < shown.columns.size(); ++i) {
    const Column& column = shown.columns[i];
    const bool is_exact = column.is_text || (trials.parameters.contains(column.name) &&
                                             !column.name.ends_with(results::TrialTable::kWidth));
    rows[0][i] = column.name;
    for (size_t row = 0; row < shown.rows(); ++row) {
      if (column.is_missing(row)) continue;
      rows[row + 1][i] = is_exact ? column.text(row) : format_number(column.numbers[row]);
    }
  }
  print_columns(std::move(rows));
}

void print_trial(const results::StudyRecord& study, const results::Trial& trial) {
  print_config(study, trial, true);
  print_trial_metrics(trial.metrics, {}, {});
}

std::string describe_incomplete(const results::TrialCounts& counts) {
  Names parts;
  if (counts.pruned > 0) parts.push_back(with_commas(counts.pruned) + " pruned");
  if (counts.failed > 0) parts.push_back(with_commas(counts.failed) + " failed");
  return parts.empty() ? "" : " (" + join(parts) + ")";
}

void print_summary(const results::StudySummary& summary, bool json, bool shows_all) {
  if (json) {
    print_json(summary.json());
    return;
  }
  fmt::print("Study {}: {}{} in {}; {}.\nDevice: {}\n", quote(summary.study.name),
             counted(summary.counts.total(), "trial"), describe_incomplete(summary.counts),
             format_duration(summary.seconds), summary.stop_reason.value_or("running, or killed"),
             summary.device);
  if (summary.signal) fmt::print("Signal: {}\n", escape_controls(*summary.signal));
  if (!summary.best) return;
  print_answer(summary, *summary.best);
  if (!summary.pareto.empty()) print_front(summary);
  print_final_metrics(summary, *summary.best, shows_all);
  if (shows_all && summary.final_evaluation) {
    print_overtraining(summary.final_evaluation->overtraining);
  }
  for (const engine::SummaryTable& table : summary.findings.tables) {
    fmt::print("\n{}\n", escape_controls(table.title));
    print_columns(table.rows, "  ");
  }
  print_best(summary, *summary.best, shows_all);
  for (const std::string& warning : summary.warnings) {
    fmt::print("\nWarning: {}\n", escape_controls(warning));
  }
  print_result_note(summary);
}

void print_profile(const studies::Profile& profile, const MemoryPeaks& peaks) {
  const auto print_row = [&](const studies::Profile::PhaseTime& part) {
    fmt::print(stderr, "{:<32}{:>10.3f}{:>7.1f}%{}\n", part.description, part.seconds,
               100 * part.seconds / profile.seconds(),
               part.overlapped > 0 ? fmt::format("{:>12.3f}", part.overlapped) : "");
  };
  std::fflush(stdout);  // The summary must come first if both streams go to one file.
  fmt::print(stderr, "\n{:<32}{:>10}{:>8}{:>12}\n", "part", "seconds", "percent", "overlapped");
  for (const studies::Profile::PhaseTime& part : profile.parts()) print_row(part);
  print_row({.description = "wall time", .seconds = profile.seconds()});
  fmt::print(stderr,
             "\nOutside the kernels: {:.1f}%. Peak memory: {} on the host, {} on the device.\n",
             100 * profile.fraction_outside(studies::Phase::kKernels), byte_size_text(peaks.host),
             byte_size_text(peaks.device));
  if (!profile.kernel_counts().empty()) fmt::print(stderr, "\n{:<42}{:>8}\n", "kernel", "models");
  for (const auto& [name, count] : profile.kernel_counts()) {
    fmt::print(stderr, "{:<42}{:>8}\n", name, count);
  }
}

Json profile_json(const studies::Profile& profile, const MemoryPeaks& peaks) {
  Json json{{"wall_seconds", profile.seconds()},
            {"outside_kernels", profile.fraction_outside(studies::Phase::kKernels)},
            {"peak_host_bytes", peaks.host},
            {"peak_device_bytes", peaks.device},
            {"models_by_kernel", profile.kernel_counts()}};
  for (const studies::Profile::PhaseTime& part : profile.parts()) {
    const std::string name(part.name);
    json["seconds"][name] = part.seconds;
    json["overlapped_seconds"][name] = part.overlapped;
  }
  return json;
}

}  // namespace lockstep::cli
