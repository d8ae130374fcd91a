// A NetworkSample is a sample from a Bayesian network's posterior. It predicts in float32 on the
// CPU.
#pragma once

#include "engine/families/bnn/parameters.hpp"
#include "engine/families/bnn/predictive.hpp"

namespace lockstep::engine::bnn {

// These are all draws' values for one row, as [target or class][draw].
struct RowDraws {
  std::span<double> values;        // Each is a prediction in the target's units, or a probability.
  std::span<const double> scales;  // A regression's noise has these.
  size_t count;                    // This counts the draws.
  const kernels::VaryingNoise& noise;

  std::span<double> of(size_t k) const { return values.subspan(k * count, count); }
  NoiseMixture mixture(size_t k) const {
    return {noise.shape, noise.degrees, of(k), scales.subspan(k * count, count)};
  }
};

// A stored model holds all of this.
struct NetworkSample {
  Encoding encoding;
  search::Layers widths;
  std::string activation;
  bool infers_scales = false;
  double fixed_noise = 0;  // It is in the targets' units, and 0 if there is none or it is inferred.
  kernels::VaryingNoise varying{};
  hmc::Draws draws;  // Their positions are laid out as kernels::BnnPosterior says.
  // The chains would go on with these two.
  hmc::Trajectory trajectory{};
  std::vector<double> scales;

  // Throws InputError, or what reading the JSON throws, if it is damaged.
  static NetworkSample from_json(const Json& json);
  Json json() const;

  bool regresses() const { return encoding.target.task == Task::kRegression; }
  // Returns the number of targets or classes.
  size_t width() const {
    return (regresses() ? encoding.target.columns : encoding.target.classes).size();
  }
  int noises() const {
    return regresses() && fixed_noise == 0 && !varying.is_used ? widths.back() : 0;
  }
  kernels::BnnShape shape() const { return shape_of(widths, activation); }
  size_t dimension() const;
  std::span<const double> position(size_t draw) const {
    return std::span(draws.positions).subspan(draw * dimension(), dimension());
  }
  // Returns a constant noise as [target][draw], in the target's units.
  std::vector<double> noise_scales() const;
  // Calls visit(row, draws) from any thread.
  void for_each_row(const Table& features,
                    const std::function<void(size_t, const RowDraws&)>& visit) const;
};

// Returns a table for each chain, with columns named as Stan names them.
std::vector<Table> draw_tables(const NetworkSample& sample);

}  // namespace lockstep::engine::bnn
