// These tests make fits whose answers are known in closed form.
#include <gmock/gmock.h>

#include <numeric>

#include "engine/families/likelihood/fitting/analysis.hpp"
#include "lockstep/engine/devices.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/fits.hpp"

namespace lockstep::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

Json counting_study() {
  return json_of(R"({'observables': {'x': {'min': 0, 'max': 1}}, 'parameters': {'n': {'value': 30}},
                     'species': [{'yield': 'n', 'pdf': {'uniform': {'x': 'x'}}}]})");
}

Json gaussian_study() {
  return json_of(R"({'observables': {'x': {'min': -50, 'max': 50}},
                     'parameters': {'m': {'value': -3}, 's': {'value': 5}},
                     'pdf': {'gaussian': {'x': 'x', 'mean': 'm', 'sigma': 's'}}})");
}

class Fits : public OnEachBackend {
 protected:
  Json result_of(const Json& study, const engine::Events& events,
                 const search::Config& settings = {}) {
    const engine::ModelSummary summary = final_fit(study, events, *device_, settings)->summary();
    warnings_ = summary.warnings;
    return Json::parse(summary.json);
  }

  Names warnings_;
};

INSTANTIATE_TEST_SUITE_P(, Fits, testing::ValuesIn(backends_without_tensor_cores()),
                         testing::PrintToStringParamName());

TEST_P(Fits, AGaussianHasItsSamplesMomentsWithTheirErrors) {
  const std::vector<double> values = normal_values(400, 1, 2);
  const double mean = std::reduce(values.begin(), values.end()) / 400;
  const double sigma = std::sqrt(
      std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / 400 - mean * mean);
  const Json result = result_of(gaussian_study(), unlabelled({values}));
  const Json& found = result.at("estimates");
  EXPECT_NEAR(found["m"]["value"], mean, 1e-4);
  EXPECT_NEAR(found["s"]["value"], sigma, 1e-4);
  EXPECT_NEAR(found["m"]["error"], sigma / 20, 1e-5);
  EXPECT_NEAR(found["s"]["error"], sigma / std::sqrt(800), 1e-5);
  EXPECT_NEAR(found["m"]["upper"], sigma * std::sqrt(std::expm1(1.0 / 400)), 1e-4);
  EXPECT_NEAR(result["correlations"][0][1], 0, 1e-4);
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_P(Fits, AHundredEventsOfWeightTwoYield200WithAnErrorOf20) {
  const engine::Events events =
      unlabelled({uniform_values(100, 0, 1)}, std::vector<double>(100, 2));
  const Json found = result_of(counting_study(), events)["estimates"]["n"];
  EXPECT_NEAR(found["value"], 200, 0.01);
  EXPECT_NEAR(found["error"], 20, 0.01);
  EXPECT_NEAR(found["upper"], 2 * 10.336, 0.01);  // It is twice that of 100 counts.

  search::Config counts;
  counts.set("event_weights", "counts");
  EXPECT_NEAR(result_of(counting_study(), events, counts)["estimates"]["n"]["error"],
              std::sqrt(200), 0.01);
}

TEST_P(Fits, UnevenWeightsOfAnySizeGiveTheErrorOfAWeightedMean) {
  const std::vector<double> values = normal_values(300, 1, 2);
  const std::vector<double> weights = uniform_values(300, -1e-7, 1e-6);
  const double total = std::reduce(weights.begin(), weights.end());
  const double mean =
      std::inner_product(values.begin(), values.end(), weights.begin(), 0.0) / total;
  double variance = 0;
  for (size_t e = 0; e < values.size(); ++e) {
    variance += std::pow(weights[e] * (values[e] - mean) / total, 2);
  }
  const Json found = result_of(gaussian_study(), unlabelled({values}, weights))["estimates"]["m"];
  EXPECT_NEAR(found["value"], mean, 1e-3);
  EXPECT_NEAR(found["error"], std::sqrt(variance), 1e-4);
}

TEST_P(Fits, ACountsProfileIsPoissonsAndStopsAtALimit) {
  Json study = counting_study();
  study["parameters"]["n"] = {{"min", 3}, {"max", 100}};
  study["fit"] = {{"scan", "n"}, {"scan_points", 4}};
  const Json result = result_of(study, unlabelled({{0.1, 0.2, 0.3, 0.4, 7, NAN}}));
  const auto rise = [](double n) { return n - 4 - 4 * std::log(n / 4); };
  const Json& found = result["estimates"]["n"];
  EXPECT_NEAR(rise(4 + found["upper"].get<double>()), 0.5, 1e-4);
  EXPECT_NEAR(found["lower"], -1, 1e-3);
  EXPECT_TRUE(found.contains("lower_at_limit"));
  const Json& scan = result["scans"]["n"];
  EXPECT_EQ(scan["values"][0], 3);
  EXPECT_NEAR(scan["values"][3], 10, 1e-2);
  for (size_t i = 0; i < 4; ++i) EXPECT_NEAR(scan["delta_nll"][i], rise(scan["values"][i]), 1e-6);
  EXPECT_EQ(result["events"], json_of("{'fitted': 4, 'weight': 4, 'outside': 1, 'missing': 1}"));
}

TEST_P(Fits, ErrorsDoNotDependOnHowWideTheRangesAre) {
  for (const double reach : {1e3, 1e7, 1e10}) {
    SCOPED_TRACE(reach);
    Json study = counting_study();
    study["parameters"]["n"] = {{"value", 100}, {"min", 0}, {"max", reach}};
    EXPECT_NEAR(
        result_of(study, unlabelled({uniform_values(100, 0, 1)}))["estimates"]["n"]["error"], 10,
        1e-3);

    study = gaussian_study();
    study["pdf"] = json_of("{'breit_wigner': {'x': 'x', 'mean': 'm', 'width': 2e-3}}");
    study["parameters"] = {{"m", {{"value", 0}, {"min", -reach}, {"max", reach}}}};
    // Each event at the peak adds 8 / width^2 to the curvature.
    EXPECT_NEAR(result_of(study, unlabelled({{0, 0}}))["estimates"]["m"]["error"], 5e-4, 1e-7);
  }
}

// However wide the Gaussian grows, it describes these two events almost as well.
TEST_P(Fits, AnIntervalWithoutAnEndHasAWarning) {
  Json study = gaussian_study();
  study["parameters"]["m"] = 0;
  const Json found = result_of(study, unlabelled({{-20, 20}}))["estimates"]["s"];
  EXPECT_LT(found["lower"], -1);
  EXPECT_TRUE(found["upper"].is_null());
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("interval of s lacks an end")));
}

