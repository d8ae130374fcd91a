#include "engine/families/likelihood/fitting/test_statistic.hpp"

#include "engine/families/likelihood/definition/host_density.hpp"

namespace lockstep::engine::likelihood {

TestStatistic::TestStatistic(Fitter& fitter, const Minimum& minimum, size_t parameter, double unit)
    : fitter_(fitter), minimum_(minimum), parameter_(parameter), unit_(unit) {
  const std::span<const FitParameter> parameters = fitter.description().free();
  Point start = minimum.fit.point;
  start[parameter] = 0;
  const Fit at_zero =
      fitter.evaluate({{&fitter.data(), start, nullptr, {{parameter, {0, 0}}}}}).front();
  for (size_t i = 0; i < start.size() && at_zero.has_value(); ++i) {
    if (i != parameter && !parameters[i].constraint && at_zero.gradient[i] == 0) held_.push_back(i);
  }
  std::vector<size_t> fixed = held_;
  fixed.push_back(parameter);
  free_metric_ = minimum.curvature.metric_without(held_);
  fixed_metric_ = minimum.curvature.metric_without(fixed);
  std::vector<Fit> fits =
      fit({{{&fitter.data(), std::nullopt}, {&fitter.data(), 0.0}}}, &minimum.fit.point);
  if (!fits[0].has_converged() || !fits[1].has_converged()) {
    refuse("the events cannot be fitted with {} at 0. The model may need a background.",
           parameters[parameter].name());
  }
  for (const Fit& one : fits) {
    const std::string reason = HostDensity(fitter.description(), one.point).density_error();
    if (!reason.empty()) refuse("in its fits {}. Narrow the parameters' ranges.", reason);
  }
  best_ = std::move(fits[0]);
  null_ = std::move(fits[1]);
}

std::vector<Fit> TestStatistic::fit(std::span<const Request> requests, const Point* start) const {
  std::vector<FitTask> tasks;
  tasks.reserve(requests.size());
  for (const auto& [experiment, value] : requests) {
    FitTask& task = tasks.emplace_back(FitTask{experiment, start != nullptr ? *start : null_.point,
                                               value ? fixed_metric_ : free_metric_});
    if (start == nullptr && best_.point[parameter_] > 0) {
      const double fraction = std::min(value.value_or(HUGE_VAL) / best_.point[parameter_], 1.0);
      for (size_t i = 0; i < task.start.size(); ++i) {
        task.start[i] = std::lerp(null_.point[i], best_.point[i], fraction);
      }
    }
    task.start[parameter_] = value.value_or(std::max(task.start[parameter_], 0.0));
    task.limits[parameter_] = {value.value_or(0), value.value_or(HUGE_VAL)};
    for (const size_t i : held_) task.limits[i] = {minimum_.fit.point[i], minimum_.fit.point[i]};
  }
  return fitter_.minimise_with_retry(tasks);
}

double TestStatistic::for_discovery(const Fit& at_zero, const Fit& free) const {
  if (!at_zero.has_value()) return HUGE_VAL;
  return free.point[parameter_] > 0 ? 2 * std::max(at_zero.nll() - free.nll(), 0.0) / unit_ : 0;
}

double TestStatistic::for_limit(const Fit& fixed, const Fit& free) const {
  if (!fixed.has_value()) return HUGE_VAL;
  return free.point[parameter_] < fixed.point[parameter_]
             ? 2 * std::max(fixed.nll() - free.nll(), 0.0) / unit_
             : 0;
}

}  // namespace lockstep::engine::likelihood
