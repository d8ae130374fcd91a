#include "engine/evaluation/plot.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace lockstep::engine {
namespace {

// Numbers keep six digits, counted from the values' range where that is smaller than they are.
Json plotted_numbers(std::span<const double> values) {
  const auto [low, high] = extent_of(values);
  Json list = Json::array();
  for (const double value : values) {
    const double offset = std::ceil(std::log10(std::abs(value) / (high - low)));
    const int digits = 6 + static_cast<int>(std::fmin(std::fmax(offset, 0), 11));
    list.push_back(parse_number(fmt::format("{:.{}g}", value, digits)).value_or(NAN));
  }
  return list;
}

Json series_json(const Series& series) {
  constexpr std::array kKinds{"line", "guide", "outline", "points", "bars", "cells", "rug"};
  Json json{{"kind", kKinds.at(static_cast<size_t>(series.kind))},
            {"name", series.name},
            {"x", plotted_numbers(series.x)},
            {"y", plotted_numbers(series.y)}};
  if (!series.errors.empty()) json["errors"] = plotted_numbers(series.errors);
  if (!series.shades.empty()) json["shades"] = plotted_numbers(series.shades);
  if (!series.labels.empty()) json["labels"] = series.labels;
  if (series.is_below) json["below"] = true;
  return json;
}

}  // namespace

Json Plot::Axis::json() const {
  Json json{{"label", label}};
  if (is_log) json["log"] = true;
  if (may_be_log) json["mayBeLog"] = true;
  if (is_reversed) json["reversed"] = true;
  if (!categories.empty()) json["categories"] = categories;
  if (range && range->low < range->high) json["range"] = {range->low, range->high};
  return json;
}

Json Plot::json() const {
  Json json{{"section", section},    {"title", title},        {"choice", choice},
            {"note", note},          {"x", x.json()},         {"y", y.json()},
            {"shade", shade.json()}, {"below", below.json()}, {"series", Json::array()}};
  for (const Series& one : series) json["series"].push_back(series_json(one));
  return json;
}

Json plots_json(const Plots& plots) {
  Json list = Json::array();
  for (const Plot& plot : plots) list.push_back(plot.json());
  return list;
}

std::vector<size_t> evenly_spaced(size_t count, size_t max_rows) {
  std::vector<size_t> rows(std::min(count, max_rows));
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = i * count / rows.size();
  return rows;
}

}  // namespace lockstep::engine
