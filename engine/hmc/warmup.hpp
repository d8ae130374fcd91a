// A Warmup brings a group of chains to the posterior, and tunes them on the way.
//
// Each chain has its own step size and mass matrix, since the chains of a network settle in modes
// that differ. They share the number of steps.
#pragma once

#include <cmath>

#include "base/archive.hpp"
#include "engine/hmc/segments.hpp"
#include "engine/hmc/settings.hpp"

namespace lockstep::hmc {

// Dual averaging finds the step size that gives a chosen acceptance (Hoffman and Gelman, 2014).
class DualAveraging {
 public:
  DualAveraging() = default;
  // The lower `gamma` is, the further and the more noisily the step moves from its first guess.
  DualAveraging(double guess, double stiffness)
      : anchor_(std::log(guess)), stiffness_(stiffness), latest_(anchor_), average_(anchor_) {}

  // The excess is the acceptance minus its target.
  void update(double excess) {
    constexpr double kDelay = 10;
    constexpr double kForgetting = 0.75;
    ++count_;
    mean_excess_ += (excess - mean_excess_) / (count_ + kDelay);
    latest_ = anchor_ + std::sqrt(count_) / stiffness_ * mean_excess_;
    average_ += (latest_ - average_) * std::pow(count_, -kForgetting);
  }

  double to_try() const { return std::exp(latest_); }
  double best() const { return std::exp(average_); }

 private:
  double anchor_ = 0;
  double stiffness_ = 1;
  double latest_ = 0;
  double average_ = 0;
  double mean_excess_ = 0;
  double count_ = 0;
};

// Welford's algorithm keeps a running mean and sum of squared deviations.
struct Spread {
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
class LengthClimb {
 public:
  explicit LengthClimb(double steps) : latest_(std::log(steps)), average_(latest_) {}

  void update(double slope, double rate, double most_steps) {
    constexpr double kMemory = 0.9;
    constexpr double kAveraging = 0.1;
    if (!std::isfinite(slope * slope) || slope == 0) return;
    weight_ = kMemory * weight_ + 1;
    square_ = std::lerp(square_, slope * slope, 1 / weight_);
    latest_ += rate * slope / std::sqrt(square_);
    latest_ = std::fmin(std::fmax(latest_, 0), std::log(most_steps));
    average_ += kAveraging * (latest_ - average_);
  }

  // Gradients from far outside the posterior would dwarf all later ones.
  void forget_slopes() { weight_ = 0; }

  double to_try() const { return std::exp(latest_); }
  double best() const { return std::exp(average_); }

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
  int most_steps;
  bool tunes_steps;  // If not, it takes max_steps.
  bool tunes_mass;

  static WarmupPlan of(const Settings& settings);
};

class Warmup final : public Stage {
 public:
  // `starts` is [chain][dimension].
  Warmup(const WarmupPlan& plan, kernels::Key key, int dimension, std::vector<double> starts);

  Chains& chains() override { return chains_; }
  int transitions_left() const override {
    return plan_.transitions - static_cast<int>(chains_.transitions);
  }
  bool adapts() const override { return true; }
  void absorb(std::span<const Leg> legs) override;

  // Returns the chains after the warm-up, with tuned values where the settings have none.
  Chains ready_for(const Settings& settings) const;
  void pass_through(Archive& archive);

 private:
  struct Coordinate {
    double scale = 1;
    double centre = 0;          // It is a running mean.
    Spread position, gradient;  // They cover the current window.
  };

  std::span<Coordinate> coordinates_of(int chain);
  double length_slope(int chain, const Leg& leg);
  void watch(int chain, const Leg& leg, int done);
  void close_window(int chain, int count);
  int window_end_after(int start) const;
  void set_next();

  WarmupPlan plan_;
  Chains chains_;  // Its scales include each chain's step size.
  std::vector<Coordinate> coordinates_;
  std::vector<DualAveraging> step_sizes_;
  LengthClimb steps_;
  int window_start_ = 0;
};

}  // namespace lockstep::hmc
