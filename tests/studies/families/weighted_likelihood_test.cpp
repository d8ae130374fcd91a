// These fits have errors that are easy to get wrong: by weights, cuts or ill-conditioned shapes.

#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

constexpr const char* kHeavyPeak = R"(model: likelihood
data: {path: events.csv, weight: w}
observables: {m: {min: 100, max: 160}}
parameters: {ns: {value: 250, min: 0, max: 1000}, nb: {value: 400, min: 0, max: 5000}}
species:
  - {yield: ns, pdf: {gaussian: {x: m, mean: 125, sigma: 2}}}
  - {yield: nb, pdf: {uniform: {x: m}}}
search: {method: random, trials: 2}
)";

class HardFits : public StudyOnEachBackend {
 protected:
  // The peak has a few heavy events, and the background many light ones.
  HardFits() {
    workspace_.write("study.yaml", kHeavyPeak);
    workspace_.write("events.csv", table("m,w,pt", 2100, [&](int i) {
                       return i < 100 ? fmt::format("{},3,{}", 125 + 2 * random_.normal(), i)
                                      : fmt::format("{},0.2,{}", 100 + 60 * random_.uniform(), i);
                     }));
  }

  Json best_of(const Names& overrides) {
    return workspace_.run(workspace_.load(overrides), *device_, "fit.db").json().at("best");
  }

  kernels::RandomSequence random_{1, kernels::Stream::kToy};
};
INSTANTIATE_TEST_SUITE_P(, HardFits, one_backend_per_device(), testing::PrintToStringParamName());

TEST_P(HardFits, ToysAndPosteriorOfUnequalWeightsHaveTheSpreadOfTheData) {
  const Json best = best_of({"toys.count=400", "sampler={chains: 4, warmup: 100, draws: 300}"});
  // The peak's own events give 3 sqrt(100), where one typical weight would give 23.
  EXPECT_NEAR(best["estimates"]["ns"]["error"], 30, 1.5);
  for (const char* name : {"ns", "nb"}) {
    const double error = best["estimates"][name]["error"];
    const Json& toys = best["toys"]["parameters"][name];
    EXPECT_NEAR(toys["bias_error"].get<double>() * std::sqrt(400), error, 0.12 * error) << name;
    EXPECT_NEAR(toys["pull_width"], 1, 0.12) << name;
    EXPECT_NEAR(best["posterior"][name]["sd"], error, 0.12 * error) << name;
  }
}

TEST_P(HardFits, WeightedToysFollowAnotherTruth) {
  const Json toys = best_of({"toys={count: 400, truth: values}"})["toys"]["parameters"]["ns"];
  EXPECT_NEAR(toys["truth"], 250, 3);
  EXPECT_NEAR(toys["bias"], 0, 4 * toys["bias_error"].get<double>());
  EXPECT_NEAR(toys["bias_error"].get<double>() * std::sqrt(400), 3 * std::sqrt(250.0 / 3), 3.5);
}

TEST_P(HardFits, ACutThatTakesAPartOfTheRangeIsRefused) {
  const auto refusal_of = [&](const std::string& cut) {
    return workspace_.load_error({"data.cut='" + cut + "'"});
  };
  for (const char* cut :
       {"m < 110 || m > 130", "pt > 5 && m > 105", "abs(m - 140.0123) > 0.0001", "pt / m > 0.3"}) {
    EXPECT_THAT(refusal_of(cut), says({"data.cut", "observable m", "min and max of m"})) << cut;
  }
  EXPECT_THAT(workspace_.load_error({"data.weight=w * (m > 110)"}),
              says({"data.weight", "observable m"}));
  EXPECT_NO_THROW(workspace_.load({"data.weight=w * m / (pt + 1) * (pt > 5)"}));
  EXPECT_THAT(workspace_.load_error({"observables={m / 2: {min: 50, max: 80}}",
                                     "species=[{yield: ns, pdf: {uniform: {x: m / 2}}}]",
                                     "parameters.nb=null", "data.cut=m > 110"}),
              says({"observable m / 2"}));
  for (const char* cut : {"pt > 5", "pt > 5 && m > 100 && m < 200", "!missing(m)"}) {
    EXPECT_EQ(refusal_of(cut), "(nothing was refused)") << cut;
  }
}

// Far from 0, the powers are nearly parallel, and a wall of negative densities is near the minimum.
TEST_P(HardFits, TwoSpellingsOfOneShapeHaveOneProfile) {
  workspace_.write("events.csv", table("m", 4900, [&](int i) {
                     return shortest(i < 400
                                         ? 5279 + 25 * random_.normal()
                                         : 6200 - 1200 * std::sqrt(1 - 0.75 * random_.uniform()));
                   }));
  const auto fitted_with = [&](const std::string& kind, const std::string& starts) {
    return best_of(
        {"name=" + kind, "data.weight=null", "observables.m={min: 5000, max: 5600}",
         "fit={scan: s, scan_points: 5}",
         "parameters={sg: {value: 25, min: 5, max: 60}, s: {value: 400, min: 0, max: 9999}, b: "
         "{value: 4500, min: 0, max: 9999}, " +
             starts + "}",
         "species=[{yield: s, pdf: {gaussian: {x: m, mean: 5279, sigma: sg}}}, {yield: b, pdf: {" +
             kind + ": {x: m, coefficients: [c1, c2]}}}]"});
  };
  const Json right = fitted_with(
      "chebyshev", "c1: {value: -0.3, min: -1, max: 1}, c2: {value: 0, min: -1, max: 1}");
  const Json found = fitted_with(
      "polynomial",
      "c1: {value: -1.6e-4, min: -1e-3, max: 1e-3}, c2: {value: 0, min: -1e-3, max: 1e-3}");
  ASSERT_NEAR(found["nll"], right["nll"], 1e-3);
  EXPECT_NEAR(found["estimates"]["s"]["upper"], right["estimates"]["s"]["upper"], 0.5);
  EXPECT_NEAR(found["scans"]["s"]["delta_nll"][4], right["scans"]["s"]["delta_nll"][4], 0.05);
}

}  // namespace
}  // namespace lockstep::test
