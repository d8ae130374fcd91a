// A Profiler finds profile-likelihood intervals, like MINUIT's MINOS, and scans the profile.
#pragma once

#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::engine::likelihood {

// At a crossing, the profile NLL has risen by the amount that ends an interval.
struct Crossing {
  double offset = NAN;    // It counts from the estimate, and is NaN if none was found.
  bool is_limit = false;  // It is set if the parameter's limit came first.
};

struct Interval {
  Crossing lower, upper;
};

struct Scan {
  std::vector<double> values;
  std::vector<double>
      delta_nlls;  // They are 0.5 at one standard deviation, and NaN where a fit failed.
};

class Profiler {
 public:
  // `errors` are those of the minimum, corrected for weights. All three must outlive it. An
  // interval reaches so many standard deviations to each side.
  Profiler(Fitter& fitter, const Minimum& minimum, const Curvature& errors, double reach)
      : fitter_(fitter), minimum_(minimum), errors_(errors), reach_(reach) {}

  std::vector<Interval> intervals(std::span<const size_t> parameters);
  // The scan covers `width` errors to each side, within the limits.
  Scan scan(size_t parameter, int points, double width);
  // Guesses the interval's half-width from the error or, at a limit, the gradient. It may be NaN.
  double first_guess(size_t parameter) const;
  // Returns twice the rise of the NLL over one standard deviation.
  double unit_of(size_t parameter) const;
  // Returns how far any fit has fallen below the minimum.
  double largest_improvement() const { return largest_improvement_; }

 private:
  struct CrossingSearch;
  struct Continuation {
    Fit* fit;
    size_t fixed;
    Point from;
  };

  FitTask task_at(size_t parameter, double value) const;
  std::vector<Fit> fit_all(std::span<const FitTask> tasks);
  void improve(std::span<Continuation> continuations);
  double sigmas_of(size_t parameter, const Fit& fit) const;
  void update_search(CrossingSearch& search, const Fit& fit) const;

  Fitter& fitter_;
  const Minimum& minimum_;
  const Curvature& errors_;
  double reach_;
  double largest_improvement_ = 0;
};

}  // namespace lockstep::engine::likelihood