TEST_P(Fits, AFitThatStartsAtItsMinimumHasConverged) {
  engine::likelihood::Fitter fitter =
      fitter_of(gaussian_study(), unlabelled({normal_values(300, 1, 2)}), *device_);
  engine::likelihood::FitTask task{&fitter.data(), {0, 3}};
  for (int round = 0; round < 6; ++round) {
    const engine::likelihood::Fit fit = fitter.minimise({&task, 1}).front();
    EXPECT_TRUE(fit.has_converged()) << round;
    task.start = fit.point;
  }
}

TEST_P(Fits, AStartWhoseGaussianMissesTheEventsIsWidened) {
  Json study = gaussian_study();
  study["parameters"] = json_of("{'m': {'value': 40}, 's': {'value': 1e-3, 'max': 4}}");
  const Json found = result_of(study, unlabelled({{0, 2}}))["estimates"];
  EXPECT_NEAR(found["m"]["value"], 1, 1e-3);
  EXPECT_NEAR(found["s"]["value"], 1, 1e-3);
}

TEST_P(Fits, AConstraintCombinesWithTheEventsAsAMeasurement) {
  Json study = gaussian_study();
  study["parameters"] = json_of("{'m': {'constraint': {'mean': 3, 'sigma': 1}}, 's': 2}");
  const Json found = result_of(study, unlabelled({{0, 1, 1, 2}}))["estimates"];
  EXPECT_NEAR(found["m"]["value"], 2, 1e-4);
  EXPECT_NEAR(found["m"]["error"], M_SQRT1_2, 1e-6);
  EXPECT_FALSE(found.contains("s"));
}

