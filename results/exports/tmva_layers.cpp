#include "results/exports/tmva_layers.hpp"

#include <array>

namespace lockstep {
namespace {

TmvaLayer zero_layer(size_t inputs, size_t outputs) {
  return {outputs, std::vector<double>((inputs + 1) * outputs)};
}

// The two as one, with no activation between them.
TmvaLayer joined(const TmvaLayer& first, const TmvaLayer& second) {
  const size_t width = second.outputs;
  TmvaLayer both = zero_layer(first.inputs(), width);
  std::copy_n(&second.weights[first.outputs * width], width, &both.weights[first.inputs() * width]);
  for (size_t cell = 0; cell < first.weights.size(); ++cell) {
    for (size_t k = 0; k < width && first.weights[cell] != 0; ++k) {
      both.weights[cell / first.outputs * width + k] +=
          first.weights[cell] * second.weights[cell % first.outputs * width + k];
    }
  }
  return both;
}

// To the scaled numbers. It undoes the rounding of the ranges, where neurons add up their inputs.
// A constant feature's input is 0, wherever a new event lies.
TmvaLayer from_normalised(const NetworkGroup& group) {
  const std::vector<Feature>& features = group.encoding.preprocessing.features;
  const size_t count = features.size();
  TmvaLayer layer = zero_layer(count, count);
  for (size_t i = 0; i < count; ++i) {
    const Scaling& scaling = features[i].map.scaling;
    if (scaling.unit == 0) continue;
    const auto [low, high] = TmvaRange::of(scaling);
    const bool is_linear = group.neuron_input == "sum";
    layer.weights[i * count + i] = is_linear ? (scaling.apply(high) - scaling.apply(low)) / 2 : 1;
    layer.weights[count * count + i] =
        is_linear ? (scaling.apply(high) + scaling.apply(low)) / 2 : 0;
  }
  return layer;
}

// A clipped x is relu(x) - relu(-x) - relu(x - high) + relu(low - x), in which nothing cancels
// within the bounds. This adds the layer of those units after `pending`, and returns the map from
// them to the clipped values.
TmvaLayer add_clipping(const TmvaLayer& pending, std::span<const Bounds> bounds,
                       std::vector<TmvaLayer>& layers) {
  const size_t count = bounds.size();
  constexpr size_t kUnits = 4;
  constexpr std::array<double, kUnits> kSlopes{1, -1, 1, -1};
  constexpr std::array<double, kUnits> kSigns{1, -1, -1, 1};
  TmvaLayer units = zero_layer(count, kUnits * count);
  TmvaLayer sums = zero_layer(kUnits * count, count);
  for (size_t i = 0; i < count; ++i) {
    const std::array<double, kUnits> biases{0, 0, -bounds[i].high, bounds[i].low};
    for (size_t k = 0; k < kUnits; ++k) {
      const size_t unit = kUnits * i + k;
      units.weights[i * units.outputs + unit] = kSlopes[k];
      units.weights[count * units.outputs + unit] = biases[k];
      sums.weights[unit * count + i] = kSigns[k];
    }
  }
  layers.push_back(joined(pending, units));
  return sums;
}

// Into the last layer, whose neurons add up the weights, their magnitudes or their squares.
void fold_in_outputs(const NetworkGroup& group, TmvaLayer& layer) {
  for (size_t cell = 0; cell < layer.weights.size(); ++cell) {
    const auto [offset, unit] = group.encoding.output_scaling(cell % layer.outputs);
    const double shift = cell / layer.outputs == layer.inputs() ? offset : 0;
    double& weight = layer.weights[cell];
    if (group.neuron_input == "sqsum") {
      weight = std::sqrt(unit * weight * weight + shift);
    } else {
      weight = unit * (group.neuron_input == "abssum" ? std::abs(weight) : weight) + shift;
    }
  }
}

}  // namespace

TmvaRange TmvaRange::of(const Scaling& scaling) {
  const double unit = scaling.unit > 0 ? scaling.unit : std::max(1.0, std::abs(scaling.offset));
  const auto low = static_cast<float>(scaling.offset - unit);
  return {low, std::max(static_cast<float>(scaling.offset + unit), std::nextafter(low, HUGE_VALF))};
}

bool is_bounded(const NetworkGroup& group) {
  return std::ranges::any_of(group.encoding.preprocessing.features,
                             [](const Feature& feature) { return feature.map.bounds != Bounds(); });
}

bool can_clip_in_layers(const NetworkGroup& group) {
  return group.neuron_input == "sum" && (group.layers() == 1 || group.activation == "relu");
}

std::vector<TmvaLayer> tmva_layers(const NetworkGroup& group) {
  const auto& [features, decorrelation] = group.encoding.preprocessing;
  const bool clips = is_bounded(group) && can_clip_in_layers(group);
  std::vector<TmvaLayer> layers;
  TmvaLayer pending = from_normalised(group);
  if (clips) {
    std::vector<Bounds> bounds;
    bounds.reserve(features.size());
    for (const Feature& feature : features) bounds.push_back(feature.map.bounds);
    pending = add_clipping(pending, bounds, layers);
  }
  if (!decorrelation.matrix.empty()) {
    TmvaLayer whitening = zero_layer(features.size(), features.size());
    std::ranges::copy(decorrelation.matrix, whitening.weights.begin());
    pending = joined(pending, whitening);
    if (clips) pending = add_clipping(pending, decorrelation.bounds, layers);
  }
  for (size_t index = 0; index < group.layers(); ++index) {
    const std::span<const float> weights = group.layer_weights(0, index);
    const TmvaLayer layer{static_cast<size_t>(group.widths[index + 1]),
                          {weights.begin(), weights.end()}};
    layers.push_back(index == 0 ? joined(pending, layer) : layer);
  }
  fold_in_outputs(group, layers.back());
  return layers;
}

}  // namespace lockstep
