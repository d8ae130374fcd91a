// The three things that a warm-up learns, each from a stream of numbers.
#pragma once

#include <cmath>

namespace lockstep::hmc {

// A step size that gives a chosen acceptance (Hoffman and Gelman, 2014).
class DualAveraging {
 public:
  DualAveraging() = default;
  // The lower the `stiffness`, the further and the more noisily it strays from its first guess.
  DualAveraging(double guess, double stiffness)
      : anchor_(std::log(guess)), stiffness_(stiffness), latest_(anchor_), average_(anchor_) {}

  // Takes the acceptance less its target.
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

// Welford's running mean and sum of squared deviations.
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

// Climbs a noisy slope over the logarithm of the number of steps, as Adam does without momentum.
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

  // Slopes from far outside the posterior would dwarf all later ones.
  void forget_slopes() { weight_ = 0; }

  double to_try() const { return std::exp(latest_); }
  double best() const { return std::exp(average_); }

 private:
  double latest_, average_;
  double square_ = 0;
  double weight_ = 0;
};

}  // namespace lockstep::hmc
