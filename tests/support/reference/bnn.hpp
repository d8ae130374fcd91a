// This is a slow, obvious Bayesian network in float64, written from
// docs/reference/bayesian-networks.md. It takes the encoded events from the product, and nothing
// else.
#pragma once

#include "tests/support/reference/mlp.hpp"

namespace lockstep::test {

class ReferenceBnn {
 public:
  ReferenceBnn(engine::Events events, search::Config config);

  size_t dimension() const;
  // It leaves out a constant.
  double log_density(const Vector& x) const;
  // It applies the chain rule, with central differences for activations, losses and scales.
  Vector gradient(const Vector& x) const;

 private:
  double number(const std::string& key, double default_value) const;
  // It also writes the gradient for the network's parameters, if that is asked for.
  double log_prior(const Vector& x, Vector* gradients = nullptr) const;
  double varying_log_density(double target, double output, double of_scale) const;
  double log_likelihood(const Vector& outputs, const Vector& log_noises, size_t event) const;
  // Returns the inputs, and then each layer's sums.
  std::vector<Vector> forward(const Vector& x, size_t event) const;
  Vector log_noises(const Vector& x) const;

  search::Config config_;
  engine::Encoding encoding_;
  engine::EncodedSample events_;
  Vector weights_;
  search::Layers widths_;
  std::vector<size_t> offsets_;  // Each layer starts at one, and the noises at the last.
  bool varies_;                  // If set, the noises are outputs.
  size_t noises_;
};

}  // namespace lockstep::test
