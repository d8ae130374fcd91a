#include "engine/preprocessing/preprocessing.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/system/parallel.hpp"
#include "engine/data/calendar.hpp"
#include "engine/models/stored_model.hpp"
#include "engine/preprocessing/row_encoder.hpp"
#include "engine/preprocessing/target_bins.hpp"

namespace lockstep::engine {
namespace {

void fit_levels(const Column& column, const PreprocessingOptions& choice, Feature& feature) {
  std::vector<size_t> counts(column.levels.size());
  for (const int code : column.codes) {
    if (code != Column::kMissing) ++counts[code];
  }
  std::vector<std::pair<size_t, std::string_view>> kept;
  for (size_t code = 0; code < counts.size(); ++code) {
    if (std::cmp_greater_equal(counts[code], choice.min_category_count)) {
      kept.emplace_back(counts[code], column.levels[code]);
    } else if (counts[code] > 0) {
      feature.pools = true;
    }
  }
  feature.is_indexed = choice.max_one_hot > 0 && std::ssize(kept) > choice.max_one_hot;
  const size_t limit = feature.is_indexed ? kMaxIndexedCategories : kMaxCategories;
  if (kept.size() > limit) {
    std::ranges::nth_element(kept, kept.begin() + static_cast<ptrdiff_t>(limit), std::greater{});
    kept.resize(limit);
    feature.pools = true;
  }
  std::ranges::sort(kept, {}, [](const auto& one) { return one.second; });
  Names levels;
  levels.reserve(kept.size());
  for (const auto& [count, level] : kept) levels.emplace_back(level);
  feature.levels = Levels(std::move(levels));
}

size_t count_table_rows(const std::vector<Feature>& features) {
  size_t rows = 0;
  for (const Feature& feature : features) rows += feature.table_rows();
  return rows;
}

bool has_infinite(const Column& column) {
  return std::ranges::any_of(column.numbers, [](double value) { return std::isinf(value); });
}

// Holds the columns that the features are fitted on. It copies the table only to change it.
class FittedColumns {
 public:
  FittedColumns(const Table& train, const PreprocessingOptions& choice)
      : train_(train), has_infinite_(train.columns.size()) {
    in_parallel(train.columns.size(), train.columns.size() * train.rows() * sizeof(double),
                [&](size_t i) { has_infinite_[i] = has_infinite(train.columns[i]) ? 1 : 0; });
    for (size_t i = 0; i < train.columns.size(); ++i) {
      const Column& column = train.columns[i];
      if (was_infinite(i)) make_finite(changed().columns[i]);
      if (column.is_date && choice.dates != DateInputs::kNumber) add_calendar(column);
    }
  }

  const Table& table() const { return changed_ ? *changed_ : train_; }
  bool is_calendar(size_t i) const { return i >= train_.columns.size(); }
  bool was_infinite(size_t i) const { return !is_calendar(i) && has_infinite_[i] != 0; }

 private:
  Table& changed() { return changed_ ? *changed_ : changed_.emplace(train_); }

  static void make_finite(Column& column) {
    const auto [low, high] = extent_of(column.numbers);
    for (double& value : column.numbers.wide()) {
      if (std::isinf(value)) {
        value = low <= high ? std::clamp(value, low, high) : std::copysign(1, value);
      }
    }
  }

  // Over less than its period, a part would only stand for the trend. It is constant then.
  void add_calendar(const Column& dates) {
    const auto [low, high] = extent_of(dates.numbers);
    for (const CalendarPart& part : kCalendarParts) {
      Column& added = changed().columns.emplace_back(part.of(dates));
      if ((high - low) * CalendarPart::kDay < part.period) {
        std::ranges::fill(added.numbers.wide(), 0);
      }
    }
  }

