#include "engine/preprocessing.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/parallel.hpp"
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

// Writes one feature's inputs.
class FeatureEncoder {
 public:
  FeatureEncoder(const Feature& feature, const Column& column)
      : feature_(feature), column_(column) {
    if (column.is_text != feature.is_text) {
      refuse("column {} must hold {}, as it did in training.", quote(feature.name),
             feature.is_text ? "text" : "numbers");
    }
    for (const std::string& level : column.levels) {
      const auto found = std::ranges::lower_bound(feature.levels, level);
      input_of_.emplace_back();
      if (found != feature.levels.end() && *found == level) {
        input_of_.back() = found - feature.levels.begin();
      }
    }
  }

  size_t inputs() const { return feature_.inputs(); }

  // `to` is the feature's first input in row `begin`. The inputs start as 0.
  void encode(size_t begin, size_t end, float* to, size_t stride) const {
    for (size_t row = begin; row < end; ++row) {
      float* inputs = to + (row - begin) * stride;
      column_.is_text ? encode_text(column_.codes[row], inputs)
                      : encode_number(column_.numbers[row], inputs);
    }
  }

 private:
  void encode_number(double value, float* to) const {
    constexpr double kLargest = kernels::kLargestInput;
    if (!std::isnan(value)) {
      to[0] = static_cast<float>(std::clamp(feature_.scaling.apply(value), -kLargest, kLargest));
    } else if (feature_.marks_missing) {
      to[1] = 1;
    }
  }

  void encode_text(int code, float* to) const {
    if (code == Column::kMissing) return;
    if (const std::optional<size_t> input = input_of_[code]) to[*input] = 1;
  }

  const Feature& feature_;
  const Column& column_;
  std::vector<std::optional<size_t>> input_of_;  // each of the column's levels
};

// In stretches of rows whose inputs fit the cache. The drains are told of each.
std::vector<float> encode_rows(const Preprocessing& preprocessing, const Table& table,
                               std::span<Drain> drains) {
  constexpr size_t kStretchFloats = 1 << 15;
  constexpr size_t kShortestStretch = 16;
  const size_t stride = preprocessing.inputs();
  std::vector<float> encoded;
  if (table.rows() * stride == 0) return encoded;
  std::vector<FeatureEncoder> encoders;
  encoders.reserve(preprocessing.features.size());
  for (const Feature& feature : preprocessing.features) {
    encoders.emplace_back(feature, table.column(feature.name));
  }
  encoded.reserve(table.rows() * stride);
  const size_t stretch = std::max(kStretchFloats / stride, kShortestStretch);
  for (size_t begin = 0; begin < table.rows(); begin += stretch) {
    const size_t end = std::min(begin + stretch, table.rows());
    encoded.resize(end * stride);
    float* to = &encoded[begin * stride];
    for (const FeatureEncoder& encoder : encoders) {
      encoder.encode(begin, end, to, stride);
      to += encoder.inputs();
    }
    for (Drain& drain : drains) drain.up_to(end);
  }
  return encoded;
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
  Preprocessing fitted{std::vector<Feature>(train.columns.size())};
  in_parallel(train.columns.size(), train.columns.size() * train.rows() * sizeof(double),
              [&](size_t i) { fitted.features[i] = fit_feature(train.columns[i]); });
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
  return encode_rows(*this, table, {});
}

std::vector<float> Preprocessing::apply(Table&& table) const {
  Table spent = std::move(table);
  std::vector<Drain> drains;
  drains.reserve(spent.columns.size());
  for (Column& column : spent.columns) drains.push_back(column.drain());
  return encode_rows(*this, spent, drains);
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
