// The NLL along one parameter with the others fitted again: intervals and scans, as populations.
#pragma once

#include "engine/families/likelihood/fitting/hesse.hpp"

namespace lockstep::likelihood {

// Where the NLL has risen by one standard deviation's worth.
struct Crossing {
  double offset = NAN;    // from the estimate; NaN if none was found
  bool is_limit = false;  // whether the parameter's limit came first
};

struct Interval {
  Crossing lower, upper;
};

struct Scan {
  std::vector<double> values;
  std::vector<double> rises;  // of the NLL, with 0.5 at an interval's end; NaN where a fit failed
};

class Profiler {
 public:
  // `errors` are those of the minimum, corrected for weights. All three must outlive it.
  Profiler(Fitter& fitter, const Minimum& minimum, const Curvature& errors)
      : fitter_(fitter), minimum_(minimum), errors_(errors) {}

  std::vector<Interval> intervals(std::span<const size_t> parameters);
  // Over `width` errors to each side, within the limits.
  Scan scan(size_t parameter, int points, double width);
  // About how far its interval reaches: its error or, at a limit, what the slope suggests. Or NaN.
  double first_guess(size_t parameter) const;
  // How far any fit has fallen below the minimum.
  double deepest_fall() const { return deepest_fall_; }

 private:
  struct Hunt;
  struct Approach {
    Fit* fit;
    size_t held;
    Point from;
  };

  double unit_of(size_t parameter) const;
  FitTask task_at(size_t parameter, double value) const;
  std::vector<Fit> fit_all(std::span<const FitTask> tasks);
  void improve(std::span<Approach> approaches);
  double depth_of(size_t parameter, const Fit& fit) const;
  void aim(Hunt& hunt, const Fit& fit) const;

  Fitter& fitter_;
  const Minimum& minimum_;
  const Curvature& errors_;
  double deepest_fall_ = 0;
};

}  // namespace lockstep::likelihood
