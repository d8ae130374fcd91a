#include "engine/families/likelihood/fitting/findings.hpp"

#include "engine/families/likelihood/fitting/goodness.hpp"

namespace lockstep::engine::likelihood {
namespace {

Json estimate_json(double value, double error) {
  return {{"value", std::isfinite(value) ? Json(value) : Json()},
          {"error", std::isfinite(error) ? Json(error) : Json()}};
}

std::vector<double> yields_in_gaps(const Description& description, const Point& point) {
  const HostDensity density(description, point);
  const Extent whole{description.formula.low[0], description.formula.high[0]};
  std::vector<double> yields(description.species.size());
  for (int t = 0; t < description.formula.term_count; ++t) {
    yields[description.species_of_term[t]] +=
        density.integral_with_gaps(t) - density.integral_in(t, 0, whole);
  }
  return yields;
}

// The gradients are central differences over a thousandth of an error.
void add_yields_in_gaps(const Description& description, const Point& point, const Curvature& errors,
                        Json& result) {
  std::vector<Point> gradients(description.species.size(), Point(point.size()));
  for (size_t i = 0; i < point.size(); ++i) {
    const double step = 1e-3 * std::fmin(errors.error(i), 1e-2 * description.parameters[i].scale());
    Point moved = point;
    for (const double side : {-1, 1}) {
      moved[i] = point[i] + side * step;
      for (size_t k = 0; const double yield : yields_in_gaps(description, moved)) {
        gradients[k++][i] += side * yield / (2 * step);
      }
    }
  }
  for (size_t k = 0; const double yield : yields_in_gaps(description, point)) {
    result["yields_in_gaps"][description.species[k]] =
        estimate_json(yield, errors.error_along(gradients[k]));
    ++k;
  }
}

void add_goodness(const Fitter& fitter, const HostDensity& density, const EventColumns& events,
                  Json& result) {
  constexpr double kUnlikely = 1e-3;
  const Description& description = fitter.description();
  const std::vector<Goodness> tests =
      goodness_of_fit(description, density, events, fitter.nll_unit(), !fitter.corrects_errors());
  Names poor;
  for (const Goodness& test : tests) {
    std::string name = description.observables[test.observable].name;
    Json& row = result["goodness_of_fit"].emplace_back(Json{{"observable", name},
                                                            {"chi2", test.chi_squared},
                                                            {"bins", test.bins},
                                                            {"p_value", test.p_value}});
    if (!description.channels.empty()) {
      row["channel"] = description.channels[test.channel].name;
      name += " in " + description.channels[test.channel].name;
    }
    if (test.p_value * static_cast<double>(tests.size()) < kUnlikely) {
      poor.push_back(
          fmt::format("{} (chi2 {:.0f} over {} bins)", name, test.chi_squared, test.bins));
    }
  }
  if (poor.empty()) return;
  result["warnings"].push_back(
      fmt::format("The model does not describe {}, so the estimates may be biased. The report's "
                  "pulls show where it fails.",
                  join(poor)));
}

// It is the covariance that the yields would have with all shapes fixed (Pivk and Le Diberder,
// 2005).
void add_sweight_matrix(const Description& description, const HostDensity& density,
                        const EventColumns& events, Json& result) {
  const size_t size = description.species.size();
  Matrix information = Matrix::zero(size);
  for (int row = 0; row < events.count; ++row) {
    const Event event = events.event(row);
    const std::vector<double> shapes = density.species_at(event);
    const double factor = events.weight(row) / kernels::square(density.at(event));
    for (size_t j = 0; j < size; ++j) {
      for (size_t k = 0; k < size; ++k) information(j, k) += factor * shapes[j] * shapes[k];
    }
  }
  const Curvature inverse = Curvature::of(information);
  if (!inverse.is_positive()) return;
  for (size_t j = 0; j < size; ++j) {
    for (size_t k = 0; k < size; ++k) result["sweight_matrix"][j][k] = inverse.covariance(j, k);
  }
}

}  // namespace

void add_derived_estimates(const Description& description, const Point& point,
                           const Curvature& errors, Json& result) {
  const HostDensity density(description, point);
  for (const auto& [name, formula, value] : description.derived) {
    Json& estimate = result["estimates"][name] =
        estimate_json(density.value(value), errors.error_along(density.gradient_of(value)));
    estimate["formula"] = formula.text;
  }
  const auto has_any = [](const kernels::Gaps& gaps) { return gaps.count > 0; };
  if (description.is_extended() && std::ranges::any_of(description.formula.gaps, has_any)) {
    add_yields_in_gaps(description, point, errors, result);
  }
}

void add_checks_on_events(const Fitter& fitter, const Point& point, Json& result) {
  const HostDensity density(fitter.description(), point);
  const EventColumns events = fitter.fetch_columns(fitter.data());
  add_goodness(fitter, density, events, result);
  if (fitter.description().species.size() > 1) {
    add_sweight_matrix(fitter.description(), density, events, result);
  }
}

}  // namespace lockstep::engine::likelihood
