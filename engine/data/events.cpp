#include "engine/data/events.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine {
namespace {

// The values are `count` rows of any one width.
template <class T>
std::vector<T> select_rows(const std::vector<T>& values, size_t count,
                           std::span<const size_t> rows) {
  if (values.empty() || rows.empty()) return {};
  const size_t width = values.size() / count;
  std::vector<T> chosen;
  chosen.reserve(rows.size() * width);
  for (const size_t row : rows) {
    for (size_t k = 0; k < width; ++k) chosen.push_back(values[row * width + k]);
  }
  return chosen;
}

// Returns the events that a refit fold validates on, or else those that it trains on.
Sample refit_split(const Events& events, int fold, bool validates) {
  constexpr size_t kSlices = 10;
  const size_t slice = fold - events.fold_count();
  const size_t classes = events.target.classes.size();
  std::vector<size_t> seen(std::max<size_t>(classes, 1));
  const auto part_of = [&](const Sample& sample) {
    std::vector<size_t> rows;
    for (size_t row = 0; row < sample.size(); ++row) {
      const size_t rank = seen[classes > 0 ? static_cast<size_t>(sample.targets[row]) : 0]++;
      if ((rank % kSlices == slice) == validates) rows.push_back(row);
    }
    return sample.select(rows);
  };
  Sample part = part_of(events.train);
  part.append(part_of(events.validation));
  if (events.folds.balanced) part.balance(classes);
  return part;
}

Sample with_scoring_weights(const Events& events, std::span<const size_t> rows) {
  Sample sample = events.train.select(rows);
  for (size_t i = 0; i < rows.size() && !events.folds.scoring_weights.empty(); ++i) {
    sample.weights[i] = events.folds.scoring_weights[rows[i]];
  }
  return sample;
}

}  // namespace

std::string to_text(Task task) {
  if (task == Task::kDensity) return "density";
  return task == Task::kClassification ? "classification" : "regression";
}

Target Target::from_json(const Json& json) {
  Target target{.task = Task::kRegression, .columns = json.at("targets").get<Names>()};
  require_valid_model(!target.columns.empty());
  target.regression.is_positive = json.value("is_positive", false);
  if (json.contains("quantile")) target.regression.quantile = json.at("quantile").get<double>();
  require_valid_model(std::abs(target.regression.quantile.value_or(0.5) - 0.5) <= 0.5);
  if (!json.contains("classes")) return target;
  target.regression = {};
  target.task = Task::kClassification;
  target.classes = json.at("classes").get<Names>();
  target.signal = count_from(json.at("signal"));
  target.has_backgrounds = json.value("has_backgrounds", false);
  target.yields = get_numbers(json, "yields");
  require_valid_model(target.classes.size() >= 2 && target.signal < std::ssize(target.classes));
  require_valid_model(target.yields.empty() || target.yields.size() == target.classes.size());
  if (json.contains("cuts")) {
    const Json& cuts = json.at("cuts");
    target.cuts = {true, cuts.at(0), cuts.at(1), cuts.at(2), cuts.at(3), cuts.at(4)};
  }
  return target;
}

Json Target::json() const {
  Json json{{"targets", columns}};
  if (regression.is_positive) json["is_positive"] = true;
  if (regression.quantile) json["quantile"] = *regression.quantile;
  if (task == Task::kRegression) return json;
  json["classes"] = classes;
  json["signal"] = signal;
  if (has_backgrounds) json["has_backgrounds"] = true;
  put_numbers(json, "yields", yields);
  if (cuts.enabled) {
    json["cuts"] = {cuts.background_efficiency, cuts.signal_efficiency, cuts.signal_yield,
                    cuts.background_yield, cuts.ams_regulariser};
  }
  return json;
}

Sample Sample::select(std::span<const size_t> rows) const {
  Sample chosen{.features = features.select(rows), .spectators = spectators.select(rows)};
  chosen.targets = select_rows(targets, size(), rows);
  chosen.weights = select_rows(weights, size(), rows);
  chosen.groups = {select_rows(groups.ids, size(), rows), groups.are_times};
  chosen.target_statistics = select_rows(target_statistics, size(), rows);
  return chosen;
}

void Sample::append(const Sample& more) {
  if (size() == 0) *this = more.select({});
  features.append(more.features);
  spectators.append(more.spectators);
  targets.insert(targets.end(), more.targets.begin(), more.targets.end());
  weights.insert(weights.end(), more.weights.begin(), more.weights.end());
  groups.ids.insert(groups.ids.end(), more.groups.ids.begin(), more.groups.ids.end());
  if (groups.ids.size() != size()) groups = {};
  target_statistics.clear();
}

Sample Sample::without_zero_weights() && {
  if (std::ranges::count(weights, 0) == 0) return std::move(*this);
  std::vector<size_t> rows;
  for (size_t row = 0; row < size(); ++row) {
    if (weights[row] != 0) rows.push_back(row);
  }
  return select(rows);
}

std::vector<size_t> Sample::class_counts(size_t classes) const {
  std::vector<size_t> counts(classes);
  for (const double label : targets) ++counts[static_cast<size_t>(label)];
  return counts;
}

