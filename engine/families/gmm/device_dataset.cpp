#include "engine/families/gmm/device_dataset.hpp"

#include <numeric>

#include "engine/families/shared_parameters.hpp"

namespace lockstep::engine::gmm {
namespace {

// It is in standard deviations, and its square stays finite.
constexpr double kFurthestEvent = 1e9;

Scaling weighted_scaling(std::span<const double> values, std::span<const double> weights) {
  const Scaling plain = Scaling::fit(values);
  if (plain.unit == 0) return {plain.offset, 1};
  double total = 0;
  double sum = 0;
  for (size_t e = 0; e < values.size(); ++e) {
    total += weights[e];
    sum += weights[e] * plain.apply(values[e]);
  }
  double squares = 0;
  for (size_t e = 0; e < values.size(); ++e) {
    squares += weights[e] * kernels::square(plain.apply(values[e]) - sum / total);
  }
  return {plain.offset + plain.unit * sum / total, plain.unit * std::sqrt(squares / total)};
}

}  // namespace

SeedPool::SeedPool(std::span<const float> columns, size_t dimensions, size_t stride,
                   std::span<const double> weights)
    : columns_(dimensions) {
  constexpr size_t kMaxSeeds = 8192;
  const double step = std::accumulate(weights.begin(), weights.end(), 0.0) / kMaxSeeds;
  // Each step has its event at another offset, so that no period in the rows is followed.
  kernels::RandomSequence random(0, kernels::Stream::kSubsample);
  double passed = 0;
  double steps = 0;
  double due = step * random.uniform();
  for (size_t row = 0; row < weights.size(); ++row) {
    double weight = weights[row];
    if (weights.size() > kMaxSeeds) {
      passed += weight;
      for (weight = 0; due < passed; ++weight) due = step * (++steps + random.uniform());
    }
    if (weight == 0) continue;
    weights_.push_back(weight);
    for (size_t i = 0; i < dimensions; ++i) columns_[i].push_back(columns[i * stride + row]);
  }
}

Mixture SeedPool::start(size_t components, bool is_kmeans_pp,
                        kernels::RandomSequence random) const {
  const size_t size = columns_.size();
  const auto count = static_cast<double>(components);
  // Together they about fill the events' volume.
  Matrix covariance = Matrix::zero(size);
  for (size_t i = 0; i < size; ++i) {
    covariance(i, i) = std::pow(count, -2.0 / static_cast<double>(size));
  }
  Mixture mixture;
  std::vector<float> nearest(weights_.size(), 1);
  std::vector<float> distances(weights_.size());
  std::vector<double> ends(weights_.size());
  while (mixture.size() < components) {
    double total = 0;
    for (size_t e = 0; e < ends.size(); ++e) {
      if (nearest[e] > 0) total += weights_[e] * (is_kmeans_pp ? nearest[e] : 1);
      ends[e] = total;
    }
    if (total == 0) return {};
    const size_t picked = std::ranges::upper_bound(ends, total * random.uniform()) - ends.begin();
    Component component{1 / count, {}, covariance};
    std::ranges::fill(distances, 0);
    for (const std::vector<float>& column : columns_) {
      const float centre = column.at(picked);
      component.mean.push_back(centre);
      for (size_t e = 0; e < column.size(); ++e) {
        distances[e] += kernels::square(column[e] - centre);
      }
    }
    for (size_t e = 0; e < nearest.size(); ++e) {
      nearest[e] = mixture.empty() ? distances[e] : std::min(nearest[e], distances[e]);
    }
    mixture.push_back(std::move(component));
  }
  return mixture;
}

kernels::GmmShape shape_of(const search::Config& config, size_t dimensions) {
  return {static_cast<int>(dimensions), config.integer("components"),
          choice<kernels::Covariance>(covariance_names(), config.text("covariance"))};
}

bool weights_are_counts(std::span<const double> weights, const TrainerOptions& options) {
  if (const search::Value* given = options.settings.find("event_weights")) {
    return *given == search::Value("counts");
  }
  return options.edition == Edition::kFirst ||
         std::ranges::all_of(weights, [](double weight) { return weight == std::round(weight); });
}

DeviceDataset::DeviceDataset(Events events, kernels::Device& device, const TrainerOptions& options)
    : device_(device), seed_(options.seed), columns_(names_of(events.train.features.columns)) {
  const Sample train = std::move(events.train).without_zero_weights();
  for (const Column& column : train.features.columns) {
    scalings_.push_back(weighted_scaling(column.numbers.doubles(), train.weights));
  }
  effective_count_ = std::accumulate(train.weights.begin(), train.weights.end(), 0.0);
  if (!weights_are_counts(train.weights, options)) {
    double squares = 0;
    for (const double weight : train.weights) squares += kernels::square(weight / effective_count_);
    effective_count_ = 1 / squares;
  }
  train_ = upload(train, true);
  if (events.validation.size() > 0) validation_ = upload(events.validation, false);
}

// The largest weight becomes 1.
PackedEvents DeviceDataset::upload(const Sample& sample, bool gives_seeds) {
  PackedEvents packed{.view = {nullptr, static_cast<int>(sample.size())}};
  const size_t stride = packed.view.stride();
  const auto rows = kernels::round_up<size_t>(columns_.size(), kernels::kQuad);
  std::vector<float> cells((rows + 1) * stride);
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Numbers& values = sample.features.columns[i].numbers;
    for (size_t e = 0; e < values.size(); ++e) {
      cells[i * stride + e] = static_cast<float>(
          std::clamp(scalings_[i].apply(values[e]), -kFurthestEvent, kFurthestEvent));
    }
  }
  const double largest = std::ranges::max(sample.weights);
  for (size_t e = 0; e < sample.size(); ++e) {
    packed.weight += cells[rows * stride + e] = static_cast<float>(sample.weights[e] / largest);
  }
  if (gives_seeds) {
    seeds_ = std::make_unique<SeedPool>(cells, columns_.size(), stride, sample.weights);
  }
  packed.memory = device_.allocate(cells.size() * sizeof(float));
  device_.upload(packed.memory.get(), cells.data(), cells.size() * sizeof(float));
  packed.view.columns = reinterpret_cast<const float*>(packed.memory.get());
  return packed;
}

double DeviceDataset::log_density_shift() const {
  double shift = 0;
  for (const Scaling& scaling : scalings_) shift -= std::log(scaling.unit);
  return shift;
}

std::string DeviceDataset::config_error(const search::Config& config) const {
  const int components = config.integer("components");
  if (!start_of({config}, 0).empty()) return {};
  return fmt::format("there are more components, {}, than different training events", components);
}

Mixture DeviceDataset::start_of(const Candidate& candidate, int restart) const {
  const search::Config& config = candidate.config;
  const kernels::Key key = kernels::make_key(seed_, config.integer("replicate"));
  return seeds_->start(config.integer("components"), config.text("initialisation") == "kmeans++",
                       {uint64_t{key.high} << 32 | key.low, kernels::Stream::kGmmStart,
                        static_cast<uint32_t>(restart)});
}

}  // namespace lockstep::engine::gmm
