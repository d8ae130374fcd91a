// Sampling runs a group of chains after their warm-up, and keeps their draws in bounded memory.
#pragma once

#include <array>

#include "base/archive.hpp"
#include "engine/hmc/diagnostics.hpp"
#include "engine/hmc/segments.hpp"

namespace lockstep::engine::hmc {

// These draws are evenly spaced, and each chain has as many.
struct Draws {
  size_t chains = 0;
  std::vector<double> positions;        // [chain][draw][dimension]
  std::vector<double> probes;           // [chain][draw][probe]
  std::vector<Transition> transitions;  // [chain][draw]

  size_t size() const { return transitions.size(); }
};

// These statistics cover all draws, kept or not.
struct Mixing {
  int64_t draws = 0;
  int64_t gradients = 0;
  int64_t divergences = 0;
  double acceptance = 0;  // It is the mean acceptance probability.
  double jumps = 0;       // It is the sum of the expected squared jump distances.
  int stuck_chains = 0;   // A stuck chain took fewer than 1 in 20 proposals.
  Diagnostics log_density{};
  std::vector<Diagnostics> probes;

  // These return the worst value among the log density and the probes.
  double r_hat() const;
  double nested_r_hat() const;
  double ess_bulk() const;
  double ess_tail() const;
};

struct SamplingPlan {
  int discarded;  // So many first transitions are not draws.
  int draws;
  int keep;
};

class Sampling final : public ChainPhase {
 public:
  static constexpr int kCurvePoints = 50;

  // A point holds means over the chains, in one of up to kCurvePoints equal parts of the draws.
  struct CurvePoint {
    double log_density, acceptance;
  };

  Sampling(Chains chains, const SamplingPlan& plan, ProbeSet probes);
  static size_t bytes(int chains, int dimension, const SamplingPlan& plan, size_t probes);

  Chains& chains() override { return chains_; }
  const Chains& chains() const { return chains_; }
  int transitions_left() const override { return goal_ - drawn(); }
  bool adapts() const override { return false; }
  void consume(std::span<const ChainSegment> segments) override;

  // The count is negative during the discarded transitions.
  int drawn() const { return static_cast<int>(chains_.transitions - first_draw_); }
  // Returns the draws that diagnostics need, and that leave one kept.
  int min_draws_to_diagnose() const;
  void pause_at(int draws) { goal_ = std::min(draws, plan_.draws); }

  // These cover the draws so far.
  Mixing mixing() const;
  Draws kept() const;
  std::vector<CurvePoint> curve() const;

  void serialise(Archive& archive);

 private:
  struct Totals {
    int64_t gradients, divergences, moves;
    double acceptance, jumps;
    std::array<CurvePoint, kCurvePoints> curve;
  };

  // Every draw is traced for diagnostics until that would take too much memory.
  struct Sizes {
    int thinning, traced, kept;  // They apply to each chain.

    static Sizes of(int chains, int dimension, const SamplingPlan& plan, size_t probes);
  };

  void record(size_t chain, int draw, const Transition& transition,
              std::span<const double> position, const ProbeSet::Measure& measure);
  // Returns how many of `count` equal parts of all draws end within the first `draws`.
  int64_t parts_in(int64_t draws, int count) const { return draws * count / plan_.draws; }
  int curve_points() const { return std::min(kCurvePoints, plan_.draws); }

  Chains chains_;
  SamplingPlan plan_;
  ProbeSet probes_;
  Sizes sizes_;
  uint32_t first_draw_;
  int goal_;
  std::vector<Totals> totals_;  // [chain]
  std::vector<double> trace_;   // [chain][traced][probe, and then the log density]
  Draws kept_;
};

}  // namespace lockstep::engine::hmc
