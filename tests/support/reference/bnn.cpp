#include "tests/support/reference/bnn.hpp"

#include <cmath>

namespace lockstep::test {
namespace {

constexpr double kDifferenceStep = 1e-6;

template <class Function>
Vector differences(Vector x, Function function) {
  Vector gradients;
  for (double& value : x) {
    const double kept = value;
    value = kept + kDifferenceStep;
    const double above = function(x);
    value = kept - kDifferenceStep;
    gradients.push_back((above - function(x)) / (2 * kDifferenceStep));
    value = kept;
  }
  return gradients;
}

double log_normal(double value, double mean, double sd) {
  return -std::pow((value - mean) / sd, 2) / 2 - std::log(sd);
}

double softplus(double value) { return std::log1p(std::exp(value)); }

bool has_noise_outputs(const search::Config& config, const engine::Target& target) {
  return target.task == engine::Task::kRegression && config.find("noise_scale") == nullptr &&
         config.find("noise_prior_scale") == nullptr && !config.layers("hidden").empty() &&
         config.given<std::string>("noise") != "constant";
}

}  // namespace

ReferenceBnn::ReferenceBnn(engine::Events events, search::Config config)
    : config_(std::move(config)),
      encoding_(engine::Encoding::for_training(events.target, events.train, {.is_bounded = false})),
      events_(encoding_.encode(events.train)),
      weights_(events.train.weights),
      widths_(config_.layers("hidden")),
      offsets_{0},
      varies_(has_noise_outputs(config_, events.target)),
      noises_(config_.find("noise_scale") == nullptr && !varies_ ? encoding_.target_scalings.size()
                                                                 : 0) {
  widths_.insert(widths_.begin(), encoding_.preprocessing.inputs());
  widths_.push_back(encoding_.outputs() * (varies_ ? 2 : 1));
  for (size_t l = 1; l < widths_.size(); ++l) {
    offsets_.push_back(offsets_.back() + (widths_[l - 1] + size_t{1}) * widths_[l]);
  }
  double sum = 0;
  double squares = 0;
  for (const double weight : weights_) {
    sum += weight;
    squares += weight * weight;
  }
  for (double& weight : weights_) weight *= sum / squares;
}

size_t ReferenceBnn::dimension() const {
  const bool inferred = config_.text("prior_scales") == "inferred";
  return offsets_.back() + noises_ + (inferred ? 2 * (widths_.size() - 1) : 0);
}

double ReferenceBnn::number(const std::string& key, double default_value) const {
  return config_.find(key) == nullptr ? default_value : config_.real(key);
}

double ReferenceBnn::log_prior(const Vector& x, Vector* gradients) const {
  double total = 0;
  size_t next_scale = offsets_.back() + noises_;
  for (size_t l = 0; l + 1 < widths_.size(); ++l) {
    const std::string layer = l + 2 == widths_.size() ? "_out" : "_" + std::to_string(l + 1);
    const auto add_group = [&](const std::string& kind, double unit, size_t first, size_t end) {
      const std::string key = kind + "_scale";
      double sd = unit * number(key + layer, config_.real(key));
      if (next_scale < x.size()) {
        total += log_normal(x[next_scale], std::log(sd), config_.real("scale_spread"));
        sd = std::exp(x[next_scale++]);
      }
      for (size_t i = first; i < end; ++i) {
        total += log_normal(x[i], 0, sd);
        if (gradients != nullptr) (*gradients)[i] = -x[i] / sd / sd;
      }
    };
    const size_t biases = offsets_[l + 1] - widths_[l + 1];
    add_group("weight", 1 / std::sqrt(widths_[l]), offsets_[l], biases);
    add_group("bias", 1, biases, offsets_[l + 1]);
  }
  for (size_t k = 0; k < noises_; ++k) {
    const double unit = encoding_.target_scalings[k].unit;
    const double noise = unit * std::exp(x[offsets_.back() + k]);
    total += std::log(noise / (1 + std::pow(noise / number("noise_prior_scale", unit), 2)));
    for (const double weight : weights_) {
      total -= weight * std::pow(config_.real("noise_floor") * unit / noise, 8) / 8;
    }
  }
  return total;
}

Vector ReferenceBnn::log_noises(const Vector& x) const {
  Vector all;
  if (varies_) return all;
  for (const engine::Scaling& scaling : encoding_.target_scalings) {
    all.push_back(noises_ > 0 ? x[offsets_.back() + all.size()]
                              : std::log(config_.real("noise_scale") / scaling.unit));
  }
  return all;
}

double ReferenceBnn::varying_log_density(double target, double output, double of_scale) const {
  const kernels::Regression link = encoding_.regression();
  const double mean = link.is_positive ? softplus(output + link.shift) : output;
  const double scale = config_.real("noise_floor") + softplus(of_scale - 1);
  const std::string shape = config_.given<std::string>("noise_shape").value_or("normal");
  if (shape == "normal") return log_normal(target, mean, scale);
  if (shape == "log_normal") {
    return log_normal(std::log(target), std::log(mean) - scale * scale / 2, scale);
  }
  const auto degrees = static_cast<double>(config_.given<int64_t>("noise_degrees").value_or(4));
  return -(degrees + 1) / 2 * std::log1p(std::pow((target - mean) / scale, 2) / degrees) -
         std::log(scale);
}

double ReferenceBnn::log_likelihood(const Vector& outputs, const Vector& log_noises,
                                    size_t event) const {
  double total = 0;
  const size_t targets = outputs.size() / 2;
  for (size_t k = 0; varies_ && k < targets; ++k) {
    total +=
        varying_log_density(events_.targets[event * targets + k], outputs[k], outputs[targets + k]);
  }
  for (size_t k = 0; k < log_noises.size(); ++k) {
    total += log_normal(events_.targets[event * outputs.size() + k], outputs[k],
                        std::exp(log_noises[k]));
  }
  if (log_noises.empty() && !varies_) {
    const Vector logits = outputs.size() == 1 ? Vector{0, outputs[0]} : outputs;
    for (const double logit : logits) total += std::exp(logit);
    total = logits[static_cast<size_t>(events_.targets[event])] - std::log(total);
  }
  return weights_[event] * total;
}

std::vector<Vector> ReferenceBnn::forward(const Vector& x, size_t event) const {
  const std::string& activation = config_.text("activation");
  const float* inputs = &events_.inputs[event * widths_[0]];
  std::vector<Vector> sums{{inputs, inputs + widths_[0]}};
  for (size_t l = 0; l + 1 < widths_.size(); ++l) {
    const auto end = x.begin() + static_cast<std::ptrdiff_t>(offsets_[l + 1]);
    Vector next(end - widths_[l + 1], end);
    for (size_t i = 0; i < sums[l].size(); ++i) {
      const double value = l == 0 ? sums[l][i] : activate(activation, sums[l][i]);
      for (size_t j = 0; j < next.size(); ++j) {
        next[j] += value * x[offsets_[l] + i * next.size() + j];
      }
    }
    sums.push_back(next);
  }
  return sums;
}

double ReferenceBnn::log_density(const Vector& x) const {
  double total = log_prior(x);
  for (size_t e = 0; e < weights_.size(); ++e) {
    total += log_likelihood(forward(x, e).back(), log_noises(x), e);
  }
  return total;
}

Vector ReferenceBnn::gradient(const Vector& x) const {
  const std::string& activation = config_.text("activation");
  Vector total(offsets_.back());
  log_prior(x, &total);
  const Vector rest(x.begin() + std::ssize(total), x.end());
  Vector whole = x;
  std::ranges::copy(differences(rest,
                                [&](const Vector& at) {
                                  std::ranges::copy_backward(at, whole.end());
                                  return log_prior(whole);
                                }),
                    std::back_inserter(total));
  const Vector noises = log_noises(x);
  for (size_t e = 0; e < weights_.size(); ++e) {
    const std::vector<Vector> sums = forward(x, e);
    const Vector on_noises =
        differences(noises, [&](const Vector& at) { return log_likelihood(sums.back(), at, e); });
    for (size_t k = 0; k < noises_; ++k) total[offsets_.back() + k] += on_noises[k];
    Vector deltas =
        differences(sums.back(), [&](const Vector& at) { return log_likelihood(at, noises, e); });
    for (size_t l = widths_.size() - 1; l-- > 0;) {
      Vector below(widths_[l]);
      size_t index = offsets_[l];
      for (size_t i = 0; i < below.size(); ++i) {
        const double z = sums[l][i];
        const double value = l == 0 ? z : activate(activation, z);
        for (const double delta : deltas) {
          below[i] += delta * x[index];
          total[index++] += delta * value;
        }
        below[i] *= (activate(activation, z + kDifferenceStep) -
                     activate(activation, z - kDifferenceStep)) /
                    (2 * kDifferenceStep);
      }
      for (const double delta : deltas) total[index++] += delta;
      deltas = below;
    }
  }
  return total;
}

}  // namespace lockstep::test
