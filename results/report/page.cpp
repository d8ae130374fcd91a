#include "results/report/page.hpp"

#include <bit>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.hpp"
#include "base/text/number_format.hpp"
#include "results/analysis/leading_metrics.hpp"
#include "results/report/search_plots.hpp"

namespace lockstep::results {
namespace {

std::string run_description(const StudySummary& summary) {
  const TrialCounts& counts = summary.counts;
  return fmt::format(
      "{}: {} complete, {} pruned, {} failed. It took {} on {}. Last run: {}, with lockstep {}.",
      counted(counts.total(), "trial"), with_commas(counts.complete), with_commas(counts.pruned),
      with_commas(counts.failed), format_duration(summary.seconds), summary.device, summary.started,
      summary.version);
}

Json score_card(const std::string& label, const std::string& value, const std::string& detail) {
  return {{"label", label}, {"value", value}, {"detail", detail}};
}

Json score_cards(const StudySummary& summary, const Trial& best) {
  const std::string& objective = summary.study.objective().name;
  const ScoreFormat format = summary.score_format();
  const std::string signal =
      summary.signal ? fmt::format(" The signal is {}.", quote(*summary.signal)) : "";
  Json cards = Json::array();
  const bool is_tested = !summary.interval_metric.empty();
  if (is_tested) {
    cards.push_back(score_card("Test " + summary.interval_metric,
                               format.of(summary.interval_metric, summary.test),
                               fmt::format("95% interval: {}. The model is {}.{}",
                                           format.interval(), summary.final_model(), signal)));
  } else if (summary.final_evaluation) {
    cards.push_back(score_card("Validation " + objective,
                               format.of(objective, summary.final_metrics()),
                               fmt::format("The model is {}.", summary.final_model())));
  }
  cards.push_back(score_card(fmt::format("Best {} in the search", objective),
                             format.of(objective, best.score.value_or(NAN)),
                             fmt::format("The best is trial {}.{}", best.number,
                                         is_tested ? "" : " There is no test score." + signal)));
  if (summary.final_evaluation && !summary.final_evaluation->linear.test.empty()) {
    const ModelScores& linear = summary.final_evaluation->linear;
    const ScoreFormat of_linear(linear, objective);
    cards.push_back(score_card(fmt::format("Test {} of a linear baseline", objective),
                               of_linear.of(objective, linear.test),
                               fmt::format("95% interval: {}.", of_linear.interval())));
  }
  return cards;
}

// The rows under `more` are hidden until the reader clicks on `more_label`.
struct OverviewTable {
  std::string title;
  std::vector<Names> rows, more;
  std::string more_label;

