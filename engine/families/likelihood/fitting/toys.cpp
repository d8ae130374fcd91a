#include "engine/families/likelihood/fitting/toys.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::engine::likelihood {

ToyStudy::ToyStudy(Fitter& fitter, const Minimum& fitted, Point truth, int count, uint64_t seed)
    : fitter_(fitter),
      generator_(fitter, fitted, std::move(truth), count, seed),
      metric_(fitted.curvature.metric()),
      sums_(fitted.fit.point.size()) {
  table_.columns.push_back({"nll"});
  for (const FitParameter& parameter : fitter.description().free()) {
    table_.columns.push_back({"fit_" + parameter.name()});
    table_.columns.push_back({"error_" + parameter.name()});
  }
}

void ToyStudy::run_batch() {
  const std::vector<Experiment> experiments = generator_.next_batch();
  std::vector<FitTask> tasks;
  tasks.reserve(experiments.size());
  for (const Experiment& experiment : experiments) {
    tasks.push_back({&experiment, generator_.truth(), metric_});
  }
  std::vector<Fit> fits = fitter_.minimise(tasks);
  std::vector<Minimum> minima;
  for (size_t i = 0; i < fits.size(); ++i) {
    if (fits[i].has_converged()) minima.push_back({&experiments[i], std::move(fits[i])});
  }
  run_hesse(fitter_, minima);
  for (const Minimum& minimum : minima) record(minimum);
}

void ToyStudy::record(const Minimum& minimum) {
  if (!minimum.fit.has_converged() || !minimum.curvature.is_positive()) return;
  ++recorded_;
  at_limits_ += std::ranges::count(minimum.curvature.is_at_limit, true) > 0 ? 1 : 0;
  const bool is_resampled = ResampledEvents::are_needed(fitter_);
  const Curvature errors =
      is_resampled ? corrected_for_weights(fitter_, minimum) : minimum.curvature;
  const double unit = is_resampled ? 1 : minimum.experiment->unit;
  constexpr size_t kMaxTableCells = 4000000;
  const bool is_listed = recorded_ * table_.columns.size() <= kMaxTableCells;
  if (is_listed) table_.columns.front().numbers.push_back(minimum.fit.nll());
  for (size_t i = 0; i < sums_.size(); ++i) {
    if (is_listed) {
      table_.columns[1 + 2 * i].numbers.push_back(minimum.fit.point[i]);
      table_.columns[2 + 2 * i].numbers.push_back(errors.error(i) * std::sqrt(unit));
    }
    const double offset = minimum.fit.point[i] - generator_.truth()[i];
    const double pull = offset / (errors.error(i) * std::sqrt(unit));
    Sums& sums = sums_[i];
    sums.offsets += offset;
    sums.squared_offsets += offset * offset;
    sums.pulls += pull;
    sums.squared_pulls += pull * pull;
    sums.counts.add(pull);
    sums.covered += std::abs(pull) <= 1 ? 1 : 0;
  }
}

Json ToyStudy::summary() const {
  const double count = recorded_;
  const auto spread = [&](double sum, double squares) {
    return std::sqrt(std::max(squares - sum * sum / count, 0.0) / (count - 1));
  };
  Json json{{"count", generator_.count()},
            {"failed", generator_.count() - recorded_},
            {"at_limits", at_limits_},
            {"parameters", Json::object()}};
  for (size_t i = 0; i < sums_.size() && recorded_ > 1; ++i) {
    const Sums& sums = sums_[i];
    const double width = spread(sums.pulls, sums.squared_pulls);
    const double coverage = sums.covered / count;
    json["parameters"][fitter_.description().parameters[i].name()] = {
        {"truth", generator_.truth()[i]},
        {"bias", sums.offsets / count},
        {"bias_error", spread(sums.offsets, sums.squared_offsets) / std::sqrt(count)},
        {"pull_mean", sums.pulls / count},
        {"pull_mean_error", width / std::sqrt(count)},
        {"pull_width", width},
        {"pull_width_error", width / std::sqrt(2 * (count - 1))},
        {"pull_counts", sums.counts.outline("").y},
        {"coverage", coverage},
        {"coverage_error", std::sqrt(coverage * (1 - coverage) / count)}};
  }
  return json;
}

}  // namespace lockstep::engine::likelihood
