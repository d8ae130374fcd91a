#include "engine/families/likelihood/fitting/profiles.hpp"

namespace lockstep::engine::likelihood {
namespace {

constexpr int kMaxSearchRounds = 30;
// From this near, in sigmas, one Newton step ends the search.
constexpr double kCloseToCrossing = 2e-3;
constexpr double kClosedBracket = 0.99;
constexpr double kNearParabola = 0.01;
constexpr int kContinuationSteps = 8;
constexpr double kShortFirstMove = 1e-2;  // The first move is this fraction of the Newton step.
constexpr double kSameSigmas = 1e-4;

}  // namespace

// The search uses Newton's method on sqrt(2 delta NLL), which is about linear. The profile's
// derivative is the fixed parameter's gradient. Distances count outwards from the estimate.
struct Profiler::CrossingSearch {
  size_t parameter;
  double side;
  double to_limit;  // The limit is this far away.
  double distance;
  Crossing* crossing;
  Point inner;      // This is the fit at `near`.
  double near = 0;  // `near` and `far` bracket the crossing.
  double far = HUGE_VAL;
  bool is_over = false;
};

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
  return {minimum_.experiment,
          std::move(start),
          curvature.metric_without({&parameter, 1}),
          {{parameter, {value, value}}},
          true};
}

std::vector<Fit> Profiler::fit_all(std::span<const FitTask> tasks) {
  std::vector<Fit> fits = fitter_.minimise_with_retry(tasks);
  for (const Fit& fit : fits) {
    if (fit.has_value()) {
      largest_improvement_ = std::max(largest_improvement_, minimum_.fit.nll() - fit.nll());
    }
  }
  return fits;
}

// A fit that starts where the curvature points may land in another valley, or stop too soon. Either
// way it lies above the profile, and would end an interval early. So one that is not where a
// parabola would have it is approached again in short steps, from a fit nearer to the minimum.
void Profiler::improve(std::span<Continuation> continuations) {
  std::vector<Continuation*> doubtful;
  for (Continuation& one : continuations) {
    const double offset = std::abs(one.fit->point[one.fixed] - minimum_.fit.point[one.fixed]);
    const double parabolic = offset / errors_.error(one.fixed);
    if (!(std::abs(sigmas_of(one.fixed, *one.fit) - parabolic) < kNearParabola * parabolic)) {
      doubtful.push_back(&one);
    }
  }
  std::vector<Fit> fits;
  for (int left = kContinuationSteps; left > 0; --left) {
    std::vector<FitTask> tasks;
    for (Continuation* one : doubtful) {
      double& value = one->from[one->fixed];
      value = std::lerp(value, one->fit->point[one->fixed], 1.0 / left);
      tasks.push_back({minimum_.experiment,
                       one->from,
                       minimum_.curvature.metric_without({&one->fixed, 1}, kShortFirstMove),
                       {{one->fixed, {value, value}}}});
    }
    fits = fit_all(tasks);
    for (size_t i = 0; i < fits.size(); ++i) {
      if (fits[i].has_value()) doubtful[i]->from = fits[i].point;
    }
  }
  for (size_t i = 0; i < fits.size(); ++i) {
    const auto& [fit, fixed, from] = *doubtful[i];
    if (sigmas_of(fixed, fits[i]) < sigmas_of(fixed, *fit) - kSameSigmas) *fit = std::move(fits[i]);
  }
}

// Returns how many standard deviations the fit lies from the minimum.
double Profiler::sigmas_of(size_t parameter, const Fit& fit) const {
  const double delta_nll = fit.has_value() ? fit.nll() - minimum_.fit.nll() : HUGE_VAL;
  return std::sqrt(2 * std::max(delta_nll, 0.0) / unit_of(parameter));
}

void Profiler::update_search(CrossingSearch& search, const Fit& fit) const {
  const size_t k = search.parameter;
  const double unit = unit_of(k) * reach_ * reach_;
  const double sigmas = sigmas_of(k, fit) / reach_;
  const double next =
      search.distance + (1 - sigmas) * unit * sigmas / (search.side * fit.gradient[k]);
  if (sigmas < 1 && search.distance == search.to_limit) {
    *search.crossing = {search.side * search.to_limit, true};
    search.is_over = true;
    return;
  }
  (sigmas < 1 ? search.near : search.far) = search.distance;
  if (sigmas < 1) search.inner = fit.point;
  // The profile cannot jump, so the fit out there had missed it.
  if (next > search.far && search.near > kClosedBracket * search.far) search.far = HUGE_VAL;
  const bool is_bracketed = next >= search.near && next <= search.far && sigmas > 0;
  if (std::abs(sigmas - 1) < kCloseToCrossing) {
    const double distance = std::min(is_bracketed ? next : search.distance, search.to_limit);
    if (fit.has_converged()) search.crossing->offset = search.side * distance;
    search.is_over = true;
    return;
  }
  search.distance = std::min(
      {is_bracketed ? next : (search.near + search.far) / 2, 4 * search.distance, search.to_limit});
}

std::vector<Interval> Profiler::intervals(std::span<const size_t> parameters) {
  std::vector<Interval> found(parameters.size());
  std::vector<CrossingSearch> searches;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const size_t k = parameters[i];
    const double error = reach_ * first_guess(k);
    if (!(error > 0)) continue;
    const FitParameter& parameter = fitter_.description().parameters[k];
    const double below = minimum_.fit.point[k] - parameter.low;
    const double above = parameter.high - minimum_.fit.point[k];
    searches.push_back({k, -1, below, std::min(error, below), &found[i].lower, minimum_.fit.point});
    searches.push_back({k, 1, above, std::min(error, above), &found[i].upper, minimum_.fit.point});
  }
  for (int round = 0; round < kMaxSearchRounds && !searches.empty(); ++round) {
    std::vector<FitTask> tasks;
    for (const CrossingSearch& search : searches) {
      const size_t k = search.parameter;
      tasks.push_back(task_at(k, minimum_.fit.point[k] + search.side * search.distance));
    }
    std::vector<Fit> fits = fit_all(tasks);
    std::vector<Continuation> outer;
    for (size_t i = 0; i < searches.size(); ++i) {
      if (sigmas_of(searches[i].parameter, fits[i]) < reach_ * (1 - kCloseToCrossing)) continue;
      outer.push_back({&fits[i], searches[i].parameter, searches[i].inner});
    }
    improve(outer);
    for (size_t i = 0; i < searches.size(); ++i) update_search(searches[i], fits[i]);
    std::erase_if(searches, [](const CrossingSearch& search) { return search.is_over; });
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
      Continuation continuation{&fits[i], parameter, inner};
      improve({&continuation, 1});
      if (fits[i].has_value()) inner = fits[i].point;
    }
  }
  for (const Fit& fit : fits) {
    scan.delta_nlls.push_back(
        fit.has_converged() ? (fit.nll() - minimum_.fit.nll()) / unit_of(parameter) : NAN);
  }
  return scan;
}

}  // namespace lockstep::engine::likelihood
