#include "engine/data/encoding.hpp"

#include <cfloat>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/system/host_memory.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine {
namespace {

using kernels::Head;

// The mean magnitude becomes 1, so that a learning rate means the same whatever the weights' unit.
std::vector<float> normalised(const std::vector<double>& weights) {
  double mean = 0;
  for (const double weight : weights) {
    mean += std::abs(weight) / static_cast<double>(weights.size());
  }
  std::vector<float> scaled;
  scaled.reserve(weights.size());
  for (const double weight : weights) {
    scaled.push_back(static_cast<float>(mean > 0 ? weight / mean : 0));
  }
  return scaled;
}

// Under the positive link a target keeps its origin, and its unit is about its standard deviation.
// Returns its mean in that unit, which is the same for all targets.
double mean_under_link(const std::vector<Scaling>& scalings) {
  double mean = 0;
  for (const Scaling& one : scalings) mean += one.offset / one.unit;
  mean /= static_cast<double>(scalings.size());
  return std::fmin(std::fmax(mean, 1e-6), 100);
}

Encoding fit_with_statistics(const Target& target, const Sample& train,
                             const PreprocessingOptions& choice, std::vector<float>& held_out) {
  Encoding encoding = Encoding::fit_targets(target, train);
  const TrainingTargets targets =
      target.task == Task::kClassification
          ? TrainingTargets::of_classes(train.targets, target.classes.size(), target.signal,
                                        train.weights, train.groups)
          : TrainingTargets::of_regression(train.targets, encoding.target_scalings, train.weights,
                                           train.groups);
  encoding.preprocessing = Preprocessing::fit(train.features, choice, targets, held_out);
  return encoding;
}

}  // namespace

kernels::EventView EncodedSample::view() const {
  kernels::EventView events = sizes;
  events.inputs = inputs.data();
  events.targets = targets.data();
  events.weights = weights.data();
  events.scales = scales.data();
  if (!logit_shifts.empty()) events.logit_shifts = logit_shifts.data();
  return events;
}

size_t EncodedSample::bytes() const {
  const size_t cells = static_cast<size_t>(sizes.count) * sizes.input_count;
  return (cells + targets.size() + weights.size() + logit_shifts.size()) * sizeof(float) +
         scales.size() * sizeof(double);
}

void EncodedSample::sum_class_weights() {
  std::ranges::fill(scales, 0);
  for (size_t e = 0; e < weights.size(); ++e) scales[static_cast<size_t>(targets[e])] += weights[e];
}

DeviceSample::DeviceSample(kernels::Device& device, EncodedSample sample, Kept kept,
                           kernels::DeviceMemory inputs)
    : on_host_(std::move(sample)), view_(on_host_.view()) {
  for (const float weight : on_host_.weights) {
    largest_weight_ = std::max(largest_weight_, std::abs(weight));
  }
  const auto upload = [&]<class T>(std::vector<T>& values) {
    constexpr size_t kPiece = 1 << 20;
    std::byte* memory = arrays_.emplace_back(device.allocate(values.size() * sizeof(T))).get();
    T* array = reinterpret_cast<T*>(memory);
    PageReleaser releaser(values);
    for (size_t begin = 0; begin < values.size(); begin += kPiece) {
      const size_t count = std::min(kPiece, values.size() - begin);
      device.upload(array + begin, &values[begin], count * sizeof(T));
      if (begin + count < values.size()) releaser.release_before(begin + count);
    }
    values = std::vector<T>();
    return array;
  };
  if (kept == Kept::kEverything) return;
  if (inputs) {
    view_.inputs = reinterpret_cast<const float*>(arrays_.emplace_back(std::move(inputs)).get());
  } else if (kept == Kept::kNothing) {
    view_.inputs = upload(on_host_.inputs);
  }
  view_.targets = upload(on_host_.targets);
  view_.weights = upload(on_host_.weights);
  view_.scales = upload(on_host_.scales);
  if (!on_host_.logit_shifts.empty()) view_.logit_shifts = upload(on_host_.logit_shifts);
}

Encoding Encoding::fit(const Target& target, const Sample& train,
                       const PreprocessingOptions& choice) {
  std::vector<float> unused;
  return fit_with_statistics(target, train, choice, unused);
}

