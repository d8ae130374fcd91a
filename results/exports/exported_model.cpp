#include "results/exports/exported_model.hpp"

#include "engine/models/ensemble.hpp"

namespace lockstep::results {
namespace {

double float32_rounding(const engine::Scaling& scaling) {
  return scaling.unit == 0 ? 0 : 0x1p-24 * std::abs(scaling.offset) / scaling.unit;
}

// Returns every list of levels that a categorical feature has.
std::vector<engine::Levels> levels_of(
    size_t feature, const std::vector<const engine::Preprocessing*>& preprocessings) {
  std::vector<engine::Levels> lists;
  for (const engine::Preprocessing* one : preprocessings) {
    lists.emplace_back(one->features.at(feature).levels);
    if (one->statistics == nullptr) continue;
    for (const engine::KeyColumn& key : one->statistics->columns) {
      if (key.feature == feature) lists.emplace_back(key.levels);
    }
  }
  return lists;
}

}  // namespace

ExportedModel::ExportedModel(const engine::Model& model, const ExportOptions& options)
    : groups(engine::model_as<engine::NetworkExport>(model).networks()),
      predicting(groups.size()),
      calibration(engine::Calibration::of(model)),
      warnings(model.warnings()),
      levels(options.levels),
      folds(options.folds) {
  const std::optional<engine::Intervals>& intervals = calibration.intervals;
  if (!levels.empty() && !intervals) {
    refuse("--quantiles: only the final model of an MLP regression exports them.");
  }
  for (int fold = 0; fold < folds; ++fold) {
    if (std::ranges::count(groups, fold, &engine::NetworkGroup::fold) == 0) folds = 0;
  }
  if (!levels.empty() && intervals && intervals->spread) {
    std::ranges::move(intervals->spread->networks(), std::back_inserter(groups));
  }
  for (const Column& column : model.features().columns) {
    (column.is_text ? categories : numbers).push_back(column.name);
  }
  outputs = regresses() ? target().columns : target().classes;
}

double ExportedModel::coefficient_in_fold(size_t group) const {
  double total = 0;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].fold != groups[group].fold || (i < predicting) != (group < predicting)) continue;
    total += groups[i].coefficient * static_cast<double>(groups[i].count());
  }
  return groups[group].coefficient / total;
}

std::vector<double> ExportedModel::quantile_errors(size_t target) const {
  if (!calibration.intervals) return {};
  const engine::ConditionalQuantiles& table = calibration.intervals->targets[target].errors;
  std::vector<double> errors(table.knots.size() * levels.size());
  for (size_t i = 0; i < levels.size(); ++i) {
    for (size_t knot = 0; const double error : table.curve(levels[i])) {
      errors[knot++ * levels.size() + i] = error;
    }
  }
  return errors;
}

size_t ExportedModel::weight_bytes() const {
  size_t floats = 0;
  for (const engine::NetworkGroup& group : groups) {
    const auto& [frequencies, phases, table] = group.embedding;
    floats += group.weights.size() + frequencies.size() + phases.size() + table.size();
  }
  return floats * sizeof(float);
}

// A network may depend on the small difference of two dates, whatever their own spread.
Names ExportedModel::features_beyond_float32(double fraction) const {
  Names names;
  const auto features = groups.front().encoding.preprocessing.table_features();
  for (size_t i = 0; i < features.size(); ++i) {
    const auto is_rounded = [&](const engine::NetworkGroup& group) {
      const engine::Feature& feature = group.encoding.preprocessing.features.at(i);
      return !feature.is_text && !feature.is_float32 &&
             (feature.is_date || float32_rounding(feature.map.scaling) > fraction);
    };
    if (std::ranges::any_of(groups, is_rounded)) names.push_back(features[i].name);
  }
  return names;
}

Names ExportedModel::targets_beyond_float32(double fraction) const {
  Names names;
  const std::vector<engine::Scaling>& scalings = groups.front().encoding.target_scalings;
  for (size_t k = 0; k < scalings.size(); ++k) {
    if (float32_rounding(scalings[k]) > fraction) names.push_back(outputs[k]);
  }
  return names;
}

SharedInputs::SharedInputs(const ExportedModel& model, const MissingValues& missing) {
  for (const engine::NetworkGroup& group : model.groups) {
    const engine::Preprocessing& own = group.encoding.preprocessing;
    const auto known = std::ranges::find_if(
        preprocessings, [&](const engine::Preprocessing* other) { return *other == own; });
    preprocessing_of.push_back(known - preprocessings.begin());
    if (known == preprocessings.end()) preprocessings.push_back(&own);
  }
  widest = std::ranges::max(preprocessings, {},
                            [](const engine::Preprocessing* one) { return one->features.size(); });
  size_t numbers = 0;
  for (size_t feature = 0; feature < widest->features.size(); ++feature) {
    if (widest->has_calendar() && widest->features[feature].is_date) {
      dates.push_back(static_cast<int64_t>(numbers));
    }
    columns.push_back(is_text(feature) ? vocabularies.size() : numbers++);
    if (!is_text(feature)) continue;
    vocabularies.emplace_back(levels_of(feature, preprocessings), missing.texts);
  }
}

}  // namespace lockstep::results
