// These tests run bnn studies: their files, final fits, checkpoints and commands.

#include "results/store/database/database.hpp"
#include "results/store/reader.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

using testing::Not;
using testing::StartsWith;

class BnnStudies : public ProgramTest {
 protected:
  void SetUp() override {
    workspace_.write("line.csv", table("x,y,w", 200, [](int i) {
                       return fmt::format("{},{},{}", i / 20.0, 3 + i / 10.0 + std::sin(i * i),
                                          i == 7 ? -1 : 1);
                     }));
    workspace_.write("study.yaml", R"(name: line
data: {path: line.csv, target: y, features: [x]}
model: bnn
space: {hidden: [], step_size: [0.001, 0.008, 5], leapfrog_steps: 3}
sampler: {chains: 2, warmup: 40, draws: 100}
search: {method: grid}
)");
  }

  std::string refused(const Names& overrides) { return workspace_.load_error(overrides); }

  Names final_model(const std::string& database) const {
    return workspace_.query("SELECT json_extract(report, '$.metrics'), hex(model) FROM results",
                            database);
  }
};

TEST_F(BnnStudies, AStuckSamplerNeverWinsAndTheWinnerGoesOn) {
  for (const std::string objective :
       {"ess_per_gradient", "esjd_per_gradient", "acceptance_distance", "log_predictive_density"}) {
    const results::StudySummary summary = workspace_.run({"objective=" + objective}, objective);
    EXPECT_EQ(workspace_.query(
                  "SELECT state, json_extract(metrics, '$.ess_bulk') FROM trials WHERE trial = 2",
                  objective),
              Names{"failed|0.0"});
    const Json json = summary.json();
    EXPECT_EQ(json["final"]["trial"], json["best"]["trial"]);
    EXPECT_NEAR(json["final"]["metrics"]["gradients"], 2 * 400 * 3, 20);
    EXPECT_EQ(json["test"], json["final"]["test"]);
    if (objective == "log_predictive_density") continue;
    EXPECT_EQ(json["best"]["trial"], 1) << objective;
  }
}

TEST_F(BnnStudies, ChainsThatHardlyMoveEarnNothingByBeingCheap) {
  const Json json =
      workspace_.run({"space.step_size=[1e-6, 0.003]", "space.leapfrog_steps=[1, 40]"}).json();
  EXPECT_EQ(json["best"]["config"]["step_size"], 0.003);
}

TEST_F(BnnStudies, OneTrialTunesItselfAndIsTheFinalModel) {
  const results::StudySummary summary =
      workspace_.run({"space.step_size=auto", "space.leapfrog_steps=null", "sampler.warmup=200"});
  EXPECT_EQ(summary.counts.total(), 1);
  EXPECT_FALSE(summary.final_fit);
  EXPECT_NEAR(summary.json()["best"]["metrics"]["acceptance"], 0.65, 0.1);
  EXPECT_NEAR(engine::value_of(summary.test, "rmse"), 0.7, 0.15);
}

TEST_F(BnnStudies, TheNoiseVariesUnlessAStepSizeIsGiven) {
  const auto noise_varies = [&](const std::string& step_size) {
    workspace_.run({"space.hidden=[2]", "space.step_size=" + step_size}, step_size);
    results::sqlite::Connection db = results::open_for_reading(workspace_.path(step_size));
    return results::StudyReader(db, {}).final_model()->json()["widths"].back() == 2;
  };
  EXPECT_TRUE(noise_varies("auto"));
  EXPECT_FALSE(noise_varies("0.001"));
}

TEST_F(BnnStudies, ModelsAreComparedByWhatTheyPredict) {
  const Names space{"space.step_size=auto", "space.weight_scale=[1e-6, 1]"};
  const Json json = workspace_.run(space).json();
  EXPECT_EQ(json["objective"], "log_predictive_density");
  EXPECT_EQ(json["best"]["config"]["weight_scale"], 1);
  workspace_.run({space[0], space[1], "objective=ess_per_gradient", "sampler.draws=99"},
                 "other.db");
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"weight_scale changes the posterior"}),
                                                 says({"fewer than 100 draws"})));
}