  Json json() const {
    return {{"title", title}, {"rows", rows}, {"more", more}, {"moreLabel", more_label}};
  }
};

Json configuration_table(const StudyRecord& study, const Trial& best) {
  const Names searched = searched_parameters(study, TrialTable::of({best}));
  OverviewTable table{.title = fmt::format("Best configuration: trial {}", best.number),
                      .rows = {{"hyperparameter", "value"}},
                      .more_label = "Fixed settings"};
  for (const auto& [name, value] : best.config.entries()) {
    const bool is_shown = searched.empty() || contains(searched, name);
    (is_shown ? table.rows : table.more).push_back({name, search::to_text(value)});
  }
  return table.json();
}

Json metric_table(const StudySummary& summary) {
  OverviewTable table{.title = "Metrics of " + summary.final_model(),
                      .rows = {summary.test.empty() ? Names{"metric", "value"}
                                                    : Names{"metric", "validation", "test"}},
                      .more_label = "Further metrics"};
  const ScoreFormat format = summary.score_format();
  for (const auto& [name, value] : summary.final_metrics()) {
    Names row{name, format.of(name, value)};
    if (const engine::Measurement* tested = find_named(summary.test, name)) {
      row.push_back(format.of(name, tested->value));
    }
    (is_leading_metric(summary.study, name) ? table.rows : table.more).push_back(row);
  }
  return table.json();
}

Names all_warnings(const StudySummary& summary,
                   const std::optional<ModelDiagnostics>& model_diagnostics) {
  Names warnings = summary.warnings;
  if (!summary.best) warnings.emplace_back("No trial is complete.");
  if (!summary.stop_reason) {
    warnings.emplace_back(
        "The study is still running, or was killed. Its test score and its "
        "model's plots are made when a run ends.");
  }
  if (model_diagnostics && model_diagnostics->subject != summary.final_model()) {
    warnings.push_back(fmt::format("The model's plots are of {}, from an earlier run.",
                                   model_diagnostics->subject));
  }
  if (model_diagnostics) {
    warnings.push_back(overtraining_warning(model_diagnostics->overtraining,
                                            model_diagnostics->score.has_value()));
  }
  if (summary.final_evaluation) {
    std::ranges::move(summary.final_evaluation->warnings(summary.study.objective()),
                      std::back_inserter(warnings));
  }
  std::erase(warnings, "");
  return warnings;
}

// A report opens with this overview of the scores, the warnings and the best configuration.
Json overview_json(const StudySummary& summary,
                   const std::optional<ModelDiagnostics>& model_diagnostics) {
  Json json{{"description", run_description(summary)},
            {"warnings", all_warnings(summary, model_diagnostics)},
            {"scores", Json::array()},
            {"tables", Json::array()}};
  if (!summary.best) return json;
  json["scores"] = score_cards(summary, *summary.best);
  Json& tables = json["tables"];
  for (const auto& [title, rows, is_plotted] : summary.findings.tables) {
    if (is_plotted) continue;
    tables.push_back(OverviewTable{title.substr(0, title.find_last_not_of(':') + 1), rows}.json());
  }
  // A fit's configuration is only where it started.
  if (!summary.final_fit || tables.empty()) {
    tables.push_back(configuration_table(summary.study, *summary.best));
  }
  if (summary.final_metrics().size() > 1) tables.push_back(metric_table(summary));
  return json;
}

static_assert(std::endian::native == std::endian::little, "as a browser's typed arrays are");

// Boost's base 64 iterators take three times as long, which shows in a report of 100,000 trials.
template <class T>
std::string base64_of(const std::vector<T>& values) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  text.reserve(values.size() * sizeof(T) * 4 / 3 + 4);
  uint32_t bits = 0;
  int held = 0;
  for (const std::byte byte : std::as_bytes(std::span(values))) {
    bits = bits << 8 | std::to_integer<uint32_t>(byte);
    for (held += 8; held >= 6; held -= 6) text += kDigits[bits >> (held - 6) & 63];
  }
  if (held > 0) text += kDigits[bits << (6 - held) & 63];
  return text.append((4 - text.size() % 4) % 4, '=');
}

Json packed_values(const std::vector<double>& values) {
  constexpr size_t kMaxDistinct = 256;
  std::vector<double> distinct;
  std::unordered_map<uint64_t, uint8_t> index_of;  // Keys are bits, since NaN equals nothing.
  std::vector<uint8_t> indices;
  for (const double value : values) {
    const auto [entry, is_new] =
        index_of.try_emplace(std::bit_cast<uint64_t>(value), distinct.size());
    if (is_new) distinct.push_back(value);
    if (distinct.size() > kMaxDistinct) break;
    indices.push_back(entry->second);
  }
  if (distinct.size() <= kMaxDistinct) {
    return {{"bytes", 1}, {"distinct", distinct}, {"data", base64_of(indices)}};
  }
  // A float has the six digits that are shown of a small number, but not a large one's decimals.
  const auto fits = [](double value) {
    const double size = std::abs(value);
    return !(size >= 1e4) || (size < 0x1p24 && static_cast<float>(value) == value);
  };
  if (!std::ranges::all_of(values, fits)) return {{"bytes", 8}, {"data", base64_of(values)}};
  return {{"bytes", 4}, {"data", base64_of(std::vector<float>(values.begin(), values.end()))}};
}

// Packs a column into few bytes, which a browser reads far faster than digits. `data` is in base
// 64, with `bytes` for each value. Values of 4 or 8 bytes are floats, and those of 1 byte are
// indices into `distinct`. The values of a text column are indices into `levels`.
Json packed_column(const Column& column) {
  const Column sorted = column.is_text ? in_natural_order(column) : Column();
  Json json = packed_values(coordinates_of(column.is_text ? sorted : column));
  json["name"] = column.name;
  if (column.is_text) json["levels"] = sorted.levels;
  return json;
}

Json trials_json(const TrialTable& trials, const SearchPlots& search,
                 const engine::MetricInfo& objective, const Names& default_columns) {
  std::vector<size_t> order(trials.rows());
  std::iota(order.begin(), order.end(), 0);
  trials.sort_best_first(order, objective.direction);
  Json json{
      {"defaultColumns", default_columns},
      {"bestFirst", packed_column({.numbers = std::vector<double>(order.begin(), order.end())})},
      {"axes", Json::array()}};
  for (const Column& column : trials.table.columns) {
    json["columns"].push_back(packed_column(column));
  }
  for (const engine::Plot::Axis& axis : search.parallel_axes()) json["axes"].push_back(axis.json());
  return json;
}

// With no "<", a user's text cannot end the element that holds it.
void append_escaped(std::string& page, std::string_view json) {
  for (size_t found = json.find('<'); found != std::string_view::npos; found = json.find('<')) {
    page.append(json.substr(0, found)).append("\\u003c");
    json.remove_prefix(found + 1);
  }
  page.append(json);
}

}  // namespace

std::string report_page(const StudyReader& reader, const StudySummary& summary,
                        const TrialTable& trials, const PageNotes& notes) {
  constexpr std::string_view kPlaceholder = "CONTENT";
  const std::string_view html = page_template();
  if (html.empty()) {
    refuse(
        "this lockstep was built without D3, which draws a report's plots. Install the package "
        "node-d3, or name d3.min.js with -DLOCKSTEP_D3=FILE, and build again.");
  }
  const std::optional<ModelDiagnostics> model_diagnostics = reader.model_diagnostics();
  const SearchPlots search(reader, trials);
  Json content{
      {"title", summary.study.name},
      {"overview", overview_json(summary, model_diagnostics)},
      {"plots", model_diagnostics ? Json::parse(model_diagnostics->plots) : Json::array()},
      {"trials", trials_json(trials, search, summary.study.objective(), notes.default_columns)},
      {"searchNote", notes.search_note},
      {"studyFile", notes.study_file}};
  for (const engine::Plot& plot : search.all(notes.views)) content["plots"].push_back(plot.json());

  const size_t position = html.find(kPlaceholder);
  std::string page(html.substr(0, position));
  append_escaped(page, dump(content));
  return page.append(html.substr(position + kPlaceholder.size()));
}

}  // namespace lockstep::results
