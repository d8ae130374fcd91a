#include "results/report/page.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.hpp"
#include "results/report/overview.hpp"
#include "results/report/packed_column.hpp"
#include "results/report/search_plots.hpp"

namespace lockstep {
namespace {

Json trials_json(const TrialTable& trials, const SearchPlots& search, const MetricInfo& objective,
                 const Names& usual_columns) {
  std::vector<size_t> order(trials.rows());
  std::iota(order.begin(), order.end(), 0);
  trials.sort_best_first(order, objective.direction);
  Json json{
      {"usual", usual_columns},
      {"bestFirst", packed_column({.numbers = std::vector<double>(order.begin(), order.end())})},
      {"axes", Json::array()}};
  for (const Column& column : trials.table.columns) {
    json["columns"].push_back(packed_column(column));
  }
  for (const Plot::Axis& axis : search.parallel_axes()) json["axes"].push_back(axis.json());
  return json;
}

// With no "<", a user's text cannot end the element that holds it.
void append_inert(std::string& page, std::string_view json) {
  for (size_t found = json.find('<'); found != std::string_view::npos; found = json.find('<')) {
    page.append(json.substr(0, found)).append("\\u003c");
    json.remove_prefix(found + 1);
  }
  page.append(json);
}

}  // namespace

std::string report_page(const StudyReader& reader, const StudySummary& summary,
                        const TrialTable& trials, const PageNotes& notes) {
  constexpr std::string_view kPlace = "CONTENT";
  const std::string_view frame = page_template();
  if (frame.empty()) {
    refuse(
        "this lockstep was built without D3, which draws a report's plots. Install the package "
        "node-d3, or name d3.min.js with -DLOCKSTEP_D3=FILE, and build again.");
  }
  const std::optional<Appraisal> appraisal = reader.appraisal();
  const SearchPlots search(reader, trials);
  Json content{
      {"title", summary.study.name},
      {"answer", answer_json(summary, appraisal)},
      {"plots", appraisal ? Json::parse(appraisal->plots) : Json::array()},
      {"trials", trials_json(trials, search, summary.study.objective(), notes.usual_columns)},
      {"searchNote", notes.search_note},
      {"studyFile", notes.study_file}};
  for (const Plot& plot : search.all(notes.views)) content["plots"].push_back(plot.json());

  const size_t place = frame.find(kPlace);
  std::string page(frame.substr(0, place));
  append_inert(page, dump(content));
  return page.append(frame.substr(place + kPlace.size()));
}

}  // namespace lockstep
