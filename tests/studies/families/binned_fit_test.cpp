// These tests run binned fits, templates and users' own PDFs, from the study file to the commands.

#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class BinnedFits : public ProgramTest {
 protected:
  void SetUp() override {
    // The bins have 30 and 50 events.
    workspace_.write("e.csv", table("x,good", 90, [](int i) {
                       return fmt::format("{},{}", i < 30 ? 0.5 : 1.5, i < 80 ? 1 : 0);
                     }));
    workspace_.write("signal.csv", "x,w,good\n0.2,1,1\n1.1,1,1\n1.9,2,1\n0.3,50,0\n7,1,1\n");
    workspace_.write("study.yaml", R"(name: bins
model: likelihood
data: {path: e.csv, cut: good}
observables: {x: {min: 0, max: 2, bins: 2}}
parameters: {s: {min: 0, max: 200}, b: {min: 0, max: 200}}
species:
  - {yield: s, pdf: {template: {x: x, path: signal.csv, weight: w}}}
  - {yield: b, pdf: {template: {x: x, counts: [5, 5]}}}
search: {method: random, trials: 2}
)");
  }

  std::string with_pdf(const std::string& pdf) {
    return workspace_.load_error(
        {"parameters={s: {value: 1}}", "species=[{yield: s, pdf: " + pdf + "}]"});
  }
};

// s is twice the difference of the two counts.
TEST_F(BinnedFits, ATemplateIsASamplesHistogramAfterTheCuts) {
  const Json best =
      json({"run", "study.yaml", "--device", "cpu", "--set", "fit.significance=s"})["best"];
  EXPECT_NEAR(best["estimates"]["s"]["value"], 40, 0.01);
  EXPECT_NEAR(best["estimates"]["s"]["error"], 2 * std::sqrt(80), 0.01);
  EXPECT_NEAR(best["significance"]["q0"], 2 * (30 * std::log(0.75) + 50 * std::log(1.25)), 1e-6);
  EXPECT_NEAR(best["goodness_of_fit"][0]["chi2"], 0, 1e-6);
  std::filesystem::remove(workspace_.path("signal.csv"));
  EXPECT_NEAR(json({"predict", "lockstep.db", "e.csv"})[0]["p_s"], 1.0 / 3, 1e-4);
  EXPECT_THAT(execute({"report", "-o", "r.html"}).err, testing::Not(says({"signal.csv"})));
}

TEST_F(BinnedFits, WeightsAreCorrectedForEventByEvent) {
  workspace_.write("e.csv", table("x,good", 80, [](int i) {
                     return fmt::format("{},{}", i < 30 ? 0.5 : 1.5, i % 2 * 2 + 1);
                   }));
  const Json found = workspace_.run({"data.weight=good"}).json()["best"]["estimates"]["s"];
  EXPECT_NEAR(found["value"], 80, 0.01);
  EXPECT_NEAR(found["error"], 2 * std::sqrt(40 * 1 + 40 * 9), 0.01);
}

TEST_F(BinnedFits, EachToysResultIsARowOfATable) {
  output({"run", "study.yaml", "--device", "cpu"});
  const Names command{"export", "--format", "toys", "-o", "toys.csv"};
  EXPECT_THAT(execute(command).err, says({"no toys"}));
  output({"run", "study.yaml", "--device", "cpu", "--set", "toys.count=30"});
  EXPECT_EQ(json(command)["toys"], 30);
  EXPECT_THAT(workspace_.read("toys.csv"),
              testing::StartsWith("nll,fit_s,error_s,fit_b,error_b\n"));
}

TEST_F(BinnedFits, WhatCannotBeAPdfIsNamed) {
  EXPECT_THAT(with_pdf("{template: {x: x, counts: [1, -2]}}"), says({"bin 2", "negative"}));
  EXPECT_THAT(with_pdf("{template: {x: x, counts: [0]}}"), says({"no event"}));
  EXPECT_THAT(with_pdf("{template: {x: x, path: absent.csv}}"),
              says({"template.path", "absent.csv"}));
  EXPECT_THAT(with_pdf("{formula: {x: x, expression: x * t}}"),
              says({"formula.expression", "\"t\" is not declared"}));
  EXPECT_THAT(
      with_pdf(
          "{convolution: {pdf: {uniform: {x: x}}, resolution: {template: {x: x, counts: [1]}}}}"),
      says({"cannot be a resolution"}));
  EXPECT_THAT(workspace_.load_error({"observables.x={ranges: [[0, 0.7], [1, 2]], bins: 2}"}),
              says({"ends at 0.7", "inside a bin"}));
  const auto toy_of = [&](const std::string& expression) {
    return workspace_.load_error({"data={toy: 9}", "observables.x.bins=null",
                                  "parameters={s: {value: 1}}", "species=null",
                                  "pdf={formula: {x: x, expression: " + expression + "}}"});
  };
  EXPECT_THAT(toy_of("s - x / 1.5"), says({"pdf.formula", "negative at 1.5"}));
  EXPECT_THAT(toy_of("sqrt(x - s)"), says({"pdf.formula", "integral"}));
}

TEST_F(BinnedFits, ATableThatIsTooCoarseIsReported) {
  const Json summary =
      workspace_
          .run({"data={toy: 200}", "observables.x.bins=null", "parameters={s: {value: 0.1}}",
                "species=null",
                "pdf={formula: {x: x, expression: exp(-((x - 1) / s)^2) + 0.01, cells: 32}}"})
          .json();
  EXPECT_THAT(summary["warnings"].get<Names>(), Contains(says({"pdf.formula", "Raise its cells"})));
}

}  // namespace
}  // namespace lockstep::test