TEST_F(BnnStudies, ExactTargetsHoldTheNoiseAtItsFloorAndSaySo) {
  workspace_.write("line.csv",
                   table("x,y", 100, [](int i) { return fmt::format("{},{}", i, 2 * i + 0.5); }));
  const Json found = json({"run", "study.yaml", "--device", "cpu", "--set", "space={hidden: []}",
                           "--set", "sampler={}"});
  EXPECT_NEAR(found["best"]["metrics"]["noise_over_floor"], 1, 0.05);
  EXPECT_LT(found["best"]["metrics"]["r_hat"], 1.05);
  EXPECT_THAT(found["warnings"].get<Names>(), Contains(says({"noise is at its floor"})));
}

TEST_F(BnnStudies, PredictWarnsUntilTheFinalFitIsDone) {
  const studies::Study study =
      workspace_.load({"sampler.final.draws=1e6", "space.step_size=0.008"});
  workspace_.run(study, *engine::open_device({"cpu", 1}, {}), "cut.db", Countdown(47));
  EXPECT_THAT(execute({"predict", "cut.db", "line.csv"}).err, says({"no final model yet"}));
}

TEST_F(BnnStudies, NewFinalSettingsRepeatOnlyTheFinalFit) {
  workspace_.run();
  const Names trials = workspace_.history();
  const Json json = workspace_.run({"sampler.final={chains: 5, draws: 20, warmup: 0}"}).json();
  EXPECT_EQ(workspace_.history(), trials);
  EXPECT_NEAR(json["final"]["metrics"]["gradients"], 5 * 20 * 3, 20);
  EXPECT_THAT(refusal([&] { workspace_.run({"sampler.draws=50"}); }),
              says({"sampler.draws was 100 and is now 50"}));
}

TEST_F(BnnStudies, InterruptedRunsResumeFromCheckpointsToTheSameResult) {
  workspace_.run({}, "whole.db");
  const studies::Study study = workspace_.load({"search.checkpoint_seconds=1e-9"});
  const auto device = engine::open_device({"cpu", 1}, {});
  int runs = 1;
  // No run is long enough for the warm-up alone.
  while (workspace_.run(study, *device, "cut.db", Countdown(9)).stop_reason == "interrupted") {
    ASSERT_LT(++runs, 100);
  }
  EXPECT_GT(runs, 5);
  EXPECT_EQ(workspace_.history("cut.db"), workspace_.history("whole.db"));
  EXPECT_EQ(final_model("cut.db"), final_model("whole.db"));
  EXPECT_THAT(workspace_.query("SELECT count(*) FROM checkpoints", "cut.db"), ElementsAre("0"));
}

TEST_F(BnnStudies, HalvingPrunesOverDrawsAndChangesNoSurvivor) {
  const Names space{"space.step_size=[0.001, 0.002, 0.004, 0.008]", "sampler.draws=300"};
  Names pruned = space;
  pruned.insert(pruned.end(), {"search.pruning=halving", "search.factor=2", "search.rounds=2"});
  const Json halved = workspace_.run(pruned, "halved.db").json();
  EXPECT_EQ(halved["trials"]["pruned"], 2);
  EXPECT_EQ(halved["best"], workspace_.run(space).json()["best"]);
}

