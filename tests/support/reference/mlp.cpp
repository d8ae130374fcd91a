#include "tests/support/reference/mlp.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/common/mlp/dropout.hpp"
#include "kernels/common/random/shuffle.hpp"
#include "tests/support/reference/metrics.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {
namespace {

template <class Function>
double derivative(Function function, double x) {
  constexpr double kStep = 1e-7;
  return (function(x + kStep) - function(x - kStep)) / (2 * kStep);
}

Weights zeros_like(Weights weights) {
  for (Grid& layer : weights) {
    for (Vector& row : layer) std::ranges::fill(row, 0);
  }
  return weights;
}

Grid transposed(const Grid& matrix) {
  Grid result(matrix[0].size(), Vector(matrix.size()));
  for (size_t i = 0; i < matrix.size(); ++i) {
    for (size_t j = 0; j < result.size(); ++j) result[j][i] = matrix[i][j];
  }
  return result;
}

Grid product(const Grid& a, const Grid& b) {
  Grid result(a.size(), Vector(b[0].size()));
  for (size_t i = 0; i < a.size(); ++i) {
    for (size_t k = 0; k < b.size(); ++k) {
      for (size_t j = 0; j < b[k].size(); ++j) result[i][j] += a[i][k] * b[k][j];
    }
  }
  return result;
}

}  // namespace

double activate(std::string_view name, double z) {
  if (name == "sigmoid") return 1 / (1 + std::exp(-z));
  if (name == "tanh") return std::tanh(z);
  if (name == "radial") return std::exp(-z * z / 2);
  if (name == "relu") return std::max(z, 0.0);
  if (name == "selu") return 1.0507009873554805 * (z > 0 ? z : 1.6732632423543772 * std::expm1(z));
  if (name == "silu") return z / (1 + std::exp(-z));
  return z;
}

ReferenceMlp::ReferenceMlp(search::Config config, Start start, Rounding rounding)
    : config_(std::move(config)),
      rounding_(rounding),
      random_(std::mt19937::default_seed + config_.integer("replicate")),
      key_(kernels::make_key(kSeed, config_.integer("replicate"))),
      activation_(config_.text("activation")),
      dropout_(config_.real("dropout")),
      smoothing_(config_.real("label_smoothing")),
      squared_error_(config_.text("loss") == "squared_error"),
      squares_(config_.text("neuron_input") == "sqsum"),
      magnitudes_(config_.text("neuron_input") == "abssum"),
      weights_(std::move(start.weights)),
      first_(zeros_like(weights_)),
      second_(std::move(start.second_moments)),
      layout_(std::move(start.layout)),
      layers_(config_.layers("hidden").size() + 1) {}

Weights ReferenceMlp::average() const {
  const double epochs = config_.real("weight_average");
  if (epochs == 0) return weights_;
  Weights mean = zeros_like(weights_);
  Vector shares;
  for (size_t age = averaged_.size(); age-- > 0;) {
    shares.push_back(
        std::exp(-static_cast<double>(age) / static_cast<double>(averaged_per_epoch_) / epochs));
  }
  const double total = std::reduce(shares.begin(), shares.end());
  for (size_t t = 0; t < averaged_.size(); ++t) {
    for (size_t l = 0; l < mean.size(); ++l) {
      for (size_t i = 0; i < mean[l].size(); ++i) {
        for (size_t j = 0; j < mean[l][i].size(); ++j) {
          mean[l][i][j] += shares[t] / total * averaged_[t][l][i][j];
        }
      }
    }
  }
  if (has_embedding()) mean.back() = weights_.back();
  return mean;
}

int ReferenceMlp::index_in(EmbeddingArray array, const float* row, size_t input) const {
  const size_t periodic = weights_[layers_ + kFrequencies][0].size();
  if (array == kGains) return static_cast<int>(input);
  if (array != kTable) return input < periodic ? static_cast<int>(input) : -1;
  const int beyond = static_cast<int>(input - periodic) - layout_.dense;
  if (input < periodic || beyond < 0) return -1;
  const int width = config_.integer("category_embedding");
  return static_cast<int>(row[layout_.dense + beyond / width]) * width + beyond % width;
}

