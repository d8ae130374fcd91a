// These tests run likelihood studies, from the study file to the commands.

#include "studies/config/study_file.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

constexpr const char* kPeakStudy = R"(
model: likelihood
data: {toy: true}
observables: {x: {min: 0, max: 10}}
parameters:
  m: {value: 5, min: 1, max: 9}
  s: {value: 0.5, min: 0.1, max: 3, constraint: {mean: 0.5, sigma: 0.02}}
  c: {value: -0.3, min: -1, max: 1}
  signal: {value: 700, min: 0, max: 5000}
  rest: {value: 800, min: 0, max: 5000}
species:
  - {yield: signal, pdf: {gaussian: {x: x, mean: m, sigma: s}}}
  - {yield: rest, pdf: {chebyshev: {x: x, coefficients: [c]}}}
search: {method: random, trials: 6}
)";

class LikelihoodStudies : public StudyOnEachBackend {
 protected:
  Json best_of(const std::filesystem::path& study, const Names& overrides) {
    return workspace_
        .run(studies::load_study(study, overrides, workspace_.collect_warnings()), *device_,
             "fit.db")
        .json()
        .at("best");
  }
};

INSTANTIATE_TEST_SUITE_P(, LikelihoodStudies, one_backend_per_device(),
                         testing::PrintToStringParamName());

// The numbers are iminuit 2.33's, from MIGRAD, HESSE and MINOS on the same NLL in NumPy.
TEST_P(LikelihoodStudies, TheUpsilonPeakMatchesMinuitAndItsPosteriorTheErrors) {
  const std::filesystem::path study = shared_folder() / "studies/upsilon.yaml";
  if (!std::filesystem::exists(study)) GTEST_SKIP() << "there is no " << study;
  const Json best = best_of(study, {"sampler={warmup: 200, draws: 400}"});
  EXPECT_NEAR(best["score"], -182797.367, 0.01);
  for (const auto& [name, value, error, lower, upper] :
       {std::tuple("mean", 9.446307, 0.001647, -0.0016473, 0.0016498),
        {"sigma", 0.085992, 0.002103, -0.0020707, 0.0021402},
        {"slope", 0.4544, 0.0684, -0.06967, 0.06737},
        {"n_signal", 8548.7, 231.4, -228.16, 235.35},
        {"n_background", 10970.4, 236.6, -239.49, 234.37}}) {
    SCOPED_TRACE(name);
    const Json& found = best["estimates"][name];
    EXPECT_NEAR(found["value"], value, 0.05 * error);
    EXPECT_NEAR(found["error"], error, 0.02 * error);
    EXPECT_NEAR(found["lower"], lower, -0.02 * lower);
    EXPECT_NEAR(found["upper"], upper, 0.02 * upper);
    EXPECT_NEAR(best["posterior"][name]["sd"], error, 0.1 * error);
  }
}

// The numbers are those of a RooSimultaneous in ROOT 6, over the whole range.
TEST_P(LikelihoodStudies, TwoChannelsWithTiedParametersMatchRooFit) {
  const std::filesystem::path study = shared_folder() / "studies/upsilon-tied.yaml";
  if (!std::filesystem::exists(study)) GTEST_SKIP() << "there is no " << study;
  const Json best = best_of(
      study, {"observables.M={min: 9, max: 9.7}", "fit={intervals: none}", "search.trials=4"});
  for (const auto& [name, value, error] : {std::tuple("mean", 9.450367, 0.0014946),
                                           {"sigma", 0.0675654, 0.0018185},
                                           {"ratio", 1.63882, 0.068089},
                                           {"n_signal", 9160.01, 272.81},
                                           {"share", 0.4022816, 0.010983},
                                           {"b_forward", 6812.645, 237.41}}) {
    EXPECT_NEAR(best["estimates"][name]["value"], value, 0.02 * error) << name;
    EXPECT_NEAR(best["estimates"][name]["error"], error, 0.02 * error) << name;
  }
}