std::vector<double> Sample::class_weights(size_t classes) const {
  std::vector<double> sums(classes);
  for (size_t e = 0; e < size(); ++e) sums[static_cast<size_t>(targets[e])] += weights[e];
  return sums;
}

void Sample::balance(size_t classes) {
  const std::vector<double> sums = class_weights(classes);
  for (size_t e = 0; e < size(); ++e) weights[e] /= sums[static_cast<size_t>(targets[e])];
}

void Sample::refuse_negative_weights(std::string_view consequence) const {
  const size_t negative = std::ranges::count_if(weights, [](double w) { return w < 0; });
  if (negative == 0) return;
  refuse("the weight is negative in {}, and {}. Set data.negative_weights to absolute or ignore.",
         counted(negative, "training event"), consequence);
}

std::vector<size_t> Sample::spaced_rows(const Target& target, size_t max_rows) const {
  std::vector<size_t> credits(std::max<size_t>(target.classes.size(), 1), size() - 1);
  std::vector<size_t> rows;
  for (size_t row = 0; row < size(); ++row) {
    size_t& credit = credits[target.classes.empty() ? 0 : static_cast<size_t>(targets[row])];
    credit += std::min(max_rows, size());
    if (credit < size()) continue;
    credit -= size();
    rows.push_back(row);
  }
  return rows;
}

std::vector<size_t> Folds::training_rows(int fold) const {
  std::vector<size_t> rows;
  for (size_t row = 0; row < of_event.size(); ++row) {
    if (forward ? of_event[row] < fold : of_event[row] != fold) rows.push_back(row);
  }
  return rows;
}

std::vector<size_t> Folds::validation_rows(int fold) const {
  std::vector<size_t> rows;
  for (size_t row = 0; row < of_event.size(); ++row) {
    if (of_event[row] == fold) rows.push_back(row);
  }
  return rows;
}

Sample Events::training_of(int fold) const {
  if (fold >= fold_count()) return refit_split(*this, fold, false);
  if (folds.count == 0) return train;
  Sample sample = train.select(folds.training_rows(fold));
  if (folds.balanced) sample.balance(target.classes.size());
  return sample;
}

Sample Events::validation_of(int fold) const {
  if (fold >= fold_count()) return refit_split(*this, fold, true);
  if (folds.count == 0) return validation;
  Sample sample = with_scoring_weights(*this, folds.validation_rows(fold));
  if (folds.balanced) sample.balance(target.classes.size());
  return sample;
}

std::vector<Sample> Events::validation_labels() const {
  const Events labels{target, train.without_features(), validation.without_features(), {}, folds};
  std::vector<Sample> all;
  all.reserve(fold_count());
  for (int fold = 0; fold < fold_count(); ++fold) all.push_back(labels.validation_of(fold));
  return all;
}

Sample Events::training_subsample(size_t max_rows) const {
  return with_scoring_weights(*this, train.spaced_rows(target, max_rows));
}

Sample Events::background_subsample(size_t max_rows) const {
  const Sample some = training_subsample(max_rows);
  std::vector<size_t> rows;
  for (size_t row = 0; row < some.size(); ++row) {
    if (some.targets[row] != target.signal) rows.push_back(row);
  }
  return some.select(rows);
}

Events Events::thinned(size_t max_rows) const {
  const std::vector<size_t> rows = train.spaced_rows(target, max_rows);
  Events subset{
      .target = target,
      .train = train.select(rows),
      .validation = validation.select(validation.spaced_rows(target, max_rows)),
      .folds = {.count = folds.count, .forward = folds.forward, .balanced = folds.balanced}};
  for (const size_t row : rows) {
    if (folds.count > 0) subset.folds.of_event.push_back(folds.of_event[row]);
    if (!folds.scoring_weights.empty()) {
      subset.folds.scoring_weights.push_back(folds.scoring_weights[row]);
    }
  }
  return subset;
}

bool Events::has_negative_target() const {
  return std::ranges::any_of(std::array{&train, &validation, &test}, [](const Sample* sample) {
    return std::ranges::any_of(sample->targets, [](double value) { return value < 0; });
  });
}

std::string Events::hash() const {
  Hash hash;
  for (const std::string& name : target.classes) hash.add(name);
  hash.add(std::vector{target.signal});
  std::vector<double> numbers;
  for (const Sample* sample : {&train, &validation, &test}) {
    for (const Column& column : sample->features.columns) {
      hash.add(column.name);
      numbers = column.numbers.doubles(std::move(numbers));
      hash.add(numbers);
      hash.add(column.codes);
      for (const std::string& level : column.levels) hash.add(level);
    }
    hash.add(sample->targets);
    hash.add(sample->weights);
    if (const Column* column = find_named(sample->spectators.columns, target.independent_of)) {
      hash.add(column->numbers.doubles());
    }
  }
  hash.add(folds.of_event);
  hash.add(folds.scoring_weights);
  return hash.hex();
}

}  // namespace lockstep::engine
