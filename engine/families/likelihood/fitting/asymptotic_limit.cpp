#include "engine/families/likelihood/fitting/asymptotic_limit.hpp"

#include "base/statistics.hpp"
#include "engine/families/likelihood/definition/host_density.hpp"

namespace lockstep::engine::likelihood {
namespace {

// `expected` is the statistic of the Asimov data.
ByBand cls_of(double observed, double expected) {
  const double root = std::sqrt(expected);
  ByBand cls{};
  for (size_t i = 0; i < kBands.size(); ++i) {
    cls.at(i) = normal_cdf(kBands.at(i) - root) / normal_cdf(kBands.at(i));
  }
  const double sigmas =
      observed <= expected ? std::sqrt(observed) : (observed + expected) / (2 * root);
  cls.back() = normal_cdf(-sigmas) / normal_cdf(root - sigmas);
  if (std::isnan(cls.back())) cls.back() = expected > 0 ? 0 : 1;
  return cls;
}

// The Asimov data are what the fit of the background alone expects, constraints included.
class AsymptoticCls {
 public:
  explicit AsymptoticCls(const TestStatistic& statistic)
      : statistic_(statistic), columns_(statistic.fitter().device()) {
    const Fitter& fitter = statistic.fitter();
    const Point& truth = statistic.null().point;
    const EventColumns events =
        HostDensity(fitter.description(), truth)
            .expected_events(fitter.description().is_extended() ? 1 : fitter.event_counts().weight);
    asimov_ = {{columns_.upload<double>(events.cells), events.count}, truth, fitter.nll_unit()};
    null_ = statistic.fit({{{&asimov_, 0.0}}}).front();
  }

  std::vector<ByBand> at(std::span<const double> values) const {
    const auto fit_all = [&](const Experiment& experiment, const Point* start) {
      std::vector<TestStatistic::Request> requests;
      requests.reserve(values.size());
      for (const double value : values) requests.push_back({&experiment, value});
      return statistic_.fit(requests, start);
    };
    const std::vector<Fit> observed = fit_all(statistic_.fitter().data(), nullptr);
    const std::vector<Fit> expected = fit_all(asimov_, &null_.point);
    std::vector<ByBand> found;
    found.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      // Exact Asimov data would have no slope at 0.
      const double slope = null_.gradient[statistic_.parameter()];
      const double rise =
          expected[i].has_value() ? expected[i].nll() - null_.nll() - slope * values[i] : HUGE_VAL;
      found.push_back(cls_of(statistic_.for_limit(observed[i], statistic_.best()),
                             2 * std::max(rise, 0.0) / statistic_.unit()));
    }
    return found;
  }

 private:
  const TestStatistic& statistic_;
  kernels::GrowableBuffer columns_;
  Experiment asimov_{};
  Fit null_;
};

}  // namespace

// Each limit's bracket doubles until it holds the crossing, and is then halved.
UpperLimit asymptotic_limit(const TestStatistic& statistic, double level, double guess) {
  constexpr int kMaxRounds = 50;
  constexpr double kPrecision = 1e-4;
  constexpr int kScanPoints = 40;
  constexpr double kScanReach = 1.2;
  const AsymptoticCls cls(statistic);
  UpperLimit found{};
  ByBand below{};
  ByBand above{};
  above.fill(HUGE_VAL);
  found.limits.fill(guess);
  const auto is_found = [&](size_t i) { return below.at(i) > (1 - kPrecision) * above.at(i); };
  for (size_t round = 0, open = below.size(); round < kMaxRounds && open > 0; ++round) {
    open = 0;
    for (size_t i = 0; const ByBand& tried : cls.at(found.limits)) {
      double& value = found.limits.at(i);
      (tried.at(i) < 1 - level ? above : below).at(i) = value;
      value = std::min(2 * value, (below.at(i) + above.at(i)) / 2);
      open += is_found(i++) ? 0 : 1;
    }
  }
  double largest = guess;
  for (size_t i = 0; i < below.size(); ++i) {
    if (!is_found(i)) found.limits.at(i) = NAN;
    largest = std::fmax(largest, found.limits.at(i));
  }
  found.values.reserve(kScanPoints);
  for (int i = 1; i <= kScanPoints; ++i) {
    found.values.push_back(kScanReach * largest * i / kScanPoints);
  }
  found.cls = cls.at(found.values);
  return found;
}

}  // namespace lockstep::engine::likelihood
