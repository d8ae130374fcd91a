// These tests check significances, limits and the goodness of fit, where their values are known.
#include <gmock/gmock.h>

#include "base/statistics.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/fits.hpp"

namespace lockstep::test {
namespace {

class Hypotheses : public OnEachBackend {
 protected:
  Json result_of(const Json& study, const engine::Events& events) const {
    return final_fit(study, events, *device_)->json().at("result");
  }

  // Signal and background have one shape, so only the number of events tells.
  Json counting(size_t events, double background, Json fit, double weight = 1) const {
    Json study = json_of(R"({
        'observables': {'x': {'min': 0, 'max': 1}}, 'parameters': {'s': {'value': 1, 'min': 0, 'max': 500}},
        'species': [{'yield': 's', 'pdf': {'uniform': {'x': 'x'}}}, {'yield': 'b', 'pdf': {'uniform': {'x': 'x'}}}]})");
    study["parameters"]["b"] = background;
    study["fit"] = std::move(fit);
    return result_of(study,
                     unlabelled({uniform_values(events, 0, 1)}, std::vector(events, weight)));
  }

  static double root_of_deviance(double events, double mean) {
    return std::sqrt(2 * (events * std::log(events / mean) - events + mean));
  }

  static double poisson_cdf(int events, double mean) {
    double sum = 0;
    for (int n = 0; n <= events; ++n) {
      sum += std::exp(n * std::log(mean) - mean - std::lgamma(n + 1));
    }
    return sum;
  }
};

INSTANTIATE_TEST_SUITE_P(, Hypotheses,
                         testing::Values(fastest_backends().front(), fastest_backends().back()),
                         testing::PrintToStringParamName());

TEST_P(Hypotheses, ACountHasTheAsymptoticSignificanceAndLimits) {
  const Json result =
      counting(60, 50, {{"significance", "s"}, {"limit", "s"}, {"interval_level", 0.8}});
  EXPECT_NEAR(result["significance"]["z"], root_of_deviance(60, 50), 1e-6);
  EXPECT_EQ(result["significance"]["is_local"], false);
  EXPECT_NEAR(root_of_deviance(60, 60 + result["estimates"]["s"]["upper"].get<double>()), 1.28155,
              1e-3);
  const Json& limit = result["limit"];
  const double observed = root_of_deviance(60, 50 + limit["observed"].get<double>());
  EXPECT_NEAR(normal_cdf(-observed) /
                  normal_cdf(root_of_deviance(50, 50 + limit["observed"].get<double>()) - observed),
              0.05, 1e-4);
  for (const auto& [value, sigmas] : {std::pair{limit["expected"], 1.95996},
                                      {limit["band_1_sigma"][0], 1.41199},
                                      {limit["band_2_sigma"][1], 3.65598}}) {
    EXPECT_NEAR(root_of_deviance(50, 50 + value.get<double>()), sigmas, 1e-3);
  }
}

TEST_P(Hypotheses, ADeficitIsNoDiscoveryAndExcludesNoSmallSignal) {
  const Json result =
      counting(30, 50, {{"significance", "s"}, {"limit", "s"}, {"limit_level", 0.9}});
  EXPECT_EQ(result["significance"]["p_value"], 0.5);
  const double s = result["limit"]["observed"];
  const double statistic = 2 * (s - 30 * std::log1p(s / 50));
  const double root = root_of_deviance(50, 50 + s);
  EXPECT_NEAR(
      normal_cdf(-statistic / root / 2 - root / 2) / normal_cdf(root / 2 - statistic / root / 2),
      0.1, 1e-4);
}

TEST_P(Hypotheses, ACommonWeightScalesTheLimitAndNotTheSignificance) {
  const Json fit{{"significance", "s"}, {"limit", "s"}};
  const Json plain = counting(60, 50, fit);
  const Json weighted = counting(60, 150, fit, 3);
  EXPECT_NEAR(weighted["significance"]["z"], plain["significance"]["z"], 1e-5);
  EXPECT_NEAR(weighted["limit"]["observed"], 3 * plain["limit"]["observed"].get<double>(), 0.02);
}

TEST_P(Hypotheses, WithoutABackgroundThereIsNoTest) {
  const Json result = counting(60, 0, {{"limit", "s"}});
  EXPECT_FALSE(result.contains("limit"));
  EXPECT_THAT(result["warnings"].get<Names>(),
              testing::Contains(testing::HasSubstr("s has no limit")));
}

// The tolerances are four errors.
TEST_P(Hypotheses, ToysOfFewEventsGivePoissonsValues) {
  const Json test = counting(6, 3, {{"significance", "s"}, {"test_toys", 4000}})["significance"];
  EXPECT_NEAR(test["p_value"], 1 - poisson_cdf(5, 3), 0.018);
  const Json limit = counting(3, 3, {{"limit", "s"}, {"test_toys", 4000}})["limit"];
  EXPECT_EQ(limit["failed"], 0);
  EXPECT_NEAR(poisson_cdf(3, 3 + limit["observed"].get<double>()) / poisson_cdf(3, 3), 0.05, 0.017);
  EXPECT_NEAR(limit["expected"], limit["observed"], 1e-9);
}

// With so many events, the limit is 1.96 errors, and the error is that of a matched filter.
TEST_P(Hypotheses, ANarrowPeaksShapeIsHeldAndResolved) {
  const Json study = json_of(R"({
      'observables': {'x': {'min': 0, 'max': 1}},
      'parameters': {'s': {'value': 0}, 'b': {'value': 1e5}, 'm': {'value': 0.5, 'min': 0.4999, 'max': 0.5001}},
      'species': [{'yield': 's', 'pdf': {'gaussian': {'x': 'x', 'mean': 'm', 'sigma': 0.005}}},
                  {'yield': 'b', 'pdf': {'uniform': {'x': 'x'}}}],
      'fit': {'significance': 's', 'limit': 's', 'intervals': 'none'}})");
  const Json result = result_of(study, unlabelled({uniform_values(100000, 0, 1)}));
  EXPECT_EQ(result["significance"]["held"], Json({"m"}));
  EXPECT_EQ(result["significance"]["is_local"], true);
  EXPECT_NEAR(result["limit"]["expected"].get<double>() /
                  std::sqrt(1e5 / (1 / (0.01 * std::sqrt(M_PI)) - 1)),
              1.96, 0.04);
}