Encoding Encoding::for_training(const Target& target, Sample& train, PreprocessingOptions choice,
                                Edition edition) {
  const bool is_first = edition == Edition::kFirst;
  choice.is_bounded &= !is_first;
  if (is_first) choice.dates = DateInputs::kNumber;
  if (!is_first) train = std::move(train).without_zero_weights();
  Encoding encoding = fit_with_statistics(target, train, choice, train.target_statistics);
  if (!is_first) encoding.rebalance_classes(train);
  return encoding;
}

Encoding Encoding::fit_targets(const Target& target, const Sample& train) {
  Encoding encoding{target};
  if (target.task == Task::kClassification) return encoding;
  const size_t width = target.columns.size();
  std::vector<double> values(train.size());
  for (size_t k = 0; k < width; ++k) {
    for (size_t e = 0; e < values.size(); ++e) values[e] = train.targets[e * width + k];
    Scaling scaling = Scaling::fit(values);
    if (scaling.unit == 0) scaling.unit = 1;  // Other events may differ from the constant.
    encoding.target_scalings.push_back(scaling);
  }
  return encoding;
}

void Encoding::rebalance_classes(Sample& train) {
  constexpr double kMinFactorRatio = 2;  // Classes whose factors are closer are left alone.
  if (target.task != Task::kClassification) return;
  const size_t classes = target.classes.size();
  const std::vector<size_t> counts = train.class_counts(classes);
  const std::vector<double> sums = train.class_weights(classes);
  const double total = std::accumulate(sums.begin(), sums.end(), 0.0);
  std::vector<double> factors(classes, 1);
  for (size_t k = 0; k < classes; ++k) {
    const bool has_weight = sums[k] > 0 && total > 0;
    if (!has_weight) continue;
    const double fraction = sums[k] / total;
    const double equal = 1 / static_cast<double>(classes);
    const double row_fraction = static_cast<double>(counts[k]) / static_cast<double>(train.size());
    factors[k] =
        std::clamp(row_fraction, std::min(fraction, equal), std::max(fraction, equal)) / fraction;
  }
  if (std::ranges::max(factors) < kMinFactorRatio * std::ranges::min(factors)) return;
  for (size_t e = 0; e < train.size(); ++e) {
    train.weights[e] *= factors[static_cast<size_t>(train.targets[e])];
  }
  if (target.is_binary()) factors = {factors[target.signal] / factors[1 - target.signal]};
  for (const double factor : factors) logit_shifts.push_back(static_cast<float>(-std::log(factor)));
}

Encoding Encoding::from_json(const Json& json) {
  Encoding encoding{Target::from_json(json), Preprocessing::from_json(json)};
  for (const double shift : get_numbers(json, "logit_shifts")) {
    require_valid_model(std::abs(shift) <= FLT_MAX);
    encoding.logit_shifts.push_back(static_cast<float>(shift));
  }
  if (encoding.target.task == Task::kClassification) return encoding;
  for (const Json& scaling : json.at("target_scalings")) {
    encoding.target_scalings.push_back({scaling.at("offset"), scaling.at("unit")});
  }
  return encoding;
}

Json Encoding::json() const {
  Json json = target.json();
  json.update(preprocessing.json());
  put_numbers(json, "logit_shifts", std::vector<double>(logit_shifts.begin(), logit_shifts.end()));
  for (const Scaling& scaling : target_scalings) {
    json["target_scalings"].push_back({{"offset", scaling.offset}, {"unit", scaling.unit}});
  }
  return json;
}

bool Encoding::is_consistent() const {
  if (!preprocessing.is_consistent()) return false;
  if (!logit_shifts.empty() && std::ssize(logit_shifts) != outputs()) return false;
  return target.task != Task::kRegression || target_scalings.size() == target.columns.size();
}

Head Encoding::head() const {
  if (target.task == Task::kRegression) return Head::kRegression;
  return target.is_binary() ? Head::kBinary : Head::kSoftmax;
}

int Encoding::outputs() const {
  if (head() == Head::kBinary) return 1;
  return static_cast<int>((head() == Head::kSoftmax ? target.classes : target.columns).size());
}

// An output of 0 predicts the mean, with the link as without it.
kernels::Regression Encoding::regression() const {
  const RegressionGoal& goal = target.regression;
  const double shift =
      goal.is_positive ? std::log(std::expm1(mean_under_link(target_scalings))) : 0;
  return {goal.is_positive, static_cast<float>(shift),
          static_cast<float>(goal.quantile.value_or(0.5))};
}