double ReferenceMlp::embed(const float* row, size_t input, EmbeddingArray changed,
                           double change) const {
  const auto read = [&](EmbeddingArray array) {
    return weights_[layers_ + array][0].at(index_in(array, row, input)) +
           (array == changed ? change : 0);
  };
  if (index_in(kTable, row, input) >= 0) return read(kGains) * read(kTable);
  const size_t periodic = weights_[layers_ + kFrequencies][0].size();
  if (input >= periodic) return read(kGains) * row[input - periodic];
  const double x = row[layout_.continuous.at(input / config_.integer("periodic_embedding"))];
  return read(kGains) * std::sin(2 * std::numbers::pi * (read(kFrequencies) * x + read(kPhases)));
}

double ReferenceMlp::train_epoch(const engine::EncodedSample& events, int epoch) {
  double rate = config_.real("learning_rate");
  if (config_.text("schedule") == "decay") {
    rate *= std::pow(config_.real("learning_rate_decay"), epoch);
  } else if (config_.text("schedule") == "cosine") {
    rate *= (1 + std::cos(std::numbers::pi * epoch / config_.integer("epochs"))) / 2;
  }
  const int count = events.sizes.count;
  const auto order = kernels::Shuffle::of_epoch(key_, epoch, count);
  double total = 0;
  for (int start = 0; start < count; start += config_.integer("batch_size")) {
    const int end = std::min(count, start + config_.integer("batch_size"));
    Weights sum = zeros_like(weights_);
    for (int position = start; position < end; ++position) {
      total += add_gradient(events, order.event_at(position), {epoch, start, position}, sum);
    }
    step(sum, end - start, rate);
    const bool is_fourth = start / config_.integer("batch_size") % 4 == 3;
    if (config_.real("weight_average") > 0 && (is_fourth || end == count)) {
      averaged_.push_back(weights_);
    }
  }
  if (epoch == 0) averaged_per_epoch_ = averaged_.size();
  return total / count;
}

double ReferenceMlp::rounded(double value) const {
  if (rounding_.operand_bits == 53) return value;
  // This is Veltkamp's splitting.
  const double lifted = value * (std::ldexp(1, 53 - rounding_.operand_bits) + 1);
  return lifted - (lifted - value);
}

void ReferenceMlp::round_moments(size_t layer, size_t input) {
  if (rounding_.moment_bits == 53) return;
  for (Weights* moments : {&first_, &second_}) {
    for (double& moment : (*moments)[layer][input]) {
      if (moment == 0) continue;
      const double unit = std::ldexp(2, std::ilogb(moment) - rounding_.moment_bits);
      moment = unit * std::floor(moment / unit + std::uniform_real_distribution()(random_));
    }
  }
}

double ReferenceMlp::term(double product) const {
  if (squares_) return product * product;
  return magnitudes_ ? std::abs(product) : product;
}

double ReferenceMlp::term_derivative(double product) const {
  if (squares_) return 2 * product;
  if (!magnitudes_) return 1;
  return product == 0 ? 0 : std::copysign(1, product);
}

double ReferenceMlp::loss(const engine::EncodedSample& events, int event,
                          const Vector& outputs) const {
  double total = 0;
  if (events.sizes.head == kernels::Head::kRegression) {
    for (size_t k = 0; k < outputs.size(); ++k) {
      const kernels::Regression& goal = events.sizes.regression;
      const double p =
          goal.is_positive ? std::log1p(std::exp(outputs[k] + goal.shift)) : outputs[k];
      total += reference_loss(config_.text("loss"), goal.quantile, p,
                              events.targets[event * outputs.size() + k]);
    }
    return total;
  }
  const bool binary = events.sizes.head == kernels::Head::kBinary;
  const Vector logits = binary ? Vector{0, outputs[0]} : outputs;
  double norm = 0;
  for (const double logit : logits) norm += std::exp(logit);
  for (size_t k = 0; k < logits.size(); ++k) {
    const double p = std::exp(logits[k]) / norm;
    const bool is_label = static_cast<size_t>(events.targets[event]) == k;
    const double target =
        (is_label ? 1 - smoothing_ : 0) + smoothing_ / static_cast<double>(logits.size());
    if (!squared_error_) total -= target * std::log(p);
    if (squared_error_ && (!binary || k == 1)) total += std::pow(p - target, 2) / 2;
  }
  return total;
}

