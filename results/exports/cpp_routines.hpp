// This part of an exported header is the same for every model.
#pragma once

namespace lockstep::results {

// It comes after the model's sizes, and before its numbers.
constexpr const char* kCppRoutines = R"text(
// This works under -ffast-math too.
inline bool is_missing(double value) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return (bits << 1) > (std::uint64_t{0x7FF} << 53);
}

inline bool is_sentinel(double value) {
  return std::find(kSentinels.begin(), kSentinels.end(), value) != kSentinels.end();
}

struct Points {
  const double* values;
  std::size_t count;

  // Returns a position from 0 at the first point to count - 1 at the last.
  double position_of(double value) const {
    const auto above = static_cast<std::size_t>(std::upper_bound(values, values + count, value) - values);
    if (above == 0) return 0;
    const auto whole = static_cast<double>(above - 1);
    if (above == count) return whole;
    return whole + (value - values[above - 1]) / (values[above] - values[above - 1]);
  }
};

struct NumberMap {
  double offset, unit, low, high;
  bool clips_smoothly, marks_missing, has_sentinels;
  Points knots, scores, edges;
};

// The inputs start as 0.
inline void encode_number(double value, const NumberMap& map, double* inputs) {
  if (is_missing(value) || (map.has_sentinels && is_sentinel(value))) {
    if (map.marks_missing) inputs[std::max<std::size_t>(map.edges.count, 1)] = 1;
    return;
  }
  const double scaled = map.unit > 0 ? (value - map.offset) / map.unit : 0;
  inputs[0] = std::clamp(scaled, map.low, map.high);
  if (map.clips_smoothly) inputs[0] /= std::hypot(1.0, inputs[0] / kSmoothLimit);
  if (map.knots.count > 0) {
    const double position = map.knots.position_of(scaled);
    const auto below = static_cast<std::size_t>(position);
    const double low = map.scores.values[below];
    const double high = map.scores.values[std::min(below + 1, map.scores.count - 1)];
    inputs[0] = low + (high - low) * (position - static_cast<double>(below));
  }
  if (map.edges.count == 0) return;
  const double position = map.edges.position_of(scaled);
  for (std::size_t bin = 1; bin < map.edges.count; ++bin) {
    const auto start = static_cast<double>(bin - 1);
    const double mean = 1 - (start + 0.5) / static_cast<double>(map.edges.count - 1);
    inputs[bin] = std::clamp(position - start, 0.0, 1.0) - mean;
  }
}

// The texts are sorted, and each has the code of its level, or -1 if it is missing. Any other text
// has the code `other`.
inline void encode_category(std::string_view text, const std::string_view* texts, const int* codes,
                            std::size_t count, int other, double* inputs) {
  const std::string_view* found = std::lower_bound(texts, texts + count, text);
  const int code = found != texts + count && *found == text ? codes[found - texts] : other;
  if (code >= 0) inputs[code] = 1;
}

inline void decorrelate(const std::vector<std::size_t>& indices, const double* matrix, const double* bounds,
                        double* inputs) {
  std::vector<double> sums(indices.size());
  for (const std::size_t index : indices) {
    for (double& sum : sums) sum += static_cast<double>(static_cast<float>(inputs[index])) * *matrix++;
  }
  for (std::size_t i = 0; i < indices.size(); ++i) inputs[indices[i]] = std::clamp(sums[i], bounds[2 * i], bounds[2 * i + 1]);
}

inline double linear(double z) { return z; }
inline double sigmoid(double z) { return 0.5 + 0.5 * std::tanh(z / 2); }
inline double tanh(double z) { return std::tanh(z); }
inline double radial(double z) { return std::exp(-z * z / 2); }
inline double relu(double z) { return std::max(z, 0.0); }
inline double selu(double z) { return z > 0 ? 1.0507009873554805 * z : 1.7580993408473766 * std::expm1(z); }
inline double silu(double z) { return z * sigmoid(z); }

// A neuron adds up one of these of each input, times its weight.
inline double sum(double x) { return x; }
inline double sqsum(double x) { return x * x; }
inline double abssum(double x) { return std::abs(x); }

struct Networks {
  std::size_t count;
  double fraction;  // Each network contributes this fraction of the prediction.
  std::vector<std::size_t> widths;
  double (*activation)(double);
  double (*term)(double);
  const float* weights;   // [network][layer][input, and then the biases][output]
  const double* scalings;  // [output][offset, unit]
};

inline void add_predictions(const Networks& networks, const std::vector<double>& inputs, Prediction& total) {
  const float* weight = networks.weights;
  std::vector<double> values;
  std::vector<double> sums;
  for (std::size_t network = 0; network < networks.count; ++network) {
    values = inputs;
    for (std::size_t layer = 1; layer < networks.widths.size(); ++layer) {
      for (double& value : values) value = networks.term(layer > 1 ? networks.activation(value) : value);
      values.push_back(1);
      sums.assign(networks.widths[layer], 0);
      for (const double value : values) {
        for (double& one : sums) one += value * static_cast<double>(*weight++);
      }
      values.swap(sums);
    }
    for (std::size_t k = 0; k < values.size(); ++k) {
      values[k] = networks.scalings[2 * k] + networks.scalings[2 * k + 1] * values[k];
    }
    double divisor = 1;
    if (kHasClasses) {
      if (values.size() == 1) values.insert(kSignal == 0 ? values.end() : values.begin(), 0);
      const double top = *std::max_element(values.begin(), values.end());
      for (double& value : values) value = std::exp(value - top);
      divisor = std::accumulate(values.begin(), values.end(), 0.0);
    }
    for (std::size_t k = 0; k < total.size(); ++k) total[k] += networks.fraction * values[k] / divisor;
  }
}
)text";

}  // namespace lockstep::results