TEST_P(LikelihoodStudies, AThousandToysHaveStandardNormalPulls) {
  const Json toys =
      best_of(workspace_.write("peak.yaml", kPeakStudy), {"toys={truth: values}"}).at("toys");
  EXPECT_EQ(toys["count"], 1000);
  EXPECT_EQ(toys["failed"], 0);
  ASSERT_EQ(toys["parameters"].size(), 5);
  for (const auto& [name, found] : toys["parameters"].items()) {
    SCOPED_TRACE(name);
    EXPECT_NEAR(found["pull_mean"], 0, 4 / std::sqrt(1000));
    EXPECT_NEAR(found["pull_width"], 1, 4 / std::sqrt(2000));
    EXPECT_NEAR(found["coverage"], 0.683, 4 * std::sqrt(0.683 * 0.317 / 1000));
  }
}

TEST_P(LikelihoodStudies, ACapThatStopsTheToysKeepsTheTrials) {
  const std::string study = workspace_.write("peak.yaml", kPeakStudy);
  const Names changes{"data.toy=6000", "toys={count: 5}"};
  workspace_.run(studies::load_study(study, {"data.toy=6000"}, workspace_.collect_warnings()),
                 *device_, "without_toys.db");
  device_->cap_memory(device_->peak_memory());
  EXPECT_THAT([&] { best_of(study, changes); },
              testing::ThrowsMessage<std::runtime_error>(
                  says({"the study needs at least", "--device-memory allows"})));
  const Names trials = workspace_.history("fit.db");
  EXPECT_EQ(workspace_.query("SELECT count(*) FROM trials WHERE state = 'complete'", "fit.db"),
            Names{"6"});
  device_->cap_memory(kernels::Device::kNoCap);
  EXPECT_EQ(best_of(study, changes)["toys"]["count"], 5);
  EXPECT_EQ(workspace_.history("fit.db"), trials);
}

TEST_P(LikelihoodStudies, TrialsMayTuneTheSamplerInstead) {
  const Json best = best_of(workspace_.write("peak.yaml", kPeakStudy),
                            {"sampler={chains: 4, warmup: 60, draws: 150}", "search={method: grid}",
                             "space={step_size: [0.02, 0.7, 30], leapfrog_steps: 3}"});
  EXPECT_EQ(best["config"]["step_size"], 0.7);
  EXPECT_THAT(workspace_.query("SELECT state FROM trials ORDER BY trial", "fit.db"),
              ElementsAre("complete", "complete", "failed"));
  const double error = best["estimates"]["signal"]["error"];
  EXPECT_NEAR(best["posterior"]["signal"]["sd"], error, 0.1 * error);
}

class LikelihoodCommands : public ProgramTest {
 protected:
  void SetUp() override { workspace_.write("study.yaml", kPeakStudy); }
  std::string from(const std::string& file) const {
    return "data={path: " + workspace_.path(file) + "}";
  }
  std::string refused(const Names& overrides) { return workspace_.load_error(overrides); }
};

