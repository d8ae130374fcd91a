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

// Species that share a condition's histogram must have the same share of the events at each value
// of it, or the fit is biased (Punzi, 2003). This is the score test of a trend in that share.
void check_shared_histogram(const Description& description, const ConditionHistogram& histogram,
                            const HostDensity& density, const EventColumns& events, Json& result) {
  constexpr double kMaxPull = 4;
  std::vector<int> rows;
  double weight = 0;
  double mean = 0;
  for (int row = 0; row < events.count; ++row) {
    if (description.channel_of(events.event(row)) != histogram.channel) continue;
    rows.push_back(row);
    weight += events.weight(row);
    mean += events.weight(row) * events.event(row)[histogram.observable];
  }
  for (int t = 0; t < description.formula.term_count && !rows.empty(); ++t) {
    if (description.channel_of_term(t) != histogram.channel) continue;
    Point shares;
    double typical = 0;
    for (const int row : rows) {
      shares.push_back(density.term(t, events.event(row)) / density.at(events.event(row)));
      typical += events.weight(row) * shares.back() / weight;
    }
    double score = 0;
    double variance = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const double term = events.weight(rows[i]) * (shares[i] - typical) *
                          (events.event(rows[i])[histogram.observable] - mean / weight);
      score += term;
      variance += term * term;
    }
    if (std::ranges::max(shares) - std::ranges::min(shares) < 1e-6 ||
        !(std::abs(score) > kMaxPull * std::sqrt(variance))) {
      continue;
    }
    result["warnings"].push_back(fmt::format(
        "The parts of the model differ in their distribution of {}, which biases the fit. Give "
        "each its own PDF of it, in a product.",
        description.observables[histogram.observable].name));
    return;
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
  for (const ConditionHistogram& histogram : fitter.description().histograms) {
    check_shared_histogram(fitter.description(), histogram, density, events, result);
  }
  if (fitter.description().species.size() > 1) {
    add_sweight_matrix(fitter.description(), density, events, result);
  }
}

}  // namespace lockstep::engine::likelihood