  const Table& train_;
  std::optional<Table> changed_;
  std::vector<uint8_t> has_infinite_;  // Threads could not share a vector<bool>.
};

// If `binner` is not null, it places the bins.
Feature fit_feature(const Column& column, PreprocessingOptions choice, const TargetBinner* binner) {
  Feature feature{.name = column.name, .is_text = column.is_text};
  if (column.is_text) {
    fit_levels(column, choice, feature);
  } else {
    // Ranks, bins and periodic inputs would all end with the training dates.
    const bool extends = column.is_date && choice.dates == DateInputs::kExtend;
    if (extends) choice = {.marks_missing = choice.marks_missing, .is_bounded = false};
    const std::vector<double> values = column.numbers.doubles();
    NumericTransform& map = feature.map;
    map = NumericTransform::fit(values, choice.scaler, binner == nullptr ? choice.bins : 0,
                                choice.is_bounded);
    feature.is_continuous = !extends && column.has_three_numbers();
    if (binner != nullptr && feature.is_continuous) binner->fit(column, choice.bins, map);
    if (column.is_date && !extends && choice.dates == DateInputs::kHold && map.scaling.unit > 0) {
      const auto [low, high] = extent_of(values);
      map.bounds = {Bounds().clip(map.scaling.apply(low)), Bounds().clip(map.scaling.apply(high))};
    }
    feature.is_date = column.is_date;
    feature.is_float32 = std::ranges::all_of(values, [](double value) {
      return std::isnan(value) ||
             (std::abs(value) <= FLT_MAX && value == static_cast<float>(value));
    });
    feature.had_missing = column.count_missing() > 0;
    feature.marks_missing = feature.had_missing && choice.marks_missing;
  }
  return feature;
}

// Returns the index of each number's first input.
std::vector<size_t> indices_of_numbers(const std::vector<Feature>& features) {
  std::vector<size_t> indices;
  size_t next = 0;
  for (const Feature& feature : features) {
    if (!feature.is_text) indices.push_back(next);
    next += feature.inputs();
  }
  return indices;
}

Preprocessing fit_features(const FittedColumns& columns, const Table& given,
                           const PreprocessingOptions& choice, const TargetBinner* binner) {
  constexpr size_t kSortingCost = 16;  // in passes over a column
  const Table& train = columns.table();
  Preprocessing fitted{std::vector<Feature>(train.columns.size())};
  const size_t passes = choice.scaler == Scaler::kStandard && choice.bins == 0 ? 1 : kSortingCost;
  in_parallel(train.columns.size(), passes * train.columns.size() * train.rows() * sizeof(double),
              [&](size_t i) {
                PreprocessingOptions own = choice;
                own.is_bounded |= columns.was_infinite(i);
                own.marks_missing &= !columns.is_calendar(i);
                fitted.features[i] = fit_feature(train.columns[i], own, binner);
                fitted.features[i].is_calendar = columns.is_calendar(i);
              });
  if (const size_t rows = count_table_rows(fitted.features); rows > kMaxTableRows) {
    refuse(
        "the categories need {} learned vectors in all, and a network holds at most {}. Raise "
        "space.min_category_count, or list some columns under data.ignore.",
        with_commas(rows), with_commas(kMaxTableRows));
  }
  if (choice.scaler == Scaler::kDecorrelate) {
    fitted.decorrelation =
        Decorrelation::fit(fitted.apply(given), fitted.inputs(),
                           indices_of_numbers(fitted.features), choice.is_bounded);
  }
  return fitted;
}

// A long tail has a few values that are clipped, and they count as none.
size_t count_far_outside(const Column& column, const NumericTransform& map) {
  constexpr size_t kRowsPerTailValue = 100;
  const size_t clipped = std::ranges::count_if(column.numbers, [&](double value) {
    const double scaled = map.scaling.apply(value);
    return std::isfinite(value) && (scaled < map.bounds.low || scaled > map.bounds.high);
  });
  return clipped * kRowsPerTailValue > column.size() ? clipped : 0;
}

}  // namespace

Preprocessing Preprocessing::fit(const Table& train, const PreprocessingOptions& choice) {
  return fit_features(FittedColumns(train, choice), train, choice, nullptr);
}

Preprocessing Preprocessing::fit(const Table& train, const PreprocessingOptions& choice,
                                 const TrainingTargets& targets, std::vector<float>& held_out) {
  std::optional<TargetBinner> binner;
  if (choice.bins > 0 && choice.bin_edges == BinEdges::kTarget) binner.emplace(targets);
  const FittedColumns columns(train, choice);
  Preprocessing fitted = fit_features(columns, train, choice, binner ? &*binner : nullptr);
  held_out.clear();
  if (!choice.target_statistics) return fitted;
  TargetStatistics found = TargetStatistics::fit(columns.table(), targets, held_out);
  if (found.inputs() > 0) fitted.statistics = std::move(found).interned();
  return fitted;
}

Preprocessing Preprocessing::from_json(const Json& json) {
  Preprocessing read;
  for (const Json& entry : json.at("features")) {
    Feature feature{.name = entry.at("name"), .is_text = entry.contains("levels")};
    if (feature.is_text) {
      feature.levels = Levels::from_json(entry.at("levels"));
      feature.pools = entry.at("pools");
      feature.is_indexed = entry.value("is_indexed", false);
    } else {
      feature.map = NumericTransform::from_json(entry);
      feature.had_missing = entry.at("had_missing");
      feature.marks_missing = entry.at("marks_missing");
      feature.is_date = entry.value("is_date", false);
      feature.is_calendar = entry.value("is_calendar", false);
      feature.is_float32 = entry.value("is_float32", false);
      feature.is_continuous = entry.value("is_continuous", false);
    }
    read.features.push_back(std::move(feature));
  }
  if (json.contains("decorrelation")) {
    read.decorrelation = {indices_of_numbers(read.features), get_numbers(json, "decorrelation")};
    std::vector<Bounds>& bounds = read.decorrelation.bounds;
    bounds.resize(read.decorrelation.indices.size());
    const std::vector<double> ends = get_numbers(json, "decorrelation_bounds");
    for (size_t j = 0; j < std::min(bounds.size(), ends.size() / 2); ++j) {
      bounds[j] = {ends[2 * j], ends[2 * j + 1]};
    }
  }
  if (json.contains("statistics")) {
    read.statistics = TargetStatistics::from_json(json.at("statistics")).interned();
  }
  return read;
}

Json Preprocessing::json() const {
  Json json{{"features", Json::array()}};
  for (const Feature& feature : features) {
    Json& entry = json["features"].emplace_back(Json{{"name", feature.name}});
    if (feature.is_text) {
      entry["levels"] = feature.levels.json();
      entry["pools"] = feature.pools;
      if (feature.is_indexed) entry["is_indexed"] = true;
    } else {
      entry.update(feature.map.json());
      entry["had_missing"] = feature.had_missing;
      entry["marks_missing"] = feature.marks_missing;
      if (feature.is_date) entry["is_date"] = true;
      if (feature.is_calendar) entry["is_calendar"] = true;
      if (feature.is_float32) entry["is_float32"] = true;
      if (feature.is_continuous) entry["is_continuous"] = true;
    }
  }
  put_numbers(json, "decorrelation", decorrelation.matrix);
  std::vector<double> ends;
  for (const auto [low, high] : decorrelation.bounds) ends.insert(ends.end(), {low, high});
  put_numbers(json, "decorrelation_bounds", ends);
  if (statistics != nullptr) json["statistics"] = statistics->json();
  return json;
}

bool Preprocessing::is_consistent() const {
  std::vector<bool> is_text(features.size());
  for (size_t i = 0; i < features.size(); ++i) is_text[i] = features[i].is_text;
  if (statistics != nullptr && !statistics->is_consistent(is_text)) return false;
  const std::span<const Feature> own = table_features();
  const auto derived = std::span(features).subspan(own.size());
  const size_t dates = std::ranges::count_if(own, &Feature::is_date);
  if (!std::ranges::all_of(derived, &Feature::is_calendar) ||
      (!derived.empty() && derived.size() != dates * kCalendarParts.size())) {
    return false;
  }
  const size_t width = decorrelation.indices.size();
  return decorrelation.matrix.size() == width * width &&
         count_table_rows(features) <= kMaxTableRows &&
         std::ranges::all_of(decorrelation.bounds, &Bounds::is_consistent) &&
         std::ranges::all_of(features, [](const Feature& f) { return f.map.is_consistent(); });
}

std::span<const Feature> Preprocessing::table_features() const {
  return {features.begin(), std::ranges::find_if(features, &Feature::is_calendar)};
}

Table Preprocessing::columns() const {
  Table table;
  for (const Feature& feature : table_features()) {
    table.columns.push_back(
        {.name = feature.name, .is_text = feature.is_text, .is_date = feature.is_date});
  }
  return table;
}

int Preprocessing::inputs() const {
  size_t total = statistics_inputs();
  for (const Feature& feature : features) total += feature.is_indexed ? 1 : feature.inputs();
  return static_cast<int>(total);
}

InputLayout Preprocessing::layout() const {
  InputLayout layout{.levels = static_cast<int>(count_table_rows(features))};
  for (const Feature& feature : features) {
    if (feature.is_continuous) layout.continuous.push_back(layout.dense);
    layout.dense += static_cast<int>(feature.inputs());
    layout.categories += static_cast<int>(feature.is_indexed);
  }
  layout.dense += static_cast<int>(statistics_inputs());
  return layout;
}

std::vector<float> Preprocessing::apply(const Table& table, std::span<const float> held_out) const {
  return encode_rows(*this, table, held_out, {});
}

std::vector<float> Preprocessing::apply(Table&& table, std::span<const float> held_out) const {
  Table owned = std::move(table);
  std::vector<PageReleaser> releasers = owned.page_releasers();
  return encode_rows(*this, owned, held_out, releasers);
}

Names Preprocessing::input_warnings(const Table& table) const {
  Names found;
  for (const Feature& feature : table_features()) {
    const Column& column = table.column(feature.name);
    const auto note = [&](size_t rows, const std::string& what) {
      if (rows == 0) return;
      found.push_back(fmt::format("in {} of {}, column {} {}.", with_commas(rows),
                                  counted(column.size(), "row"), quote(feature.name), what));
    };
    if (!feature.is_text && !feature.had_missing) {
      note(column.count_missing(),
           "is missing, which it never was in training. A central value stands in");
    }
    if (!feature.is_text && !feature.is_date && feature.map.bounds != Bounds()) {
      note(count_far_outside(column, feature.map),
           "lies far outside its range in training. The nearest value within three standard "
           "deviations of that range stands in");
    }
    if (!feature.is_text || !column.is_text || feature.pools) continue;
    const LevelMap levels(feature.levels, column);
    size_t unseen = 0;
    std::string example;
    for (size_t row = 0; row < column.size(); ++row) {
      if (levels[row] == feature.levels.size() && unseen++ == 0) example = column.text(row);
    }
    if (unseen == 0) continue;
    note(unseen, fmt::format("has a category that training did not, such as {}, and counts as "
                             "{}. Training had: {}",
                             quote(example), feature.is_indexed ? "unknown" : "missing",
                             join(feature.levels.names(), 5)));
  }
  return found;
}

}  // namespace lockstep::engine
