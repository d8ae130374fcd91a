// Brings a group of chains to the posterior, and tunes them on the way.
//
// Each chain has its own step size and mass matrix, since the chains of a network settle in modes
// that differ. They share the number of steps.
#pragma once

#include "base/archive.hpp"
#include "engine/hmc/adaptation.hpp"
#include "engine/hmc/segments.hpp"
#include "engine/hmc/settings.hpp"

namespace lockstep::hmc {

// All that a warm-up depends on. A step size is not part of it, nor are the steps that go with one,
// so the trials that try them can share a warm-up.
struct WarmupPlan {
  int transitions;
  double target_acceptance;
  int most_steps;
  bool tunes_steps;  // or else takes the most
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

  // Once it is over: the chains, with what the settings leave open as it was tuned.
  Chains ready_for(const Settings& settings) const;
  void pass_through(Archive& archive);

 private:
  struct Coordinate {
    double scale = 1;
    double centre = 0;          // a running mean
    Spread position, gradient;  // in this window
  };

  std::span<Coordinate> coordinates_of(int chain);
  double length_slope(int chain, const Leg& leg);
  void watch(int chain, const Leg& leg, int done);
  void close_window(int chain, int count);
  int window_end_after(int start) const;
  void set_next();

  WarmupPlan plan_;
  Chains chains_;  // whose scales hold each chain's step size too
  std::vector<Coordinate> coordinates_;
  std::vector<DualAveraging> step_sizes_;
  LengthClimb steps_;
  int window_start_ = 0;
};

}  // namespace lockstep::hmc
