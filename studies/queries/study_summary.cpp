#include "studies/queries/study_summary.hpp"

#include "results/analysis/search_axes.hpp"

namespace lockstep::studies {
namespace {

Names result_warnings(const results::StudySummary& summary, const results::Trial& best,
                      const engine::Family& family) {
  Names warnings;
  const std::optional<results::FinalFit>& fit = summary.final_fit;
  if (fit && !fit->failure.empty()) {
    warnings.push_back(
        fmt::format("The final fit failed: {}. The final model is the trial's own.", fit->failure));
  }
  std::ranges::move(
      family.warnings_for(summary.final_evaluation ? best.metrics : summary.final_metrics()),
      std::back_inserter(warnings));
  std::ranges::copy(summary.findings.warnings, std::back_inserter(warnings));
  if (const results::TrialCounts& counts = summary.counts; 2 * counts.failed > counts.total()) {
    warnings.push_back(
        fmt::format("{} of {} failed, so the best may be a poor one. `lockstep trials --state "
                    "failed` says why.",
                    with_commas(counts.failed), counted(counts.total(), "trial")));
  }
  if (find_named(best.metrics, results::kCutShort) != nullptr) {
    warnings.emplace_back(
        "The time ran out before any trial had ended, so the models are only partly trained. Allow "
        "more time.");
  }
  if (summary.final_evaluation && summary.final_evaluation->lacks_refit) {
    warnings.emplace_back(
        "There was no time to train on the latest rows before the test, so the final model has not "
        "seen them. Allow more time.");
  }
  if (const std::string& objective = summary.study.objective().name;
      engine::value_of(summary.final_metrics(), objective + "_cut") == 0) {
    warnings.push_back(
        fmt::format("No cut with enough background events beats keeping all, so {} cannot tell "
                    "models apart. Give more background events, or use auc.",
                    objective));
  }
  if (find_named(summary.test, results::kOutOfRange) != nullptr ||
      find_named(best.metrics, results::kOutOfRange) != nullptr) {
    warnings.emplace_back(
        "Negative weights have pushed a score out of its range: there are too few events to trust "
        "it.");
  }
  return warnings;
}

}  // namespace

std::shared_ptr<const engine::Family> family_in(const results::StudyRecord& study) {
  return engine::create_family(Json::parse(study.definition).value("model", ""));
}

const Column* estimate_of(const results::StudyRecord& study, const results::TrialTable& trials,
                          const std::string& parameter) {
  const auto family = family_in(study);
  if (!family) return nullptr;
  const std::optional<std::string>& prefix = family->spec().estimate_prefix;
  return prefix ? trials.metric(*prefix + parameter) : nullptr;
}

bool searches_starting_values(const results::StudyRecord& study,
                              const results::TrialTable& trials) {
  return std::ranges::any_of(results::searched_parameters(study, trials), [&](const auto& name) {
    return estimate_of(study, trials, name) != nullptr;
  });
}

results::StudySummary full_summary(const results::StudyReader& reader) {
  results::StudySummary summary = reader.summary();
  const auto family = family_in(summary.study);
  if (!summary.best || family == nullptr) return summary;
  // Other families' models have no summary, and can be slow to load.
  if (family->spec().can.summaries) summary.findings = reader.final_model()->summary();
  if (auto stored = family->spec().can.ensembles ? reader.model_diagnostics() : std::nullopt;
      stored && stored->subject == summary.final_model()) {
    summary.checks = std::move(stored->findings.json);
    summary.findings.tables = std::move(stored->findings.tables);
  }
  std::ranges::move(result_warnings(summary, *summary.best, *family),
                    std::back_inserter(summary.warnings));
  return summary;
}

}  // namespace lockstep::studies