TEST_P(Hypotheses, TheGoodnessOfFitPassesTheRightShapeAlone) {
  const Json study = json_of(R"({
      'observables': {'x': {'min': -9, 'max': 9}}, 'parameters': {'m': {'value': 0}, 's': {'value': 1}},
      'pdf': {'gaussian': {'x': 'x', 'mean': 'm', 'sigma': 's'}}, 'fit': {'intervals': 'none'}})");
  constexpr int kSamples = 20;
  for (const double lightest : {0.999, 0.0}) {
    double mean = 0;
    for (int i = 0; i < kSamples; ++i) {
      const Json test =
          result_of(study, unlabelled({normal_values(2000, 0, 1, i)},
                                      uniform_values(2000, lightest, 1, i)))["goodness_of_fit"][0];
      mean += test["chi2"].get<double>() / (test["bins"].get<double>() - 2) / kSamples;
    }
    EXPECT_NEAR(mean, 1, 0.2) << lightest;  // That is four errors.
  }
  std::vector<double> values = normal_values(2000, 0, 1);
  for (size_t i = 0; i < values.size(); i += 5) values[i] *= 3;
  EXPECT_THAT(result_of(study, unlabelled({values}))["warnings"].get<Names>(),
              testing::Contains(testing::HasSubstr("does not describe x")));
}

}  // namespace
}  // namespace lockstep::test