double ReferenceMlp::dropout_factor(const BatchPosition& at, int layer, int unit) const {
  if (dropout_ == 0) return 1;
  const kernels::Dropout source{.key = key_, .epoch = at.epoch};
  const int word = (at.position - at.batch_start) % 32 / 8;
  const uint32_t bits = source.bits(layer, at.position - 8 * word, unit / 2).word[word];
  const uint32_t draw = unit % 2 == 0 ? bits & 0xFFFF : bits >> 16;
  return draw >= std::floor(dropout_ * 65536) ? 1 / (1 - dropout_) : 0;
}

Vector ReferenceMlp::first_layer_inputs(std::span<const float> row) const {
  if (!has_embedding()) return {row.begin(), row.end()};
  Vector values(weights_[0].size() - 1);
  for (size_t i = 0; i < values.size(); ++i) values[i] = embed(row.data(), i);
  return values;
}

// Returns the derivatives by the first layer's inputs.
Vector ReferenceMlp::backpropagate(const Grid& inputs, const Grid& derivatives, Vector deltas,
                                   Weights& sum) const {
  for (size_t l = layers_; l-- > 0;) {
    Vector earlier;
    for (size_t i = 0; i < inputs[l].size(); ++i) {
      double passed = 0;
      for (size_t j = 0; j < deltas.size(); ++j) {
        const double link = rounded(weights_[l][i][j]);
        const double delta = term_derivative(inputs[l][i] * link) * deltas[j];
        sum[l][i][j] += inputs[l][i] * delta;
        passed += link * delta;
      }
      if (i + 1 < inputs[l].size()) {
        earlier.push_back(rounded(l > 0 ? passed * derivatives[l - 1][i] : passed));
      }
    }
    deltas = earlier;
  }
  return deltas;
}

void ReferenceMlp::add_embedding_gradient(const float* raw, const Vector& deltas,
                                          Weights& sum) const {
  for (size_t i = 0; i < deltas.size() && has_embedding(); ++i) {
    for (const EmbeddingArray array : {kGains, kFrequencies, kPhases, kTable}) {
      const int index = index_in(array, raw, i);
      if (index < 0) continue;
      const auto moved = [&](double change) { return embed(raw, i, array, change); };
      sum[layers_ + array][0][index] += deltas[i] * derivative(moved, 0);
    }
  }
}

double ReferenceMlp::add_gradient(const engine::EncodedSample& events, int event,
                                  const BatchPosition& at, Weights& sum) const {
  const float* raw = kernels::row_of(events.inputs.data(), event, events.sizes.input_count);
  Vector values = first_layer_inputs({raw, static_cast<size_t>(events.sizes.input_count)});
  Grid inputs;       // Each layer's inputs end in a 1 for the bias.
  Grid derivatives;  // [hidden layer][unit]
  for (const Grid& layer : std::span(weights_).first(layers_)) {
    for (double& value : values) value = rounded(value);
    inputs.push_back(values);
    inputs.back().push_back(1);
    values = layer.back();
    for (double& bias : values) bias = term(bias);
    for (size_t i = 0; i + 1 < layer.size(); ++i) {
      for (size_t j = 0; j < values.size(); ++j) {
        values[j] += term(inputs.back()[i] * rounded(layer[i][j]));
      }
    }
    if (&layer == &weights_[layers_ - 1]) break;
    derivatives.emplace_back();
    for (size_t j = 0; j < values.size(); ++j) {
      const double kept =
          dropout_factor(at, static_cast<int>(derivatives.size() - 1), static_cast<int>(j));
      const auto unit = [&](double z) { return kept * activate(activation_, z); };
      derivatives.back().push_back(rounded(derivative(unit, values[j])));
      values[j] = unit(values[j]);
    }
  }

  const double weight = events.weights[event];
  Vector deltas;
  for (size_t k = 0; k < values.size(); ++k) {
    Vector moved = values;
    const auto weighted_loss = [&](double z) {
      moved[k] = z;
      return weight * loss(events, event, moved);
    };
    deltas.push_back(rounded(derivative(weighted_loss, values[k])));
  }
  add_embedding_gradient(raw, backpropagate(inputs, derivatives, deltas, sum), sum);
  return weight * loss(events, event, values);
}

