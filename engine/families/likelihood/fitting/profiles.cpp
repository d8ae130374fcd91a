#include "engine/families/likelihood/fitting/profiles.hpp"

namespace lockstep::likelihood {
namespace {

constexpr int kMostRoundsOfHunt = 30;
// From this near, in sigmas, one Newton step ends the search.
constexpr double kCloseToCrossing = 2e-3;
constexpr double kClosedBracket = 0.99;
constexpr double kNearParabola = 0.01;
constexpr int kStepsOfApproach = 8;
constexpr double kShortFirstMove = 1e-2;  // The first move is this fraction of the Newton step.
constexpr double kSameDepth = 1e-4;

// Returns the conditional covariance of the others once one parameter is fixed, times a factor.
std::shared_ptr<const Matrix> given_one(const Curvature& curvature, size_t held,
                                        double factor = 1) {
  if (!curvature.is_positive()) return nullptr;
  const Matrix& all = curvature.covariance;
  auto rest = std::make_shared<Matrix>(all);
  for (size_t i = 0; i < all.size; ++i) {
    for (size_t j = 0; j < all.size; ++j) {
      if (i != held || j != held) (*rest)(i, j) -= all(i, held) * all(held, j) / all(held, held);
    }
  }
  for (double& cell : rest->cells) cell *= factor;
  return rest;
}

}  // namespace

// The search uses Newton's method on sqrt(2 delta NLL), which is about linear. The profile's
// derivative is the fixed parameter's gradient. Distances count from the estimate, towards one
// side.
struct Profiler::Hunt {
  size_t parameter;
  double side;
  double room;  // The limit is this far away.
  double distance;
  Crossing* crossing;
  Point inner;      // This is the fit at `near`.
  double near = 0;  // `near` and `far` bracket the crossing.
  double far = HUGE_VAL;
  bool is_over = false;
};

// Returns twice the rise of the NLL over one standard deviation.
double Profiler::unit_of(size_t parameter) const {
  const double ratio = errors_.error(parameter) / minimum_.curvature.error(parameter);
  return ratio > 0 ? ratio * ratio : fitter_.nll_unit();
}

double Profiler::first_guess(size_t parameter) const {
  const double error = errors_.error(parameter);
  if (error > 0 || !errors_.is_at_limit[parameter]) return error;
  return std::min(unit_of(parameter) / 2 / std::abs(minimum_.fit.gradient[parameter]),
                  fitter_.description().parameters[parameter].scale());
}

FitTask Profiler::task_at(size_t parameter, double value) const {
  const Curvature& curvature = minimum_.curvature;
  Point start = minimum_.fit.point;
  const double offset = value - start[parameter];
  for (size_t i = 0; i < start.size() && !curvature.is_undetermined[parameter]; ++i) {
    start[i] +=
        offset * curvature.covariance(i, parameter) / curvature.covariance(parameter, parameter);
  }
  start[parameter] = value;
  return {minimum_.experiment, std::move(start), given_one(curvature, parameter), parameter, true};
}

std::vector<Fit> Profiler::fit_all(std::span<const FitTask> tasks) {
  std::vector<Fit> fits = fitter_.minimise(tasks);
  for (size_t i = 0; i < fits.size(); ++i) {
    Fit& fit = fits[i];
    if (fit.has_value() && !fit.has_converged()) {  // The metric may suit this point badly.
      const FitTask afresh{tasks[i].experiment, fit.point, nullptr, tasks[i].held, true};
      fit = fitter_.minimise({&afresh, 1}).front();
    }
    if (fit.has_value()) deepest_fall_ = std::max(deepest_fall_, minimum_.fit.nll() - fit.nll());
  }
  return fits;
}

// A fit that starts where the curvature points may land in another valley, or stop too soon. Either
// way it lies above the profile, and would end an interval early. So one that is not where a
// parabola would have it is approached again in short steps, from a fit nearer to the minimum.
void Profiler::improve(std::span<Approach> approaches) {
  std::vector<Approach*> doubtful;
  for (Approach& one : approaches) {
    const double offset = std::abs(one.fit->point[one.held] - minimum_.fit.point[one.held]);
    const double parabolic = offset / errors_.error(one.held);
    if (!(std::abs(depth_of(one.held, *one.fit) - parabolic) < kNearParabola * parabolic))
      doubtful.push_back(&one);
  }
  std::vector<Fit> fits;
  for (int left = kStepsOfApproach; left > 0; --left) {
    std::vector<FitTask> tasks;
    for (Approach* one : doubtful) {
      double& value = one->from[one->held];
      value = std::lerp(value, one->fit->point[one->held], 1.0 / left);
      tasks.push_back({minimum_.experiment, one->from,
                       given_one(minimum_.curvature, one->held, kShortFirstMove), one->held});
    }
    fits = fit_all(tasks);
    for (size_t i = 0; i < fits.size(); ++i) {
      if (fits[i].has_value()) doubtful[i]->from = fits[i].point;
    }
  }
  for (size_t i = 0; i < fits.size(); ++i) {
    const auto& [fit, held, from] = *doubtful[i];
    if (depth_of(held, fits[i]) < depth_of(held, *fit) - kSameDepth) *fit = std::move(fits[i]);
  }
}

// Returns how many standard deviations the fit lies from the minimum.
double Profiler::depth_of(size_t parameter, const Fit& fit) const {
  const double rise = fit.has_value() ? fit.nll() - minimum_.fit.nll() : HUGE_VAL;
  return std::sqrt(2 * std::max(rise, 0.0) / unit_of(parameter));
}

void Profiler::aim(Hunt& hunt, const Fit& fit) const {
  const size_t k = hunt.parameter;
  const double unit = unit_of(k);
  const double depth = depth_of(k, fit);
  const double next = hunt.distance + (1 - depth) * unit * depth / (hunt.side * fit.gradient[k]);
  if (depth < 1 && hunt.distance == hunt.room) {
    *hunt.crossing = {hunt.side * hunt.room, true};
    hunt.is_over = true;
    return;
  }
  (depth < 1 ? hunt.near : hunt.far) = hunt.distance;
  if (depth < 1) hunt.inner = fit.point;
  // The profile cannot jump, so the fit out there had missed it.
  if (next > hunt.far && hunt.near > kClosedBracket * hunt.far) hunt.far = HUGE_VAL;
  const bool is_bracketed = next >= hunt.near && next <= hunt.far && depth > 0;
  if (std::abs(depth - 1) < kCloseToCrossing) {
    const double distance = std::min(is_bracketed ? next : hunt.distance, hunt.room);
    if (fit.has_converged()) hunt.crossing->offset = hunt.side * distance;
    hunt.is_over = true;
    return;
  }
  hunt.distance =
      std::min({is_bracketed ? next : (hunt.near + hunt.far) / 2, 4 * hunt.distance, hunt.room});
}

std::vector<Interval> Profiler::intervals(std::span<const size_t> parameters) {
  std::vector<Interval> found(parameters.size());
  std::vector<Hunt> hunts;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const size_t k = parameters[i];
    const double error = first_guess(k);
    if (!(error > 0)) continue;
    const FitParameter& parameter = fitter_.description().parameters[k];
    const double below = minimum_.fit.point[k] - parameter.low;
    const double above = parameter.high - minimum_.fit.point[k];
    hunts.push_back({k, -1, below, std::min(error, below), &found[i].lower, minimum_.fit.point});
    hunts.push_back({k, 1, above, std::min(error, above), &found[i].upper, minimum_.fit.point});
  }
  for (int round = 0; round < kMostRoundsOfHunt && !hunts.empty(); ++round) {
    std::vector<FitTask> tasks;
    for (const Hunt& hunt : hunts) {
      const size_t k = hunt.parameter;
      tasks.push_back(task_at(k, minimum_.fit.point[k] + hunt.side * hunt.distance));
    }
    std::vector<Fit> fits = fit_all(tasks);
    std::vector<Approach> outer;
    for (size_t i = 0; i < hunts.size(); ++i) {
      if (depth_of(hunts[i].parameter, fits[i]) < 1 - kCloseToCrossing) continue;
      outer.push_back({&fits[i], hunts[i].parameter, hunts[i].inner});
    }
    improve(outer);
    for (size_t i = 0; i < hunts.size(); ++i) aim(hunts[i], fits[i]);
    std::erase_if(hunts, [](const Hunt& hunt) { return hunt.is_over; });
  }
  return found;
}

