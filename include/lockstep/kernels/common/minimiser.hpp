// This minimiser maximises a log density within bounds, for any team and target (hmc/sampler.hpp).
//
// It is L-BFGS (Nocedal, 1980) with a diagonal initial matrix that learns each coordinate's scale
// (Gilbert and Lemaréchal, 1989), and with an active set for the bounds (Bertsekas, 1982). The line
// search backtracks until the Armijo condition holds, so it never accepts a non-finite density.
//
// All state is in the job's memory, and a step takes one evaluation. So a back end may also
// evaluate many jobs' points in a launch of its own, between steps.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

constexpr int kMaxLbfgsHistory = 64;

enum class LbfgsStatus : int { kRunning, kConverged, kStalled, kBadStart };

// Every field is zero before the start. Values are those of minus the log density.
struct LbfgsProgress {
  double value;
  double distance;  // This is the estimated distance to the minimum (MINUIT's EDM).
  double step;      // The trial point lies this far along the direction.
  int iterations, evaluations;
  int backtracks;       // The current line search has shortened its step this often.
  int pairs;            // The history has gained this many pairs (s, y) since it was cleared.
  int flat_steps;       // This many steps in a row found no positive curvature.
  int converged_steps;  // This many steps in a row were within the tolerance.
  bool is_bracketed;    // The line search met a smooth rise before it could gain the tolerance.
  LbfgsStatus state;
};

template <class Real>
struct LbfgsJob {
  static constexpr int kResults = 3;
  static constexpr int kWorkArrays = 4;

  int dimension;
  int history;  // in pairs (s, y), up to kMaxLbfgsHistory
  int max_evaluations;
  double tolerance;  // The fit has converged when LbfgsProgress::distance is below this.
  // These may be null. A scale is roughly how far its coordinate has to move, and is 1 by default.
  const Real *low, *high, *scales;
  const Real* metric;  // This guess of the inverse Hessian is [dimension][dimension].
  LbfgsProgress* progress;
  Real* results;  // This is [kResults][dimension]. The caller puts the start in position().
  Real* scratch;  // [scratch_arrays][dimension]

  LOCKSTEP_PORTABLE static int scratch_arrays(int history) { return kWorkArrays + 2 * history; }

  LOCKSTEP_PORTABLE Real* position() const { return results; }
  LOCKSTEP_PORTABLE Real* gradient() const { return row_of(results, 1, dimension); }
  // Returns an approximate diagonal of the inverse Hessian.
  LOCKSTEP_PORTABLE Real* diagonal() const { return row_of(results, 2, dimension); }
  // These return the next point to evaluate, and the array for the log density's gradient there.
  LOCKSTEP_PORTABLE Real* point() const { return scratch; }
  LOCKSTEP_PORTABLE Real* point_gradient() const { return row_of(scratch, 1, dimension); }

  LOCKSTEP_PORTABLE bool needs_evaluation(const LbfgsProgress& now) const {
    return now.state == LbfgsStatus::kRunning && now.evaluations < max_evaluations;
  }
  LOCKSTEP_PORTABLE bool needs_evaluation() const { return needs_evaluation(*progress); }
};

// Every decision follows from team-wide sums, so all members take the same path.
template <class Team, class Real>
class Minimiser {
 public:
  LOCKSTEP_PORTABLE Minimiser(Team& team, const LbfgsJob<Real>& job)
      : team_(team), job_(job), now_(*job.progress) {}

  // These two end with a barrier, and leave the next point in the job.
  LOCKSTEP_PORTABLE void begin() {
    each([&](int i) { job_.point()[i] = job_.position()[i] = clamp(i, job_.position()[i]); });
    team_.sync();
  }

  LOCKSTEP_PORTABLE void step(double log_density) {
    const double value = -log_density;
    const bool is_valid =
        is_finite(value + sum([&](int i) { return 0.0 * job_.point_gradient()[i]; }));
    bool needs_direction = is_valid;
    if (now_.evaluations++ > 0) {
      needs_direction = line_search(is_valid ? value : HUGE_VAL);
    } else if (is_valid) {
      accept(value);
      reset_diagonal();
    } else {
      now_.state = LbfgsStatus::kBadStart;
    }
    if (needs_direction) choose_direction();
    each([&](int i) {
      job_.point()[i] = clamp(i, job_.position()[i] + now_.step * direction()[i]);
    });
    team_.sync();
    if (team_.leads()) *job_.progress = now_;
    team_.sync();
  }

 private:
  static constexpr double kArmijo = 1e-4;    // This is the constant c1 of the Armijo condition.
  static constexpr double kFirstMove = 0.1;  // in scales
  static constexpr double kMaxMove = 0.5;    // in units of high - low
  // Within this many tolerances of the minimum, rounding may keep any step from gaining.
  static constexpr double kWithinRounding = 1e4;
  static constexpr double kSmoothRise = 100;  // in tolerances; a kink gives about 1
  static constexpr int kMaxBacktracks = 24;
  static constexpr int kConvergedSteps = 3;

