#include "studies/queries/report.hpp"

#include <nlohmann/json.hpp>

#include "results/report/page.hpp"
#include "studies/config/yaml.hpp"
#include "studies/queries/study_summary.hpp"
#include "studies/queries/trial_query.hpp"

namespace lockstep::studies {

std::string report_of(const results::StudyReader& reader) {
  const results::StudyRecord& study = reader.study();
  const results::StudySummary summary = full_summary(reader);
  const results::TrialTable trials = reader.table();
  const auto family = family_in(study);
  const results::PageNotes notes{
      .views = family == nullptr ? std::vector<engine::TrialView>() : family->spec().trial_views,
      .default_columns =
          default_columns(study, trials, trials.rows_in(results::TrialState::kFailed)),
      .search_note = searches_starting_values(study, trials)
                         ? "These plots show the values from which each fit started."
                         : "",
      .study_file = to_yaml(node_from(Json::parse(study.definition), "the stored study"))};
  return results::report_page(reader, summary, trials, notes);
}

}  // namespace lockstep::studies