Scan Profiler::scan(size_t parameter, int points, double width) {
  const FitParameter& scanned = fitter_.description().parameters[parameter];
  const double error = first_guess(parameter);
  const double reach = std::isnan(error) ? scanned.scale() : width * error;
  const double low = std::max(minimum_.fit.point[parameter] - reach, scanned.low);
  const double high = std::min(minimum_.fit.point[parameter] + reach, scanned.high);
  Scan scan;
  std::vector<FitTask> tasks;
  for (int i = 0; i < points; ++i) {
    scan.values.push_back(std::lerp(low, high, static_cast<double>(i) / (points - 1)));
    tasks.push_back(task_at(parameter, scan.values.back()));
    tasks.back().metric = tasks.front().metric;
  }
  std::vector<Fit> fits = fit_all(tasks);
  // Going outwards from the estimate, each point starts from its inner neighbour.
  const size_t middle =
      std::ranges::lower_bound(scan.values, minimum_.fit.point[parameter]) - scan.values.begin();
  for (const std::ptrdiff_t side : {-1, 1}) {
    Point inner = minimum_.fit.point;
    for (size_t i = middle - (side < 0 ? 1 : 0); i < fits.size(); i += side) {
      Approach approach{&fits[i], parameter, inner};
      improve({&approach, 1});
      if (fits[i].has_value()) inner = fits[i].point;
    }
  }
  for (const Fit& fit : fits) {
    scan.rises.push_back(fit.has_converged() ? (fit.nll() - minimum_.fit.nll()) / unit_of(parameter)
                                             : NAN);
  }
  return scan;
}

}  // namespace lockstep::likelihood