Grid ReferenceMlp::orthogonalised(Grid x) const {
  if (x.size() < x[0].size()) return transposed(orthogonalised(transposed(x)));
  const auto as_operand = [&](Grid matrix, double scale = 1) {
    for (Vector& row : matrix) {
      for (double& value : row) value = rounded(value * scale);
    }
    return matrix;
  };
  double squares = 1e-16;
  for (const Vector& row : x) {
    squares += std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  }
  x = as_operand(x, 1 / std::sqrt(squares));
  for (const Vector& c :
       Grid{{7.9424, -22.2873, 15.8239}, {3.6168, -2.6555, 0.5127}, {2.6681, -1.9508, 0.4363}}) {
    const Grid gram = as_operand(product(transposed(x), x));
    Grid factor = product(gram, gram);
    for (size_t i = 0; i < factor.size(); ++i) {
      for (size_t j = 0; j < factor.size(); ++j) {
        factor[i][j] = (i == j ? c[0] : 0) + c[1] * gram[i][j] + c[2] * factor[i][j];
      }
    }
    x = as_operand(product(x, as_operand(factor)));
  }
  return x;
}

// The first moments are running means, as under Adam.
void ReferenceMlp::muon_step(size_t layer, const Grid& sum, int batch_rows, double rate) {
  const double beta = config_.real("beta1");
  Grid direction(sum.begin(), sum.end() - 1);
  for (size_t i = 0; i < direction.size(); ++i) {
    for (size_t j = 0; j < direction[i].size(); ++j) {
      const double gradient = sum[i][j] / batch_rows;
      double& m = first_[layer][i][j];
      m = beta * m + (1 - beta) * gradient;
      direction[i][j] = gradient + beta * m / (1 - beta);
    }
  }
  direction = orthogonalised(direction);
  const double scale = 0.2 * std::sqrt(std::max(direction.size(), direction[0].size()));
  for (size_t i = 0; i < direction.size(); ++i) {
    for (size_t j = 0; j < direction[i].size(); ++j) {
      double& weight = weights_[layer][i][j];
      weight -= rate * (config_.real("weight_decay") * weight + scale * direction[i][j]);
    }
  }
}

// This updates a weight's moments m and v.
double ReferenceMlp::direction(double gradient, double& m, double& v) const {
  m = beta1_ * m + (adam_ ? 1 - beta1_ : 1) * gradient;
  if (!adam_) return m;
  v = beta2_ * v + (1 - beta2_) * gradient * gradient;
  return m / (1 - std::pow(beta1_, steps_)) / std::sqrt(v / (1 - std::pow(beta2_, steps_)) + 1e-16);
}

void ReferenceMlp::step(const Weights& sum, int batch_rows, double layers_rate) {
  ++steps_;
  for (size_t l = 0; l < weights_.size(); ++l) {
    const double rate = layers_rate * (l < layers_ ? 1 : config_.real("embedding_rate"));
    const bool by_muon = config_.text("optimizer") == "muon" && l + 1 < layers_;
    if (by_muon) muon_step(l, sum[l], batch_rows, rate);
    for (size_t i = by_muon ? weights_[l].size() - 1 : 0; i < weights_[l].size(); ++i) {
      step_row(l, i, sum[l][i], batch_rows, rate);
    }
  }
}

void ReferenceMlp::step_row(size_t l, size_t i, const Vector& sum, int batch_rows, double rate) {
  const bool decays = i + 1 < weights_[l].size() || l == layers_ + kGains || l == layers_ + kTable;
  const double decay = decays ? config_.real("weight_decay") : 0;
  for (size_t j = 0; j < sum.size(); ++j) {
    const double gradient = sum[j] / batch_rows;
    if (l == layers_ + kTable && gradient == 0) continue;
    double& weight = weights_[l][i][j];
    weight -= rate * decay * weight;
    weight -= rate * direction(gradient, first_[l][i][j], second_[l][i][j]);
  }
  if (l < layers_ && decays) round_moments(l, i);
}

}  // namespace lockstep::test
