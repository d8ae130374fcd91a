// This file implements ensemble selection with replacement (Caruana et al., 2004).
#pragma once

#include "engine/evaluation/predictions.hpp"
#include "kernels/common/device.hpp"

namespace lockstep::studies {

// The loss needs only each event's probability of its own class, or its error in each target.
using HeldOutValues = std::vector<float>;
HeldOutValues held_out_values(const engine::Target& target, const engine::Sample& labels,
                              const engine::Predictions& predictions);

// Returns the indices of the weights that are not 0.
std::vector<size_t> heaviest_first(std::span<const double> weights);

class EnsembleSelector {
 public:
  // It reads the sample's targets and weights. The device must outlive it.
  EnsembleSelector(const engine::Target& target, engine::Sample labels, kernels::Device& device);

  size_t values_per_event() const { return labels_.targets.size() / labels_.size(); }
  HeldOutValues values_of(const engine::Predictions& predictions) const {
    return held_out_values(target_, labels_, predictions);
  }

  // Returns a weight for each candidate. They sum to 1, and at most `max_members` are above 0.
  //
  // Each step adds the candidate that most lowers the loss of the mean prediction: log loss, or a
  // regression's own loss. A rank or a cut would be a noisier guide. One such
  // selection would follow the events' luck, so the weights are a mean over random halves of them.
  std::vector<double> weights(std::span<const std::span<const float>> candidates,
                              size_t max_members) const;

 private:
  engine::Sample labels_;
  engine::Target target_;
  kernels::Device& device_;
  size_t stride_;  // This counts a candidate's values, with their padding.
  // kernels::SelectionStep explains the factors and the targets. Each target has a scale, which
  // multiplies its errors.
  std::vector<float> factors_, scales_, targets_;
};

}  // namespace lockstep::studies
