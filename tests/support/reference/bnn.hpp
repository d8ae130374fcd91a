// A slow and obvious Bayesian network in float64, from the densities in docs/bayesian-networks.md.
// It takes the encoded events from the product, and nothing else.
#pragma once

#include "tests/support/reference/mlp.hpp"

namespace lockstep::test {

class ReferenceBnn {
 public:
  ReferenceBnn(Events events, Config config);

  size_t dimension() const;
  // Up to a constant.
  double log_density(const Vector& x) const;
  // By the chain rule through the network, with central differences for activations, losses and
  // scales.
  Vector gradient(const Vector& x) const;

 private:
  double number(const std::string& key, double fallback) const;
  // With its slopes for the network's parameters, if they are asked for.
  double log_prior(const Vector& x, Vector* slopes = nullptr) const;
  double log_likelihood(const Vector& outputs, const Vector& log_noises, size_t event) const;
  // Each layer's sums, after the inputs.
  std::vector<Vector> forward(const Vector& x, size_t event) const;
  Vector log_noises(const Vector& x) const;

  Config config_;
  Encoding encoding_;
  EncodedSample events_;
  Vector weights_;
  Layers widths_;
  std::vector<size_t> offsets_;  // of each layer, and then of the noises
  size_t noises_;
};

}  // namespace lockstep::test