  template <class Visit>
  LOCKSTEP_PORTABLE void each(Visit visit) const {
    team_.for_each(job_.dimension, visit);
  }

  template <class Term>
  LOCKSTEP_PORTABLE double sum(Term term) const {
    double total = 0;
    each([&](int i) { total += term(i); });
    return team_.sum(total);
  }

  LOCKSTEP_PORTABLE Real* array(int index) const {
    return row_of(job_.scratch, index, job_.dimension);
  }
  LOCKSTEP_PORTABLE Real* direction() const { return array(2); }
  LOCKSTEP_PORTABLE Real* is_free() const { return array(3); }
  LOCKSTEP_PORTABLE Real* move_of(int pair) const {
    return array(LbfgsJob<Real>::kWorkArrays + pair % job_.history * 2);
  }
  LOCKSTEP_PORTABLE Real* change_of(int pair) const { return move_of(pair) + job_.dimension; }
  LOCKSTEP_PORTABLE double scale(int i) const {
    return job_.scales == nullptr ? 1 : job_.scales[i];
  }
  LOCKSTEP_PORTABLE Real clamp(int i, double x) const {
    const auto value = static_cast<Real>(x);
    return job_.low == nullptr ? value : lesser(greater(value, job_.low[i]), job_.high[i]);
  }

  LOCKSTEP_PORTABLE void accept(double value) {
    now_.value = value;
    each([&](int i) {
      job_.position()[i] = job_.point()[i];
      job_.gradient()[i] = -job_.point_gradient()[i];
    });
  }

  // Returns whether the descent direction points out of the coordinate's bounds.
  LOCKSTEP_PORTABLE bool is_at_bound(int i) const {
    const Real* limits = job_.gradient()[i] > 0 ? job_.low : job_.high;
    return limits != nullptr && job_.position()[i] == limits[i];
  }

  LOCKSTEP_PORTABLE void reset_diagonal() {
    const double gradient_norm = sqrt(
        sum([&](int i) { return is_at_bound(i) ? 0 : square(scale(i) * job_.gradient()[i]); }));
    const double unit = gradient_norm > 0 ? kFirstMove / gradient_norm : 1;
    each([&](int i) {
      job_.diagonal()[i] =
          static_cast<Real>(job_.metric == nullptr ? unit * square(scale(i))
                                                   : row_of(job_.metric, i, job_.dimension)[i]);
    });
  }

  // Accepts the trial point or shortens the step, and returns whether a new direction is due.
  LOCKSTEP_PORTABLE bool line_search(double value) {
    const double predicted = sum([&](int i) {
      return static_cast<double>(job_.gradient()[i]) * (job_.point()[i] - job_.position()[i]);
    });
    const double rise = value - now_.value;
    if (predicted < 0 && rise <= kArmijo * predicted) {
      update_history();
      accept(value);
      ++now_.iterations;
      return true;
    }
    const bool is_near = has_curvature() && now_.distance < kWithinRounding * job_.tolerance;
    now_.is_bracketed |=
        is_finite(rise) && -predicted < job_.tolerance && rise > kSmoothRise * job_.tolerance;
    if (++now_.backtracks < (is_near ? 3 : kMaxBacktracks)) {
      const double vertex = predicted < 0 ? predicted / (2 * (predicted - rise)) : 0.5;
      now_.step *= lesser(greater(vertex, 0.1), 0.5);
      return false;
    }
    if (is_near || now_.pairs == 0) {
      now_.state = is_near || now_.is_bracketed ? LbfgsStatus::kConverged : LbfgsStatus::kStalled;
    }
    now_.pairs = 0;
    now_.flat_steps = 0;
    return now_.state == LbfgsStatus::kRunning;
  }

  LOCKSTEP_PORTABLE bool has_curvature() const { return now_.pairs > 0 || job_.metric != nullptr; }

  // Adds the step to the trial point to the history. It must run before accept().
  LOCKSTEP_PORTABLE void update_history() {
    const auto move = [&](int i) -> double { return job_.point()[i] - job_.position()[i]; };
    const auto change = [&](int i) -> double {
      return is_free()[i] * (-job_.point_gradient()[i] - job_.gradient()[i]);
    };
    Real* diagonal = job_.diagonal();
    const double curvature = sum([&](int i) { return move(i) * change(i); });
    const double changes = sum([&](int i) { return diagonal[i] * square(change(i)); });
    const double moves =
        sum([&](int i) { return is_free()[i] == 0 ? 0 : square(move(i)) / diagonal[i]; });
    if (!(curvature > 1e-8 * sqrt(changes * moves))) {
      now_.flat_steps = now_.backtracks == 0 ? now_.flat_steps + 1 : 0;
      return;
    }
    now_.flat_steps = 0;
    each([&](int i) {
      move_of(now_.pairs)[i] = static_cast<Real>(move(i));
      change_of(now_.pairs)[i] = static_cast<Real>(change(i));
      if (job_.metric != nullptr) return;
      const double along = is_free()[i] * square(move(i)) / (diagonal[i] * moves);
      const double inverse = changes * greater(1 - along, 0.0) / diagonal[i] + square(change(i));
      if (inverse > 0) diagonal[i] = static_cast<Real>(curvature / inverse);
    });
    ++now_.pairs;
  }

