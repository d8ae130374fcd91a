// These tests run fits with channels, sidebands and formulas, from the study file to the commands.

#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class SimultaneousFits : public ProgramTest {
 protected:
  void SetUp() override {
    workspace_.write("study.yaml", R"(name: two
model: likelihood
data: {toy: true}
observables: {x: {ranges: [[0, 2], [3, 10]]}}
parameters:
  m: {value: 5, min: 4, max: 6}
  s: {value: 0.4, min: 0.1, max: 2}
  wide: {formula: 2 * s}
  near: {value: 300, min: 0, max: 5000}
  far: {value: 500, min: 0, max: 5000}
  both: {formula: near + far}
  flat: {value: 900, min: 0, max: 5000}
  rest: {value: 400, min: 0, max: 5000}
channels:
  barrel:
    cut: abs(eta) < 1
    species:
      - {yield: near, pdf: {gaussian: {x: x, mean: m, sigma: s}}}
      - {yield: flat, pdf: {uniform: {x: x}}}
  endcap:
    cut: abs(eta) >= 1
    species:
      - {yield: far, pdf: {gaussian: {x: x, mean: m, sigma: wide}}}
      - {yield: rest, pdf: {uniform: {x: x}}}
search: {method: random, trials: 2}
)");
  }

  void write_events() {
    workspace_.write("e.csv", table("x,eta", 1500, [](int i) {
                       const double bump =
                           5 + (std::sin(i * i) + std::sin(7.0 * i) + std::sin(3.0 * i * i)) / 2;
                       return fmt::format(
                           "{},{}", i % 3 == 0 ? bump : std::fmod(i * 0.618034, 1) * 10, i % 2 * 2);
                     }));
  }

  Json fit(const Names& overrides = {}) {
    return workspace_.run(overrides, "lockstep.db").json()["best"];
  }
};

TEST_F(SimultaneousFits, FormulasAndSidebandsGetPropagatedErrors) {
  const Json best = fit();
  const auto number = [&](const char* name, const char* key) {
    return best["estimates"][name][key].get<double>();
  };
  EXPECT_DOUBLE_EQ(number("wide", "error"), 2 * number("s", "error"));
  const double near = number("near", "error");
  const double far = number("far", "error");
  EXPECT_NEAR(number("both", "error"),
              std::sqrt(near * near + far * far +
                        2 * best["correlations"][2][3].get<double>() * near * far),
              1e-9);
  EXPECT_NEAR(best["yields_in_gaps"]["flat"]["value"], number("flat", "value") / 9, 1e-9);
  EXPECT_NEAR(best["yields_in_gaps"]["flat"]["error"], number("flat", "error") / 9, 1e-6);
  EXPECT_EQ(best["goodness_of_fit"][1]["channel"], "endcap");
  EXPECT_THAT(output({"best"}),
              says({"= near + far", "Expected between the ranges", "x in barrel"}));
}

TEST_F(SimultaneousFits, ToysKeepToTheirChannelsAndRanges) {
  const Json toys = fit({"toys={count: 500, truth: values}"})["toys"];
  EXPECT_EQ(toys["failed"], 0);
  for (const auto& [name, found] : toys["parameters"].items()) {
    EXPECT_NEAR(found["pull_mean"], 0, 4 / std::sqrt(500)) << name;
    EXPECT_NEAR(found["pull_width"], 1, 4 / std::sqrt(1000)) << name;
  }
}

TEST_F(SimultaneousFits, SweightsAddUpToOneAndToTheYields) {
  write_events();
  const Json best = fit({"data={path: " + workspace_.path("e.csv") + "}", "fit.limit=near"});
  std::map<std::string, double> sums;
  for (const Json& row : json({"predict", "lockstep.db", "e.csv"})) {
    if (row["log_density"].is_null()) continue;
    double total = 0;
    for (const std::string name : {"near", "flat", "far", "rest"}) {
      total += row["sweight_" + name].get<double>();
      sums[name] += row["sweight_" + name].get<double>();
    }
    EXPECT_NEAR(total, 1, 1e-4);
  }
  ASSERT_EQ(sums.size(), 4);
  for (const auto& [name, sum] : sums) {
    EXPECT_NEAR(sum, best["estimates"][name]["value"], 1e-6) << name;
  }
  output({"report", "-o", "r.html"});
  EXPECT_THAT(workspace_.read("r.html"), says({"x in barrel", "x in endcap", "CLs scan"}));
}

TEST_F(SimultaneousFits, CutsThatOverlapOrReadAnObservableAreRefused) {
  write_events();
  const auto with_cut = [&](const std::string& cut) {
    return workspace_.load_error(
        {"data={path: " + workspace_.path("e.csv") + "}", "channels.endcap.cut=" + cut});
  };
  EXPECT_THAT(with_cut("eta > -1"), says({"channels.endcap.cut", "barrel", "count twice"}));
  EXPECT_THAT(with_cut("eta > 1 && x > 4"), says({"channels.endcap.cut", "observable x"}));
  EXPECT_THAT(with_cut("abs(eta) < 1"), says({"the same as channels.barrel.cut"}));
}

}  // namespace
}  // namespace lockstep::test
