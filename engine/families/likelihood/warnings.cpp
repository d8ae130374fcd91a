#include "engine/families/likelihood/warnings.hpp"

#include "engine/families/likelihood/definition/host_density.hpp"

namespace lockstep::likelihood {
namespace {

constexpr double kFarInSigmas = 5;
constexpr double kFractionRounding = 1e-12;

void warn_of_constraint(const FitParameter& parameter, Names& found) {
  if (!parameter.constraint) return;
  const auto [mean, sigma] = *parameter.constraint;
  const double gap = std::max(parameter.low - mean, mean - parameter.high) / sigma;
  if (parameter.is_fixed) {
    found.push_back(
        fmt::format("{} is fixed, so the NLL leaves out its constraint.", parameter.name()));
  } else if (gap > kFarInSigmas) {
    found.push_back(fmt::format(
        "the constraint of {} has the mean {:.6g}, which is {:.3g} sigma outside the range from "
        "{:.6g} to {:.6g}. Check its units.",
        parameter.name(), mean, gap, parameter.low, parameter.high));
  }
}

void warn_of_errors(const Fitter& fitter, const Minimum& minimum, Names& found) {
  const Curvature& curvature = minimum.curvature;
  Names undetermined;
  for (size_t i = 0; i < minimum.fit.point.size(); ++i) {
    const std::string& name = fitter.description().parameters[i].name();
    if (curvature.is_at_limit[i]) {
      found.push_back(
          fmt::format("{} is at its limit, {:.6g}, so the errors cannot be trusted. Widen its "
                      "range, or fix it.",
                      name, minimum.fit.point[i]));
    } else if (curvature.is_undetermined[i]) {
      undetermined.push_back(name);
    }
  }
  if (!undetermined.empty()) {
    found.push_back(fmt::format(
        "The covariance is not positive definite: the events do not determine {}, which {} no "
        "error. Fix or constrain one, or simplify the model.",
        join(undetermined), undetermined.size() == 1 ? "has" : "have"));
  }
  if (curvature.distance > kNoticeableNll * fitter.nll_unit()) {
    found.push_back(fmt::format(
        "The fit has not settled: by its curvature, the NLL could fall by {:.2g} more. The NLL may "
        "have a kink here, as where the end of a PDF meets an event.",
        curvature.distance));
  }
}

void warn_of_density(const Fitter& fitter, const Point& point, Names& found) {
  const HostDensity density(fitter.description(), point);
  if (const std::string reason = density.density_error(); !reason.empty()) {
    found.push_back(
        fmt::format("The fitted model is no proper density: {}. Narrow its ranges.", reason));
  }
  if (const double rest = density.min_remainder(); rest < -kFractionRounding) {
    found.push_back(fmt::format(
        "The fractions of a sum add up to {:.4g}, which leaves its last PDF a negative fraction.",
        1 - rest));
  }
  const double weight = fitter.event_counts().weight;
  if (fitter.description().is_extended() &&
      std::abs(density.total() - weight) > kFarInSigmas * std::sqrt(fitter.nll_unit() * weight)) {
    found.push_back(fmt::format(
        "The yields add up to {:.6g}, and the events to {:.6g}. Free the yields, or widen their "
        "ranges. For fractions, give one pdf that is a sum.",
        density.total(), weight));
  }
}

}  // namespace

Names input_warnings_of(const Description& description, const Sample& sample) {
  Names found;
  for (const FitParameter& one : description.parameters) warn_of_constraint(one, found);
  const EventCounts event_counts = EventCounts::of(description, sample);
  const auto note = [&](size_t count, const char* what) {
    if (count == 0) return;
    found.push_back(fmt::format("an observable is {} in {} of {}, which the fit leaves out.", what,
                                with_commas(count), counted(sample.size(), "event")));
  };
  note(event_counts.outside, "outside its range");
  note(event_counts.missing, "missing");
  return found;
}

Names fit_warnings(const Fitter& fitter, const Minimum& minimum) {
  Names found;
  warn_of_errors(fitter, minimum, found);
  warn_of_density(fitter, minimum.fit.point, found);
  return found;
}

}  // namespace lockstep::likelihood
