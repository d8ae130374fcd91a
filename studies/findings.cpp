#include "studies/findings.hpp"

#include <nlohmann/json.hpp>

#include "results/search_axes.hpp"

namespace lockstep {

const Family* family_in(const StudyRecord& study) {
  return find_family(Json::parse(study.definition).value("model", ""));
}

bool searches_starts(const StudyRecord& study, const TrialTable& trials) {
  const Family* family = family_in(study);
  return family != nullptr &&
         std::ranges::any_of(searched_parameters(study, trials), [&](const auto& name) {
           return trials.metric(family->outcome_of(name)) != nullptr;
         });
}

StudySummary summary_with_findings(const StudyReader& reader) {
  StudySummary summary = reader.summary();
  const Family* family = family_in(summary.study);
  // Other models have none, and can be slow to load.
  if (summary.best && family != nullptr && !family->needs().target) {
    summary.findings = reader.final_model()->findings();
  }
  return summary;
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

}  // namespace lockstep
