#include "studies/findings.hpp"

#include <nlohmann/json.hpp>

#include "engine/family.hpp"

namespace lockstep {

StudySummary summary_with_findings(const StudyReader& reader) {
  StudySummary summary = reader.summary();
  const Family* family = find_family(Json::parse(summary.study.definition).value("model", ""));
  // Other models have none, and can be slow to load.
  if (summary.best && family != nullptr && !family->needs().target) {
    summary.findings = reader.final_model()->findings();
  }
  return summary;
}

}  // namespace lockstep
