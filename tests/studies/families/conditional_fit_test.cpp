// These tests run fits in which each event has its own resolution.

#include "tests/support/fits.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

constexpr const char* kOwnResolutions = R"(name: errors
model: likelihood
data: {path: e.csv}
observables: {x: {min: -6, max: 6}, error: {min: 0.1, max: 1}}
parameters:
  m: {value: 0, min: -1, max: 1}
  scale: {value: 1.2, min: 0.3, max: 3}
  peak: {value: 1000, min: 0, max: 9000}
  flat: {value: 1000, min: 0, max: 9000}
species:
  - {yield: peak, pdf: {gaussian: {x: x, mean: m, sigma: scale * error}}}
  - {yield: flat, pdf: {uniform: {x: x}}}
search: {method: random, trials: 2}
)";

class ConditionalFits : public StudyOnEachBackend {
 protected:
  static constexpr int kEach = 1000;
  const std::vector<double> errors_ = uniform_values(size_t{2} * kEach, 0.1, 0.8);
  const std::vector<double> pulls_ = normal_values(kEach, 0, 1.1, 1);

  // The peak's events come first.
  void write_events(int count, double factor_of_flat) {
    const std::vector<double> flat = uniform_values(kEach, -6, 6, 2);
    workspace_.write("study.yaml", kOwnResolutions);
    workspace_.write("e.csv", table("x,error", count, [&](int i) {
                       return i < kEach ? fmt::format("{},{}", pulls_[i] * errors_[i], errors_[i])
                                        : fmt::format("{},{}", flat[i - kEach],
                                                      0.8 - factor_of_flat * (0.8 - errors_[i]));
                     }));
  }

  results::StudySummary fit(const Names& overrides) {
    return workspace_.run(workspace_.load(overrides), *device_, "fit.db");
  }
};

INSTANTIATE_TEST_SUITE_P(, ConditionalFits, one_backend_per_device(),
                         testing::PrintToStringParamName());

TEST_P(ConditionalFits, ALoneGaussianGivesTheWeightedMean) {
  write_events(kEach, 1);
  double precision = 0;
  double mean = 0;
  for (int i = 0; i < kEach; ++i) {
    precision += 1 / (errors_[i] * errors_[i]);
    mean += pulls_[i] / errors_[i];
  }
  const Json found =
      fit({"parameters.flat=0", "observables.x={min: -20, max: 20}"}).json()["best"]["estimates"];
  const double error = found["scale"]["value"].get<double>() / std::sqrt(precision);
  EXPECT_NEAR(found["m"]["value"], mean / precision, 1e-3 * error);
  EXPECT_NEAR(found["m"]["error"], error, 1e-3 * error);
}

TEST_P(ConditionalFits, ToysTakeTheDataResolutionsAndHavePullsOfWidthOne) {
  write_events(2 * kEach, 1);
  const Json best = fit({"toys={count: 150}", "fit={intervals: none, limit: peak}"}).json()["best"];
  EXPECT_THAT(dump(best), testing::Not(says({"biases", "does not describe"})));
  for (const auto& [name, found] : best["toys"]["parameters"].items()) {
    EXPECT_NEAR(found["pull_mean"], 0, 4 / std::sqrt(150)) << name;
    EXPECT_NEAR(found["pull_width"], 1, 4 / std::sqrt(300)) << name;
  }
  const Exit drawn =
      Process(workspace_, {"generate", "fit.db", "--events", "500", "--json"}).wait();
  double largest = 0;
  for (const Json& row : Json::parse(drawn.out)) largest = std::max<double>(largest, row["error"]);
  EXPECT_NEAR(largest, 0.8, 0.02);
}

TEST_P(ConditionalFits, SpeciesWithOtherResolutionsGetAWarning) {
  write_events(2 * kEach, 0.3);
  EXPECT_THAT(dump(fit({}).json()), says({"differ in their distribution of error"}));
}

TEST_P(ConditionalFits, WhatCannotFollowAnObservableIsRefused) {
  write_events(kEach, 1);
  EXPECT_THAT(workspace_.load_error({"observables.x.bins=10"}), says({"Remove the bins of x"}));
  EXPECT_THAT(workspace_.load_error({"data={toy: true}"}), says({"how error is distributed"}));
  const auto with = [&](const std::string& pdf) {
    return workspace_.load_error({"species=[{yield: peak + flat, pdf: " + pdf + "}]"});
  };
  EXPECT_THAT(with("{gaussian: {x: x, mean: m, sigma: scale * x}}"), says({"own x"}));
  EXPECT_THAT(with("{formula: {x: x, expression: m + scale * error}}"),
              says({"error", "is an observable"}));
  EXPECT_THAT(with("{convolution: {pdf: {decay: {x: x, lifetime: scale}}, resolution: "
                   "{gaussian: {x: x, mean: m, sigma: error}}}}"),
              says({"smeared_decay"}));
}

}  // namespace
}  // namespace lockstep::test