TEST_F(LikelihoodCommands, ErrorsInTheModelAreNamedWithTheirKey) {
  const auto with_pdf = [&](const std::string& pdf) {
    return refused({"species=null", "parameters={m: {value: 1}}", "data.toy=9", "pdf=" + pdf});
  };
  EXPECT_THAT(with_pdf("{gausian: {}}"), says({"pdf.gausian", "no PDF", "\"gaussian\"?"}));
  EXPECT_THAT(with_pdf("{gaussian: {x: x, mean: mm, sigma: 1}}"), says({"\"mm\" is not declared"}));
  EXPECT_THAT(with_pdf("{gaussian: {x: y, mean: m, sigma: 1}}"), says({"under observables"}));
  EXPECT_THAT(with_pdf("{gaussian: {x: x, mean: m}}"), says({"\"sigma\" is missing"}));
  EXPECT_THAT(with_pdf("{gaussian: {x: x, mean: m, sigma: 0}}"), says({"above 0"}));
  EXPECT_THAT(with_pdf("{gaussian: {x: x, mean: m, sigma: 2*}}"),
              says({"pdf.gaussian.sigma", "needs a parameter or a number"}));
  EXPECT_THAT(with_pdf("{gaussian: {x: x, mean: floor(m), sigma: 1}}"),
              says({"cannot take \"floor\""}));
  EXPECT_THAT(refused({"parameters.m={formula: 2*k}", "parameters.k={formula: m+1}"}),
              says({"m is defined by itself, through m, k"}));
  EXPECT_THAT(refused({"parameters.m={formula: s, min: 0}"}), says({"a formula has no other key"}));
  EXPECT_THAT(refused({"parameters.k={value: 1}", "parameters.j={formula: k}"}),
              says({"parameters.k", "no PDF or yield uses"}));
  EXPECT_THAT(refused({"observables.x={ranges: [[0, 5], [4, 9]]}"}), says({"overlap at 4"}));
  EXPECT_THAT(refused({"observables.x={ranges: [0, 5]}"}), says({"a list of pairs"}));
  EXPECT_THAT(refused({"channels={a: {cut: y}}"}), says({"its own species"}));
  EXPECT_THAT(refused({"fit.limit=[m, s]"}), says({"fit.limit"}));
  EXPECT_THAT(refused({"fit={limit: signal, limit_level: 95}"}), says({"below 1"}));
  EXPECT_THAT(refused({"fit.test_toys=1000"}), says({"needs fit.limit or"}));
  EXPECT_THAT(refused({"model=null"}), says({"for model: mlp", "belongs to model: likelihood"}));
  EXPECT_THAT(with_pdf("{uniform: {x: x}}"), says({"parameters.m", "no PDF or yield uses"}));
  EXPECT_THAT(with_pdf("{product: [{uniform: {x: x}}, {uniform: {x: x}}]}"),
              says({"of x already"}));
  EXPECT_THAT(with_pdf("{sum: {fractions: [m, m], pdfs: [{uniform: {x: x}}, {uniform: {x: x}}]}}"),
              says({"2 PDFs need 1 fraction"}));
  EXPECT_THAT(with_pdf("{polynomial: {x: x, coefficients: [m, -1]}}"),
              says({"pdf.polynomial has the integral -273"}));
  EXPECT_THAT(with_pdf("{polynomial: {x: x, coefficients: [m, -0.12]}}"),
              says({"is negative at 9.2"}));
  EXPECT_THAT(refused({"observables.x.max=0"}), says({"observables.x", "range is empty"}));
  EXPECT_THAT(refused({"parameters.m.min=9"}), says({"parameters.m", "range is empty"}));
  EXPECT_THAT(refused({"parameters.m.value=0"}), says({"outside the range"}));
  EXPECT_THAT(refused({"parameters.s.min=-1"}), says({"s cannot take", "above 0"}));
  EXPECT_THAT(refused({"parameters.m.value=null"}), says({"data.toy needs a value"}));
  EXPECT_THAT(refused({"observables.y={min: 0, max: 1}"}), says({"no PDF of y"}));
  EXPECT_THAT(refused({"space.mm=3"}), says({"unknown key", "\"m\"?"}));
  EXPECT_THAT(refused({"fit.scan=q"}), says({"fit.scan", "free parameter"}));
  EXPECT_THAT(refused({"final={}"}), says({"no ensembles"}));
  EXPECT_THAT(refused({from("events.csv"), "data.target=label"}), says({"predicts no target"}));
  EXPECT_THAT(refused({from("events.csv")}), says({"observables.x", "\"x\""}));
}

TEST_F(LikelihoodCommands, EventsOutsideTheRangeAreReported) {
  workspace_.write("few.csv", "x,note\n1,a\n5,b\n11,c\n,d\n");
  workspace_.load({from("few.csv")});
  EXPECT_THAT(workspace_.warnings(), Contains(HasSubstr("outside its range in 1 of 4 events")));
  EXPECT_THAT(workspace_.warnings(), Contains(HasSubstr("missing in 1 of 4 events")));
  EXPECT_THAT(refused({from("few.csv"), "observables.x={min: 20, max: 30}"}),
              says({"no event is inside", "x runs from 1 to 11"}));
}

