#include "engine/families/likelihood/fitting/minima.hpp"

namespace lockstep::likelihood {

std::string estimate_metric(std::string_view parameter) { return "fit_" + std::string(parameter); }

Metrics fit_metrics(const Description& description, const Fit& fit) {
  Metrics metrics{{"nll", fit.nll()},
                  {"edm", fit.progress.distance},
                  {"iterations", static_cast<double>(fit.progress.iterations)},
                  {"evaluations", static_cast<double>(fit.progress.evaluations)}};
  for (size_t i = 0; i < fit.point.size(); ++i) {
    metrics.push_back({estimate_metric(description.parameters[i].name()), fit.point[i]});
  }
  return metrics;
}

std::vector<Basin> distinct_minima(const Fitter& fitter, std::span<const Metrics> trials,
                                   const Curvature& errors) {
  const double same_nll = kNoticeableNll * fitter.nll_unit();
  std::vector<Basin> ends;
  for (const Metrics& metrics : trials) {
    Basin& end = ends.emplace_back(Basin{value_of(metrics, "nll"), {}, 1});
    for (const FitParameter& parameter : fitter.description().free()) {
      end.point.push_back(value_of(metrics, estimate_metric(parameter.name())));
    }
  }
  std::ranges::stable_sort(ends, {}, &Basin::nll);
  std::vector<Basin> basins;
  for (const Basin& end : ends) {
    const auto holds = [&](const Basin& basin) {
      if (end.nll - basin.nll > same_nll) return false;
      for (size_t i = 0; i < end.point.size() && end.nll - ends[0].nll <= same_nll; ++i) {
        if (std::abs(end.point[i] - basin.point[i]) > errors.error(i)) return false;
      }
      return true;
    };
    const auto found = std::ranges::find_if(basins, holds);
    if (found == basins.end()) {
      basins.push_back(end);
    } else {
      ++found->trials;
    }
  }
  return basins;
}

}  // namespace lockstep::likelihood
