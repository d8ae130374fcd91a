#include "results/report/page.hpp"

#include <bit>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/error.hpp"
#include "results/report/overview.hpp"
#include "results/report/search_plots.hpp"

namespace lockstep {
namespace {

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

Json trials_json(const TrialTable& trials, const SearchPlots& search, const MetricInfo& objective,
                 const Names& usual_columns) {
  std::vector<size_t> order(trials.rows());
  std::iota(order.begin(), order.end(), 0);
  trials.sort_best_first(order, objective.direction);
  Json json{
      {"defaultColumns", usual_columns},
      {"bestFirst", packed_column({.numbers = std::vector<double>(order.begin(), order.end())})},
      {"axes", Json::array()}};
  for (const Column& column : trials.table.columns) {
    json["columns"].push_back(packed_column(column));
  }
  for (const Plot::Axis& axis : search.parallel_axes()) json["axes"].push_back(axis.json());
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
  const std::optional<Appraisal> appraisal = reader.appraisal();
  const SearchPlots search(reader, trials);
  Json content{
      {"title", summary.study.name},
      {"overview", overview_json(summary, appraisal)},
      {"plots", appraisal ? Json::parse(appraisal->plots) : Json::array()},
      {"trials", trials_json(trials, search, summary.study.objective(), notes.usual_columns)},
      {"searchNote", notes.search_note},
      {"studyFile", notes.study_file}};
  for (const Plot& plot : search.all(notes.views)) content["plots"].push_back(plot.json());

  const size_t position = html.find(kPlaceholder);
  std::string page(html.substr(0, position));
  append_escaped(page, dump(content));
  return page.append(html.substr(position + kPlaceholder.size()));
}

}  // namespace lockstep