TEST_F(BnnStudies, SettingsThatMakeNoSenseAreRefusedByName) {
  EXPECT_THAT(refused({"space.step_size=0"}), says({"space.step_size", "above 0"}));
  EXPECT_THAT(refused({"space.leapfrog_steps=0"}), says({"space.leapfrog_steps"}));
  EXPECT_THAT(refused({"sampler.draws=1"}), says({"sampler.draws", "from 4"}));
  EXPECT_THAT(refused({"sampler.final=100"}), says({"sampler.final", "keys with values"}));
  EXPECT_THAT(refused({"sampler.chain=2"}), says({"unknown key", "chains"}));
  EXPECT_THAT(refused({"space.hidden=[2, 2, 2, 2]"}), says({"the maximum is 3"}));
  EXPECT_THAT(refused({"space.step_size=null", "sampler.warmup=0"}), says({"too short to tune"}));
  EXPECT_THAT(refused({"data.weight=w", "data.split.test=0", "data.split.validation=0"}),
              says({"negative in 1 training event", "absolute or ignore"}));
  EXPECT_NO_THROW(workspace_.load({"data.weight=w", "data.negative_weights=ignore"}));
  EXPECT_THAT(refused({"objective=[ess_per_gradient, rmse]", "data.split.validation=0"}),
              says({"rmse", "there are none"}));
  EXPECT_THAT(refused({"space.noise=constant", "space.noise_shape=student_t"}),
              says({"needs a varying noise"}));
  EXPECT_THAT(refused({"space.noise_shape=log_normal"}), says({"needs regression.positive"}));
  EXPECT_THAT(refused({"space.weight_scale_2=3"}),
              says({"no such hidden layer", "weight_scale_out"}));
  EXPECT_THAT(refused({"space.noise_scale=1", "space.noise_prior_scale=1"}), says({"Remove one"}));
  EXPECT_THAT(refused({"space.hidden=[4096, 4096]"}),
              says({"space.hidden", "1,048,576 parameters"}));
  EXPECT_THAT(refused({"final.seeds=2"}), says({"no ensembles", "sampler.final"}));
  EXPECT_THAT(refused({"data.split.folds=3"}), says({"cannot be cross-validated"}));
  EXPECT_THAT(refused({"search.method=pbt"}), says({"Choose another method"}));
}

TEST_F(BnnStudies, AStoredModelPredictsAsItDidAndRefusesDamage) {
  const results::StudySummary summary =
      workspace_.run({"space.prior_scales=inferred", "space.hidden=[3]"});
  results::sqlite::Connection db = results::open_for_reading(workspace_.path("study.db"));
  const std::unique_ptr<engine::Model> model = results::StudyReader(db, {}).final_model();
  EXPECT_EQ(engine::metrics_json(model->score(workspace_.load().events.test)),
            engine::metrics_json(summary.test));
  const std::pair<const char*, Json> damages[] = {{"widths", {1, 4, 1}},
                                                  {"chains", 0},
                                                  {"chains", 7},
                                                  {"infers_scales", false},
                                                  {"activation", "step"}};
  for (const auto& [key, value] : damages) {
    Json damaged = model->json();
    damaged[key] = value;
    EXPECT_THAT(refusal([&] { engine::model_from_json(damaged); }), says({"damaged"})) << key;
  }
}

TEST_F(BnnStudies, PredictGivesWidthsAndQuantiles) {
  output({"run", "study.yaml", "--device", "cpu"});
  workspace_.write("new.csv", "x\n5\n500\n");
  EXPECT_THAT(output({"predict", "lockstep.db", "new.csv"}),
              StartsWith("prediction,sd_model,sd\n"));
  const Json rows = json({"predict", "lockstep.db", "new.csv", "--quantiles", "0.5,0.8413"});
  const auto cell = [&](int row, const char* name) { return rows[row][name].get<double>(); };
  EXPECT_NEAR(cell(0, "prediction"), 13, 0.25);
  EXPECT_NEAR(cell(0, "sd_model"), 0.7 / std::sqrt(120), 0.015);
  EXPECT_NEAR(cell(0, "sd"), 0.7, 0.1);
  EXPECT_GT(cell(1, "sd_model"), 100 * cell(0, "sd_model"));
  for (const int row : {0, 1}) {
    EXPECT_NEAR(cell(row, "q0.5"), cell(row, "prediction"), 0.1 * cell(row, "sd"));
    EXPECT_NEAR(cell(row, "q0.8413") - cell(row, "q0.5"), cell(row, "sd"), 0.1 * cell(row, "sd"));
  }
  const Exit percent = execute({"predict", "lockstep.db", "new.csv", "--quantiles", "95"});
  EXPECT_EQ(percent.status, 2);
  EXPECT_THAT(percent.err, says({"--quantiles", "below 1"}));
}