TEST_F(LikelihoodCommands, AConstraintThatCannotActIsReported) {
  workspace_.load({"parameters.s.fixed=true", "parameters.m.constraint={mean: 5000, sigma: 10}"});
  EXPECT_THAT(workspace_.warnings(), Contains(HasSubstr("s is fixed, so the NLL leaves out")));
  EXPECT_THAT(workspace_.warnings(), Contains(HasSubstr("499 sigma outside the range")));
}

TEST_F(LikelihoodCommands, TheFirstTrialStartsAtTheValuesAndAStudyResumes) {
  workspace_.run({"search.trials=3"});
  EXPECT_THAT(workspace_.query("SELECT json_extract(config, '$.m') = 5 FROM trials ORDER BY trial"),
              ElementsAre("1", "0", "0"));
  const Json best = workspace_.run({"fit.scan=m"}).json().at("best");
  EXPECT_EQ(best["scans"]["m"]["values"].size(), 21);
  EXPECT_EQ(best, workspace_.run({"fit.scan=m"}, "whole.db").json().at("best"));
  EXPECT_EQ(workspace_.history(), workspace_.history("whole.db"));
  EXPECT_THAT(refusal([&] { workspace_.run({"parameters.s.constraint.mean=0.6"}); }),
              says({"parameters.s was"}));
}

TEST_F(LikelihoodCommands, MirrorSolutionsAreDistinctMinima) {
  const engine::ModelSummary findings =
      workspace_
          .run({"parameters={a: {value: 3, min: 1, max: 9}, b: {value: 7, min: 1, max: 9}}",
                "species=[{yield: 300, pdf: {gaussian: {x: x, mean: a, sigma: 1}}}, "
                "{yield: 300, pdf: {gaussian: {x: x, mean: b, sigma: 1}}}]",
                "search.trials=12"})
          .findings;
  const Json minima = Json::parse(findings.json).at("minima");
  ASSERT_EQ(minima.size(), 2);
  EXPECT_NEAR(minima[0]["values"]["a"], minima[1]["values"]["b"], 1e-3);
  EXPECT_THAT(findings.warnings, Contains(HasSubstr("Another minimum is about as deep")));
}

TEST_F(LikelihoodCommands, AFitPrintsGeneratesPredictsAndExports) {
  EXPECT_THAT(output({"run", "study.yaml", "--set", "sampler={chains: 2, warmup: 40, draws: 20}"}),
              says({"Estimates from", "profile interval", "distinct minim", "Posterior"}));
  EXPECT_THAT(output({"trials"}), says({"fit_m", "fit_signal"}));
  const Json estimates = json({"best"})["best"]["estimates"];
  output({"generate", "lockstep.db", "--events", "4000", "-o", "drawn.csv"});
  double fraction = 0;
  for (const Json& row : json({"predict", "lockstep.db", "drawn.csv"})) {
    fraction += row.at("p_signal").get<double>() / 4000;
  }
  const double signal = estimates["signal"]["value"];
  EXPECT_NEAR(fraction, signal / (signal + estimates["rest"]["value"].get<double>()), 0.025);

  workspace_.write("far.csv", "x\n11\n");
  const Exit far = execute({"predict", "lockstep.db", "far.csv"});
  EXPECT_EQ(far.out, "p_signal,p_rest,log_density,sweight_signal,sweight_rest\n,,,,\n");
  EXPECT_THAT(far.err, says({"outside its range"}));
  output({"export", "--format", "stan-csv", "-o", "draws.csv"});
  EXPECT_THAT(workspace_.read("draws_2.csv"), says({"energy__,m,s,c,signal,rest\n"}));
}

}  // namespace
}  // namespace lockstep::test