Scaling Encoding::output_scaling(size_t output) const {
  if (target.task != Task::kRegression) return {logit_shifts.empty() ? 0 : logit_shifts[output], 1};
  const Scaling& standard = target_scalings[output];
  if (!target.regression.is_positive) return standard;
  return {0, standard.offset > 0 ? standard.offset / mean_under_link(target_scalings) : 1};
}

std::vector<Scaling> Encoding::output_scalings() const {
  std::vector<Scaling> scalings;
  scalings.reserve(outputs());
  for (int k = 0; k < outputs(); ++k) scalings.push_back(output_scaling(k));
  return scalings;
}

EncodedSample Encoding::encode(const Sample& sample) const {
  return with_labels(preprocessing.apply(sample.features, sample.target_statistics), sample);
}

EncodedSample Encoding::encode(Sample&& sample) const {
  Sample owned = std::move(sample);
  std::vector<float> inputs =
      preprocessing.apply(std::move(owned.features), owned.target_statistics);
  return with_labels(std::move(inputs), owned);
}

EncodedSample Encoding::with_labels(std::vector<float> inputs, const Sample& sample) const {
  const size_t width = target.columns.size();
  EncodedSample encoded{.inputs = std::move(inputs),
                        .weights = normalised(sample.weights),
                        .logit_shifts = logit_shifts,
                        .sizes = {.count = static_cast<int>(sample.size()),
                                  .input_count = preprocessing.inputs(),
                                  .target_count = static_cast<int>(width),
                                  .output_count = outputs(),
                                  .head = head(),
                                  .regression = regression()}};
  encoded.targets.reserve(sample.targets.size());
  if (head() == Head::kRegression) {
    const std::vector<Scaling> scalings = output_scalings();
    for (size_t i = 0; i < sample.targets.size(); ++i) {
      const double standard = scalings[i % width].apply(sample.targets[i]);
      encoded.targets.push_back(static_cast<float>(standard));
    }
    for (const Scaling& scaling : scalings) encoded.scales.push_back(scaling.unit);
    return encoded;
  }
  encoded.scales.resize(target.classes.size());
  for (size_t e = 0; e < sample.size(); ++e) {
    auto label = static_cast<int>(sample.targets[e]);
    if (head() == Head::kBinary) label = label == target.signal ? 1 : 0;
    encoded.targets.push_back(static_cast<float>(label));
  }
  encoded.sum_class_weights();
  return encoded;
}

// It computes in double, where probabilities reach 1 only past a logit of 36.
std::vector<double> Encoding::decode(std::span<const float> outputs) const {
  if (target.task == Task::kRegression) {
    std::vector<double> values(outputs.size());
    const std::vector<Scaling> scalings = output_scalings();
    const kernels::Regression link = regression();
    for (size_t i = 0; i < outputs.size(); ++i) {
      const auto [offset, unit] = scalings[i % scalings.size()];
      values[i] = offset + unit * link.prediction<kernels::LibraryMath, double>(outputs[i]).value;
    }
    return values;
  }
  const size_t classes = target.classes.size();
  const size_t width = this->outputs();
  std::vector<float> shifts = logit_shifts;
  shifts.resize(width);
  std::vector<double> probabilities(outputs.size() / width * classes);
  for (size_t row = 0; row * width < outputs.size(); ++row) {
    const auto odds = std::span(probabilities).subspan(row * classes, classes);
    for (size_t k = 0; k < width; ++k) {
      odds[target.is_binary() ? target.signal : k] = outputs[row * width + k] + shifts[k];
    }
    const double top = std::ranges::max(odds);
    double total = 0;
    for (double& value : odds) total += value = std::exp(value - top);
    for (double& value : odds) value /= total;
  }
  return probabilities;
}

std::vector<float> Encoding::ranking_keys(std::span<const float> outputs) const {
  if (target.task == Task::kRegression) return {};
  const std::vector<double> probabilities = decode(outputs);
  std::vector<float> logarithms(outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    logarithms[i] =
        static_cast<float>(std::log(probabilities[target.is_binary() ? 2 * i + target.signal : i]));
  }
  return logarithms;
}

Table prediction_columns(const Target& target) {
  Table table;
  if (target.task == Task::kClassification) {
    table.columns.push_back({.name = "prediction", .is_text = true, .levels = target.classes});
    for (const std::string& name : target.classes) table.columns.push_back({.name = "p_" + name});
    return table;
  }
  for (const std::string& name : target.columns) {
    table.columns.push_back(
        {.name = target.columns.size() == 1 ? "prediction" : "prediction_" + name});
  }
  return table;
}

}  // namespace lockstep::engine
