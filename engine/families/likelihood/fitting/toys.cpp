#include "engine/families/likelihood/fitting/toys.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::engine::likelihood {

ToyStudy::ToyStudy(Fitter& fitter, const Minimum& fitted, Point truth, int count, uint64_t seed)
    : fitter_(fitter),
      fits_(fitter, fitted, nullptr, {std::move(truth), seed}, count),
      sums_(fitted.fit.point.size()) {
  table_.columns.push_back({"nll"});
  for (const FitParameter& parameter : fitter.description().free()) {
    table_.columns.push_back({"fit_" + parameter.name()});
    table_.columns.push_back({"error_" + parameter.name()});
  }
}

void ToyStudy::run_batch() {
  const std::vector<double> rows = fits_.next_rows();
  for (size_t start = 0; start < rows.size(); start += fits_.row_size()) {
    if (!std::isnan(rows[start])) record(std::span(rows).subspan(start));
  }
}

void ToyStudy::record(std::span<const double> row) {
  constexpr size_t kMaxTableCells = 4000000;
  ++recorded_;
  at_limits_ += static_cast<int>(row[1]);
  if (recorded_ * table_.columns.size() <= kMaxTableCells) {
    for (size_t k = 0; k < table_.columns.size(); ++k) {
      table_.columns[k].numbers.push_back(row[k == 0 ? 0 : k + 1]);
    }
  }
  for (size_t i = 0; i < sums_.size(); ++i) {
    const double offset = row[2 + 2 * i] - fits_.truth()[i];
    const double pull = offset / row[3 + 2 * i];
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
  Json json{{"count", fits_.count()},
            {"failed", fits_.count() - recorded_},
            {"at_limits", at_limits_},
            {"parameters", Json::object()}};
  for (size_t i = 0; i < sums_.size() && recorded_ > 1; ++i) {
    const Sums& sums = sums_[i];
    const double width = spread(sums.pulls, sums.squared_pulls);
    const double coverage = sums.covered / count;
    json["parameters"][fitter_.description().parameters[i].name()] = {
        {"truth", fits_.truth()[i]},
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