TEST_P(Fits, TheScaleOfRelativeWeightsChangesNoConstraintScanOrToy) {
  Json study = gaussian_study();
  study["parameters"] =
      json_of("{'m': {'value': 0, 'constraint': {'mean': 3, 'sigma': 0.5}}, 'n': {'value': 20.5}}");
  study["pdf"]["gaussian"]["sigma"] = 2;
  study["species"] = {{{"yield", "n"}, {"pdf", study["pdf"]}}};
  study.erase("pdf");
  study["fit"] = {{"scan", "m"}, {"scan_points", 3}, {"scan_width", 1}};
  study["toys"] = {{"count", 3}, {"truth", "values"}};
  std::vector<double> values(16, -1);
  std::fill_n(values.begin(), 8, 3);
  const Json plain = result_of(study, unlabelled({values}))["toys"]["parameters"];
  for (const double weight : {1e-6, 100.0}) {
    SCOPED_TRACE(weight);
    study["parameters"]["n"]["value"] = 20.5 * weight;
    const Json result = result_of(study, unlabelled({values}, std::vector<double>(16, weight)));
    // The events measure 1 +- 0.5, as precisely as the constraint measures 3. The curvature is
    // 8, and the squared scores are 5 of the events and 4 of the constraint.
    EXPECT_NEAR(result["estimates"]["m"]["value"], 2, 1e-4);
    EXPECT_NEAR(result["estimates"]["m"]["error"], std::sqrt(5 + 4) / 8, 1e-4);
    EXPECT_NEAR(result["scans"]["m"]["delta_nll"][0], 0.5, 1e-4);
    for (const char* name : {"m", "n"}) {
      EXPECT_NEAR(result["toys"]["parameters"][name]["pull_mean"], plain[name]["pull_mean"], 1e-3);
    }
  }
}

// The NLL of the width is n (log s + 2 / s^2), which curves downwards at 10.
TEST_P(Fits, AParameterThatIsPressedToALimitHasAProfileAndSparesTheOthers) {
  Json study = gaussian_study();
  study["observables"]["x"] = {{"min", -500}, {"max", 500}};
  study["parameters"]["s"] = {{"min", 10}, {"max", 30}};
  study["fit"] = {{"scan", "all"}, {"scan_points", 3}};
  std::vector<double> values(400, -1);
  std::fill_n(values.begin(), 200, 3);
  const Json result = result_of(study, unlabelled({values}));
  const auto nll = [](double s) { return 400 * (std::log(s) + 2 / (s * s)); };
  EXPECT_NEAR(nll(10 + result["estimates"]["s"]["upper"].get<double>()) - nll(10), 0.5, 1e-3);
  EXPECT_NEAR(result["estimates"]["m"]["upper"], 0.5, 1e-3);
  const Json& scan = result["scans"]["s"];
  for (size_t i = 0; i < 3; ++i) {
    EXPECT_NEAR(scan["delta_nll"][i], nll(scan["values"][i]) - nll(10), 1e-4);
  }
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("s is at its limit, 10"),
                                              HasSubstr("does not describe x")));
}

TEST_P(Fits, FractionsThatDoNotAddUpHaveAWarning) {
  const engine::Events events = unlabelled({normal_values(200, 1, 2)});
  Json study = gaussian_study();
  const Json peak = study["pdf"];
  study["pdf"] = {{"sum", {{"fractions", {0.3, 0.8}}, {"pdfs", {peak, peak, peak}}}}};
  result_of(study, events);
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("fractions of a sum add up to 1.1")));

  study.erase("pdf");
  study["species"] = {{{"yield", 0.2}, {"pdf", peak}}, {{"yield", 0.8}, {"pdf", peak}}};
  result_of(study, events);
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("add up to 1, and the events to 200")));
}