TEST_F(BnnStudies, AClassifiersProbabilitiesHaveWidthsToo) {
  const Json found =
      json({"tune", "events.csv", "--target", "label", "--weight", "weight", "--device", "cpu",
            "--set", "model=bnn", "--set", "space.hidden=[2]", "--set",
            "sampler={chains: 2, warmup: 40, draws: 20, max_leapfrog_steps: 16}"});
  EXPECT_GT(found["test"]["auc"], 0.7);
  const Json row = json({"predict", "lockstep.db", "events.csv", "--quantiles", "0.1"})[0];
  EXPECT_NEAR(row["p_signal"].get<double>() + row["p_background"].get<double>(), 1, 1e-12);
  EXPECT_GT(row["sd_model_signal"], 0);
  EXPECT_LT(row["q0.1_signal"], row["p_signal"]);
}

TEST_F(BnnStudies, TheSummarySaysWhenChainsHaveNotMixed) {
  EXPECT_THAT(output({"run", "study.yaml", "--device", "cpu", "--set", "space.step_size=0.02",
                      "--set", "sampler.draws=500"}),
              Not(says({"mixed"})));
  EXPECT_THAT(output({"run", "study.yaml", "--device", "cpu", "--set", "name=slow", "--set",
                      "space.step_size=1e-5"}),
              says({"The chains have not mixed"}));
  EXPECT_THAT(json({"best"})["warnings"][0].get<std::string>(), says({"have not mixed"}));
  EXPECT_THAT(execute({"predict", "lockstep.db", "line.csv"}).err, says({"have not mixed"}));
  EXPECT_THAT(execute({"export", "--format", "cpp", "-o", "m.h"}).err, says({"have not mixed"}));
  EXPECT_THAT(workspace_.read("m.h"), says({"kWarnings{{\"The chains have not mixed"}));
}

TEST_F(BnnStudies, ARerunMovesPredictionsAsFarAsTheHalvesSay) {
  const auto run = [&](int seed) {
    const std::string name = std::to_string(seed);
    return workspace_
        .run({"space={hidden: [], step_size: 1e-5, leapfrog_steps: 1}", "seed=" + name,
              "sampler={chains: 32, warmup: 0, draws: 10}"},
             name)
        .json()["best"]["metrics"];
  };
  // Chains that stay at their random starts are 32 independent draws. The means of two such runs
  // differ by a normal variate with a standard deviation of 1 / 4.
  constexpr int kRuns = 40;
  double shift = 0;
  for (int seed = 0; seed < kRuns; ++seed) shift += run(seed)["rerun_shift"].get<double>() / kRuns;
  EXPECT_NEAR(shift, std::sqrt(2 / M_PI) / 4, 0.06);
}

TEST_F(BnnStudies, ExportWritesAStanFileForEachChain) {
  output({"run", "study.yaml", "--device", "cpu"});
  const Names command{"export", "lockstep.db", "--format", "stan-csv", "-o", "fit.csv"};
  EXPECT_EQ(json(command), Json({{"files", Names{"fit.csv", "fit_2.csv"}}, {"draws", 400}}));
  EXPECT_THAT(workspace_.read("fit_2.csv"),
              says({"# id = "
                    "2\nlp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__"
                    ",intercept,"
                    "slope.1,weight_out.1.1,bias_out.1,noise_scale,probe.1,"}));
  EXPECT_EQ(execute(command).status, 0);
  workspace_.write("fit_2.csv", "a user's own");
  EXPECT_THAT(execute(command).err, says({"would overwrite fit_2.csv"}));
  workspace_.write("fit_3.csv", "of an earlier export");
  EXPECT_THAT(execute(command).err, says({"fit_3.csv", "Remove it"}));
}

TEST_F(ProgramTest, APlainNetworkHasNoDrawsOrQuantiles) {
  output({"run", "study.yaml", "--device", "cpu", "--set", "search.trials=1"});
  EXPECT_THAT(execute({"export", "--format", "stan-csv", "-o", "fit.csv"}).err, says({"no draws"}));
  EXPECT_THAT(execute({"predict", "lockstep.db", "events.csv", "--quantiles", "0.5"}).err,
              says({"no quantiles"}));
}

}  // namespace
}  // namespace lockstep::test
