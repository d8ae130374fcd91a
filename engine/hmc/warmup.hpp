// A Warmup brings a group of chains to the posterior, and tunes them on the way.
//
// Each chain has its own step size and mass matrix, since the chains of a network settle in modes
// that differ. They share the number of steps.
#pragma once

#include <cmath>

#include "base/archive.hpp"
#include "engine/hmc/length_trials.hpp"

namespace lockstep::engine::hmc {

// Dual averaging finds the step size that gives a chosen acceptance (Hoffman and Gelman, 2014).
class DualAveraging {
 public:
  DualAveraging() = default;
  // The lower `gamma` is, the further and the more noisily the step moves from its first guess.
  DualAveraging(double guess, double gamma)
      : mu_(std::log(guess)), gamma_(gamma), latest_(mu_), average_(mu_) {}

  // The excess is the acceptance minus its target.
  void update(double excess) {
    constexpr double kT0 = 10;
    constexpr double kKappa = 0.75;
    ++count_;
    mean_excess_ += (excess - mean_excess_) / (count_ + kT0);
    latest_ = mu_ + std::sqrt(count_) / gamma_ * mean_excess_;
    average_ += (latest_ - average_) * std::pow(count_, -kKappa);
  }

  double current() const { return std::exp(latest_); }
  double averaged() const { return std::exp(average_); }

 private:
  double mu_ = 0;
  double gamma_ = 1;
  double latest_ = 0;
  double average_ = 0;
  double mean_excess_ = 0;
  double count_ = 0;
};

// Welford's algorithm keeps a running mean and sum of squared deviations.
struct Welford {
  double mean = 0;
  double squares = 0;

  // `count` includes this value.
  void add(double value, int count) {
    const double before = value - mean;
    mean += before / count;
    squares += before * (value - mean);
  }
};

// This tunes log(leapfrog steps) by noisy gradient ascent on ChEES, as Adam does without momentum.
class CheesAdaptation {
 public:
  explicit CheesAdaptation(double steps) : latest_(std::log(steps)), average_(latest_) {}

  void update(double gradient, double rate, double max_steps) {
    constexpr double kMemory = 0.9;
    constexpr double kAveraging = 0.1;
    if (!std::isfinite(gradient * gradient) || gradient == 0) return;
    weight_ = kMemory * weight_ + 1;
    square_ = std::lerp(square_, gradient * gradient, 1 / weight_);
    latest_ += rate * gradient / std::sqrt(square_);
    latest_ = std::fmin(std::fmax(latest_, 0), std::log(max_steps));
    average_ += kAveraging * (latest_ - average_);
  }

  // Gradients from far outside the posterior would dwarf all later ones.
  void reset_moment() { weight_ = 0; }

  double current() const { return std::exp(latest_); }
  double averaged() const { return std::exp(average_); }

 private:
  double latest_, average_;
  double square_ = 0;
  double weight_ = 0;
};

// A warm-up depends on nothing but this. A given step size is not part of it, nor are the steps
// that go with one, so the trials that try them can share a warm-up.
struct WarmupPlan {
  int transitions;
  double target_acceptance;
  int max_steps;
  bool tunes_steps;  // If not, it takes max_steps.
  bool tunes_mass;

  static WarmupPlan of(const Settings& settings);
};

class Warmup final : public ChainPhase {
 public:
  // `starts` is [chain][dimension].
  Warmup(const WarmupPlan& plan, kernels::Key key, int dimension, std::vector<double> starts);

  // Has the last quarter choose the number of steps by that efficiency. Call it before it begins.
  void tune_steps_for(Efficiency efficiency, ProbeSet probes);

  Chains& chains() override { return chains_; }
  int transitions_left() const override {
    return plan_.transitions - static_cast<int>(chains_.transitions);
  }
  bool adapts() const override { return true; }
  void consume(std::span<const ChainSegment> segments) override;

  // Returns the chains after the warm-up, with tuned values where the settings have none.
  Chains tuned_chains(const Settings& settings) const;
  void serialise(Archive& archive);

 private:
  struct Coordinate {
    double scale = 1;
    double centre = 0;           // It is a running mean.
    Welford position, gradient;  // They cover the current window.
  };

  std::span<Coordinate> coordinates_of(int chain);
  double chees_gradient(int chain, const ChainSegment& segment);
  void update_window(int chain, const ChainSegment& segment, int done);
  void close_window(int chain, int count);
  int window_end_after(int start) const;
  bool is_trying_lengths(int done) const;
  void set_next(int done);

  WarmupPlan plan_;
  Chains chains_;  // Its scales include each chain's step size.
  std::vector<Coordinate> coordinates_;
  std::vector<DualAveraging> step_sizes_;
  CheesAdaptation steps_;
  std::optional<LengthTrials> lengths_;
  int window_start_ = 0;
};

}  // namespace lockstep::engine::hmc