TEST_P(Fits, ALimitAndAFlatDirectionAreNamed) {
  Json study = gaussian_study();
  study["parameters"]["m"] = {{"min", -4}, {"max", 0.5}};
  const Json found = result_of(study, unlabelled({normal_values(200, 1, 2)}))["estimates"]["m"];
  EXPECT_EQ(found["value"], 0.5);
  EXPECT_THAT(warnings_, testing::ElementsAre(HasSubstr("m is at its limit, 0.5")));

  study = counting_study();
  study["parameters"]["twin"] = {{"value", 10}};
  study["species"].push_back({{"yield", "twin"}, {"pdf", study["species"][0]["pdf"]}});
  EXPECT_TRUE(result_of(study, unlabelled({uniform_values(100, 0, 1)}))["estimates"]["n"]["error"]
                  .is_null());
  EXPECT_THAT(warnings_,
              Contains(HasSubstr("not positive definite: the events do not determine n, twin")));
}

TEST_P(Fits, StartsWithANegativeDensityReachTheMinimum) {
  const Json study = json_of(R"({'observables': {'x': {'min': 0, 'max': 1}},
      'parameters': {'n': {'value': 1}, 'a': {'value': 0}, 'b': {'value': 0}},
      'species': [{'yield': 'n', 'pdf': {'polynomial': {'x': 'x', 'coefficients': ['a', 'b']}}}]})");
  engine::likelihood::Fitter fitter =
      fitter_of(study, unlabelled({uniform_values(200, 0, 1)}), *device_);
  std::vector<engine::likelihood::FitTask> tasks;
  // The polynomial is negative in places, its integral is too, and the yield is.
  for (const engine::likelihood::Point& start :
       {engine::likelihood::Point{150, 0, 0}, {150, -1.5, 0}, {150, -6, -2}, {-40, 0, 0}}) {
    tasks.push_back({&fitter.data(), start});
  }
  const std::vector<engine::likelihood::Fit> starts = fitter.evaluate(tasks);
  const std::vector<engine::likelihood::Fit> fits = fitter.minimise(tasks);
  for (size_t i = 1; i < fits.size(); ++i) {
    EXPECT_FALSE(starts[i].has_value()) << i;
    EXPECT_TRUE(fits[i].has_converged()) << i;
    EXPECT_NEAR(fits[i].nll(), fits[0].nll(), 1e-6) << i;
  }
}

TEST_P(Fits, AFitIsTheSameAloneAndBesideOneThatFails) {
  engine::likelihood::Fitter fitter =
      fitter_of(gaussian_study(), unlabelled({normal_values(2100, 1, 2)}), *device_);
  const std::vector<engine::likelihood::FitTask> tasks{
      {&fitter.data(), {40, 0}}, {&fitter.data(), {3, 1}}, {&fitter.data(), {-9, 30}}};
  const std::vector<engine::likelihood::Fit> together = fitter.minimise(tasks);
  const engine::likelihood::Fit alone = fitter.minimise({&tasks[1], 1}).front();
  EXPECT_EQ(together[1].point, alone.point);
  EXPECT_EQ(together[1].nll(), alone.nll());
  EXPECT_THAT(failure_of(fitter, together[0]), HasSubstr("no start with a likelihood"));
}

TEST_P(Fits, ToysAndChainsAreThoseOfTheBaselineCpu) {
  Json study = gaussian_study();
  study["toys"] = {{"count", 3}};
  study["sampler"] = Json::object();
  search::Config settings;
  settings.set("sampler.chains", int64_t{2});
  settings.set("sampler.warmup", int64_t{20});
  settings.set("sampler.draws", int64_t{10});
  const engine::Events events = unlabelled({normal_values(60, 1, 2)});
  const Json found = result_of(study, events, settings);
  device_ = engine::open_device({"cpu:baseline"}, [](const std::string&) {});
  const Json expected = result_of(study, events, settings);
  for (const char* name : {"m", "s"}) {
    EXPECT_NEAR(found["toys"]["parameters"][name]["pull_mean"],
                expected["toys"]["parameters"][name]["pull_mean"], 1e-3);
    EXPECT_NEAR(found["posterior"][name]["mean"], expected["posterior"][name]["mean"], 1e-3);
  }
}

}  // namespace

}  // namespace lockstep::test
