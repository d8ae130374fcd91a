// The draws of a group of chains whose tuning is over, in bounded memory.
#pragma once

#include <array>
#include <functional>

#include "base/archive.hpp"
#include "engine/hmc/diagnostics.hpp"
#include "engine/hmc/segments.hpp"

namespace lockstep::hmc {

// The quantities whose mixing is judged, beside the log density.
struct Probes {
  using Measure = std::function<void(std::span<const double> position, std::span<double> values)>;

  size_t count = 0;
  std::function<Measure()> make_measure;  // each is for one thread
};

// Evenly spaced draws, as many of each chain. Every list is [chain][draw].
struct Draws {
  size_t chains = 0;
  std::vector<double> positions;  // and [dimension]
  std::vector<double> probes;     // and [probe]
  std::vector<Transition> transitions;

  size_t size() const { return transitions.size(); }
};

// Of all draws, kept or not.
struct Mixing {
  int64_t draws = 0;
  int64_t gradients = 0;
  int64_t divergences = 0;
  double acceptance = 0;  // the mean chance
  double jumps = 0;       // the sum of the expected squared distances
  int stuck_chains = 0;   // those that took fewer than 1 in 20 proposals
  Diagnostics log_density{};
  std::vector<Diagnostics> probes;

  // The worst of the log density's and the probes'.
  double r_hat() const;
  double ess_bulk() const;
  double ess_tail() const;
};

struct SamplingPlan {
  int discarded;  // first transitions
  int draws;
  int keep;
};

class Sampling final : public Stage {
 public:
  static constexpr int kPhases = 50;

  // Means over the chains, in one of up to kPhases equal shares of the draws.
  struct Phase {
    double log_density, acceptance;
  };

  Sampling(Chains chains, const SamplingPlan& plan, Probes probes);
  static size_t bytes(int chains, int dimension, const SamplingPlan& plan, size_t probes);

  Chains& chains() override { return chains_; }
  const Chains& chains() const { return chains_; }
  int transitions_left() const override { return goal_ - drawn(); }
  bool adapts() const override { return false; }
  void absorb(std::span<const Leg> legs) override;

  // Negative among those that are discarded.
  int drawn() const { return static_cast<int>(chains_.transitions - first_draw_); }
  // The draws that diagnostics need, and that leave one kept.
  int fewest_to_judge() const;
  void pause_at(int draws) { goal_ = std::min(draws, plan_.draws); }

  // These are of the draws so far.
  Mixing mixing() const;
  Draws kept() const;
  std::vector<Phase> phases() const;

  void pass_through(Archive& archive);

 private:
  struct Totals {
    int64_t gradients, divergences, moves;
    double acceptance, jumps;
    std::array<Phase, kPhases> phases;
  };

  // Every draw is traced for diagnostics until that would take too much memory.
  struct Sizes {
    int thinning, traced, kept;  // of each chain

    static Sizes of(int chains, int dimension, const SamplingPlan& plan, size_t probes);
  };

  void record(size_t chain, int draw, const Transition& transition,
              std::span<const double> position, const Probes::Measure& measure);
  // Of `count` equal shares of all draws, how many end within the first `draws`.
  int64_t shares_in(int64_t draws, int count) const { return draws * count / plan_.draws; }
  int phase_count() const { return std::min(kPhases, plan_.draws); }

  Chains chains_;
  SamplingPlan plan_;
  Probes probes_;
  Sizes sizes_;
  uint32_t first_draw_;
  int goal_;
  std::vector<Totals> totals_;  // of each chain
  std::vector<double> trace_;   // [chain][traced][probe, and then the log density]
  Draws kept_;
};

}  // namespace lockstep::hmc
