// This header makes a formula's likelihood of some events a target for the minimiser and HMC.
//
// Invariants: events are cut into parts by their number alone, and the parts' sums are added in
//             order. So it changes no result which thread or block takes a part.
#pragma once

#include "kernels/common/likelihood/pass.hpp"
#include "lockstep/kernels/common/minimiser.hpp"

namespace lockstep::kernels {

struct LikelihoodEvents {
  static constexpr int kPadding = 512;      // Every back end's batch size divides this.
  static constexpr int kUsualPart = 2048;   // Shorter parts cost more to add up.
  static constexpr int kPartsToFill = 256;  // This many parts fill a GPU.
  static constexpr int kMaxParts = 1024;

  // This is [observable, and then the weights][stride]. The padding is in range, with weight 0.
  double* columns;
  int count;

  LOCKSTEP_PORTABLE int stride() const { return round_up(greater(count, 1), kPadding); }
  LOCKSTEP_PORTABLE int part_size() const {
    const int filling = round_up(divide_up(stride(), kPartsToFill), kPadding);
    return lesser(filling, round_up(divide_up(stride(), kMaxParts), kUsualPart));
  }
  LOCKSTEP_PORTABLE int parts() const { return divide_up(stride(), part_size()); }
  LOCKSTEP_PORTABLE int end_of(int part) const { return lesser((part + 1) * part_size(), count); }
};

// The pointers point into the device's memory.
struct LikelihoodProblem {
  LikelihoodEvents events;
  const double* centres;  // Each free value's Gaussian constraint has its centre here.
  double penalty_scale;   // LikelihoodPass explains this.
  // These multiply the log likelihood of the events and that of the constraints.
  double weight_unit, constraint_unit;
};

struct LikelihoodJob {
  LikelihoodProblem problem;
  LbfgsJob<double> lbfgs;
};

// Adds the rows of [part][sum] into the first one, and ends with a barrier.
template <class Team>
LOCKSTEP_PORTABLE void add_parts(Team& team, int parts, int width, double* sums) {
  team.for_each(width, [&](int s) {
    double sum = 0;
    double error = 0;
    for (int part = 0; part < parts; ++part) add_compensated(sum, error, sums[part * width + s]);
    sums[s] = sum + error;
  });
  team.sync();
}

// Returns the log likelihood, writes its gradient, and ends with a barrier. With a penalty scale it
// does so for minus the penalty, which is 0 and flat where nothing is negative.
template <class Team>
LOCKSTEP_PORTABLE double finish_likelihood(Team& team, const Formula& formula,
                                           const LikelihoodProblem& problem, const Density& density,
                                           const double* sums, double* out) {
  const bool is_valid = density.is_normalised && sums[Formula::kBadEvents] == 0;
  const bool is_penalty = problem.penalty_scale > 0;
  double penalty = 0;
  team.for_each(formula.free, [&](int i) {
    const Tangents tangents(formula, density, i);
    double derivative = derivative_from_sums(formula, density, sums, tangents);
    if (is_penalty) {
      out[i] = derivative;
      return;
    }
    for (int k = 0; k < formula.yields.count; ++k) {
      derivative -= tangents.of(formula.value_of[formula.yields.first + k]);
    }
    const double offset = density.values[i] - problem.centres[i];
    const double pull = problem.constraint_unit * formula.precisions[i] * offset;
    penalty += pull * offset / 2;
    out[i] = problem.weight_unit * derivative - pull;
  });
  const double logarithms = sums[Formula::kLogSum];
  const double value = problem.weight_unit * (logarithms - density.sum_of(formula, formula.yields));
  penalty = team.sum(penalty);
  if (is_penalty) return is_valid ? 0 : logarithms - 1;
  return is_valid ? value - penalty : -HUGE_VAL;
}

// sum_events(team, density) returns the sums over all events.
template <class SumEvents>
struct LikelihoodTarget {
  using Real = double;

  const Formula& formula;
  const LikelihoodProblem& problem;
  Density& density;
  double* tables;
  SumEvents sum_events;
  double found = 0;

  template <class Team>
  LOCKSTEP_PORTABLE void gradient(Team& team, const double* x, double* out) {
    set_density(team, formula, x, density, tables);
    found = finish_likelihood(team, formula, problem, density, sum_events(team, density), out);
  }

  // The sampler and the minimiser ask for it where they took the last gradient.
  template <class Team>
  LOCKSTEP_PORTABLE double log_density(Team& /*team*/, const double* /*x*/) const {
    return found;
  }
};

}  // namespace lockstep::kernels