  // Sets the direction and the first step along it, or finds that the fit has converged.
  LOCKSTEP_PORTABLE void choose_direction() {
    const Real* gradient = job_.gradient();
    const auto projected_move = [&](int i) {
      return clamp(i, job_.position()[i] - job_.diagonal()[i] * gradient[i]) - job_.position()[i];
    };
    each([&](int i) {
      const Real unclamped = job_.position()[i] - job_.diagonal()[i] * gradient[i];
      const bool is_active =
          job_.low != nullptr && (unclamped <= job_.low[i] || unclamped >= job_.high[i]);
      is_free()[i] = is_active ? 0 : 1;
      direction()[i] = -is_free()[i] * gradient[i];
    });
    apply_inverse_hessian();
    each([&](int i) {
      if (is_free()[i] == 0) direction()[i] = projected_move(i);
    });
    now_.distance = -sum([&](int i) { return 0.5 * gradient[i] * direction()[i]; });
    const bool is_within_tolerance = has_curvature() && now_.distance < job_.tolerance;
    now_.converged_steps = is_within_tolerance ? now_.converged_steps + 1 : 0;
    if (now_.distance == 0 ||
        now_.converged_steps >= (job_.metric == nullptr ? kConvergedSteps : 1)) {
      now_.state = LbfgsStatus::kConverged;
    }
    const double length = sqrt(sum([&](int i) {
      const bool moves = job_.low != nullptr && direction()[i] != 0;
      return moves ? square(direction()[i] / (job_.high[i] - job_.low[i])) : 0;
    }));
    now_.step = ldexp(1.0, 2 * lesser(now_.flat_steps, 20));
    if (now_.step * length > kMaxMove) now_.step = kMaxMove / length;
    now_.backtracks = 0;
    now_.is_bracketed = false;
  }

  // Runs the two-loop recursion on the direction, in the free coordinates.
  LOCKSTEP_PORTABLE void apply_inverse_hessian() {
    Real* q = direction();
    const auto dot = [&](const Real* a, const Real* b) {
      return sum([&](int i) { return static_cast<double>(is_free()[i] * a[i]) * b[i]; });
    };
    const auto add = [&](double factor, const Real* other) {
      each([&](int i) { q[i] += static_cast<Real>(factor) * is_free()[i] * other[i]; });
    };
    const int kept = lesser(lesser(now_.pairs, job_.history), kMaxLbfgsHistory);
    double rho[kMaxLbfgsHistory] = {};
    double alpha[kMaxLbfgsHistory] = {};
    for (int age = 0; age < kept; ++age) {
      const int pair = now_.pairs - 1 - age;
      const double curvature = dot(move_of(pair), change_of(pair));
      rho[age] = curvature > 0 ? 1 / curvature : 0;
      alpha[age] = rho[age] * dot(move_of(pair), q);
      add(-alpha[age], change_of(pair));
    }
    apply_initial_matrix();
    for (int age = kept - 1; age >= 0; --age) {
      const int pair = now_.pairs - 1 - age;
      add(alpha[age] - rho[age] * dot(change_of(pair), q), move_of(pair));
    }
  }

  LOCKSTEP_PORTABLE void apply_initial_matrix() {
    if (job_.metric == nullptr) return each([&](int i) { direction()[i] *= job_.diagonal()[i]; });
    Real* copy = job_.point_gradient();  // That gradient is no longer needed.
    each([&](int i) { copy[i] = direction()[i]; });
    team_.sync();
    each([&](int i) {
      const Real* row = row_of(job_.metric, i, job_.dimension);
      Real total = 0;
      for (int j = 0; j < job_.dimension; ++j) total += row[j] * copy[j];
      direction()[i] = is_free()[i] * total;
    });
  }

  Team& team_;
  const LbfgsJob<Real>& job_;
  LbfgsProgress now_;
};

// Runs a job until it ends, or until should_continue(progress), which all members call, is false.
template <class Team, class Target, class Predicate>
LOCKSTEP_PORTABLE void minimise(Team& team, Target& target,
                                const LbfgsJob<typename Target::Real>& job,
                                Predicate should_continue) {
  Minimiser<Team, typename Target::Real> minimiser(team, job);
  if (job.progress->evaluations == 0) minimiser.begin();
  while (job.needs_evaluation() && should_continue(*job.progress)) {
    target.gradient(team, job.point(), job.point_gradient());
    minimiser.step(target.log_density(team, job.point()));
  }
}

}  // namespace lockstep::kernels
