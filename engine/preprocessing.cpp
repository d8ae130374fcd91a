#include "engine/preprocessing.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "kernels/common/event_view.hpp"

namespace lockstep {
namespace {

Feature fit_feature(const Column& column) {
  Feature feature{.name = column.name, .is_text = column.is_text};
  if (!column.is_text) {
    feature.scaling = Scaling::fit(column.numbers);
    feature.marks_missing = column.count_missing() > 0;
    return feature;
  }
  std::vector<bool> used(column.levels.size());
  for (const int code : column.codes) {
    if (code != Column::kMissing) used[code] = true;
  }
  for (size_t code = 0; code < used.size(); ++code) {
    if (used[code]) feature.levels.push_back(column.levels[code]);
  }
  std::ranges::sort(feature.levels);
  return feature;
}

// `to` is the feature's first input in the first row.
void encode_numbers(const Feature& feature, const Column& column, float* to, size_t stride) {
  constexpr double kLargest = kernels::kLargestInput;
  for (size_t row = 0; row < column.size(); ++row) {
    if (!column.is_missing(row)) {
      const double standard = feature.scaling.apply(column.numbers[row]);
      to[row * stride] = static_cast<float>(std::clamp(standard, -kLargest, kLargest));
    } else if (feature.marks_missing) {
      to[row * stride + 1] = 1;
    }
  }
}

void encode_text(const Feature& feature, const Column& column, float* to, size_t stride) {
  std::vector<std::optional<size_t>> input_of;
  for (const std::string& level : column.levels) {
    const auto found = std::ranges::lower_bound(feature.levels, level);
    input_of.emplace_back();
    if (found != feature.levels.end() && *found == level) {
      input_of.back() = found - feature.levels.begin();
    }
  }
  for (size_t row = 0; row < column.size(); ++row) {
    if (column.is_missing(row)) continue;
    if (const auto input = input_of[column.codes[row]]) to[row * stride + *input] = 1;
  }
}

}  // namespace

Scaling Scaling::fit(std::span<const double> values) {
  const auto [low, high] = extent_of(values);
  // Moments are taken of values mapped to [-1, 1], whose squares neither overflow nor vanish.
  const double middle = low / 2 + high / 2;
  const double reach = high / 2 - low / 2;
  if (!(reach > 0)) return {.offset = low <= high ? low : 0};
  double count = 0;
  double sum = 0;
  for (const double value : values) {
    if (std::isnan(value)) continue;
    count += 1;
    sum += (value - middle) / reach;
  }
  const double mean = sum / count;
  double squares = 0;
  for (const double value : values) {
    const double deviation = (value - middle) / reach - mean;
    if (!std::isnan(value)) squares += deviation * deviation;
  }
  return {middle + mean * reach, std::sqrt(squares / count) * reach};
}

Preprocessing Preprocessing::fit(const Table& train) {
  Preprocessing fitted;
  for (const Column& column : train.columns) fitted.features.push_back(fit_feature(column));
  return fitted;
}

Preprocessing Preprocessing::from_json(const Json& json) {
  Preprocessing read;
  for (const Json& entry : json) {
    Feature feature{.name = entry.at("name"), .is_text = entry.contains("levels")};
    if (feature.is_text) {
      feature.levels = entry.at("levels").get<Names>();
    } else {
      feature.scaling = {entry.at("offset"), entry.at("unit")};
      feature.marks_missing = entry.at("marks_missing");
    }
    read.features.push_back(std::move(feature));
  }
  return read;
}

Json Preprocessing::json() const {
  Json json = Json::array();
  for (const Feature& feature : features) {
    Json& entry = json.emplace_back(Json{{"name", feature.name}});
    if (feature.is_text) {
      entry["levels"] = feature.levels;
    } else {
      entry["offset"] = feature.scaling.offset;
      entry["unit"] = feature.scaling.unit;
      entry["marks_missing"] = feature.marks_missing;
    }
  }
  return json;
}

int Preprocessing::inputs() const {
  size_t total = 0;
  for (const Feature& feature : features) total += feature.inputs();
  return static_cast<int>(total);
}

std::vector<float> Preprocessing::apply(const Table& table) const {
  const size_t stride = inputs();
  std::vector<float> encoded(table.rows() * stride);
  if (encoded.empty()) return encoded;
  size_t first = 0;
  for (const Feature& feature : features) {
    const Column& column = table.column(feature.name);
    if (column.is_text != feature.is_text) {
      refuse("column {} must hold {}, as it did in training.", quote(feature.name),
             feature.is_text ? "text" : "numbers");
    }
    (feature.is_text ? encode_text : encode_numbers)(feature, column, encoded.data() + first,
                                                     stride);
    first += feature.inputs();
  }
  return encoded;
}

Names Preprocessing::surprises(const Table& table) const {
  Names found;
  for (const Feature& feature : features) {
    const Column& column = table.column(feature.name);
    const auto note = [&](size_t rows, const std::string& what) {
      if (rows == 0) return;
      found.push_back(fmt::format("in {} of {}, column {} {}.", with_commas(rows),
                                  counted(column.size(), "row"), quote(feature.name), what));
    };
    if (!feature.is_text && !feature.marks_missing) {
      note(column.count_missing(),
           "is missing, which it never was in training. The mean stands in");
    }
    size_t unseen = 0;
    std::string example;
    for (const int code : column.codes) {
      if (code == Column::kMissing ||
          std::ranges::binary_search(feature.levels, column.levels[code])) {
        continue;
      }
      if (unseen++ == 0) example = column.levels[code];
    }
    note(unseen, fmt::format("has a category that training did not, such as {}, and counts as "
                             "missing. Training had: {}",
                             quote(example), join(feature.levels, 5)));
  }
  return found;
}

}  // namespace lockstep
