// These tests run `lockstep tune --model bnn`.

#include <set>

#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class BayesianTuning : public ProgramTest {
 protected:
  // x is uniform from 0 to 1, and `target` gets it and a standard normal number.
  void write(int rows, double (*target)(double, double)) {
    kernels::RandomSequence random(1, kernels::Stream::kToy);
    workspace_.write("t.csv", table("x,y", rows, [&](int /*row*/) {
                       const double x = random.uniform();
                       return fmt::format("{},{}", x, target(x, random.normal()));
                     }));
  }

  Json tune(const Names& more) {
    Names command{"tune", "t.csv",    "--target", "y",         "--model",
                  "bnn",  "--device", "cpu",      "--threads", "2"};
    command.insert(command.end(), more.begin(), more.end());
    return json(command);
  }

  Json plan(Names more = {}) {
    more.emplace_back("--dry-run");
    return tune(more)["definition"];
  }

  Json predict(const std::string& rows) {
    workspace_.write("new.csv", "x\n" + rows);
    return json({"predict", "lockstep.db", "new.csv", "--quantiles", "0.05,0.95"});
  }

  static Names quick() {
    Names flags{"--trials", "2"};
    for (const char* key : {"space.start_epochs=40", "space.hidden=[8]", "sampler.final.chains=4",
                            "sampler.final.warmup=60", "sampler.final.draws=40"}) {
      flags.insert(flags.end(), {"--set", key});
    }
    return flags;
  }
};

TEST_F(BayesianTuning, IntervalsFollowANoiseThatVaries) {
  write(600, [](double x, double z) { return std::sin(3 * x) + (0.05 + 0.5 * x) * z; });
  const Json summary = tune(quick());
  EXPECT_EQ(summary["objective"], "log_predictive_density");
  EXPECT_FALSE(summary["final"]["metrics"].contains("rmse"))
      << "It trained on the validation events.";
  const Json rows = predict("0.1\n0.9\n");
  for (size_t row = 0; const double x : {0.1, 0.9}) {
    const double width = rows[row]["q0.95"].get<double>() - rows[row]["q0.05"].get<double>();
    EXPECT_NEAR(width / (2 * 1.645 * (0.05 + 0.5 * x)), 1, 0.3) << x;
    EXPECT_NEAR(rows[row]["prediction"], std::sin(3 * x), 3 * rows[row]["sd_model"].get<double>());
    ++row;
  }
}

TEST_F(BayesianTuning, AnAmountStaysPositiveFarFromItsEvents) {
  write(300, [](double x, double z) { return (1.01 - x) * std::exp(0.5 * z); });
  EXPECT_THAT(dump(plan()["space"]["noise_shape"]), says({"log_normal"}));
  tune(quick());
  for (const Json& row : predict("1\n3\n100\n")) {
    EXPECT_GE(row["q0.05"], 0);
    EXPECT_GT(row["prediction"], 0);
  }
}

TEST_F(BayesianTuning, TheRecipeGivesWayToTheTargetAndToTheUser) {
  write(300, [](double x, double z) { return std::max(x + z, 0.0); });
  EXPECT_EQ(plan()["space"]["noise_shape"], "normal");
  for (const char* key : {"space.noise_scale=1", "space.noise=constant", "space.hidden=[]"}) {
    const Json definition = plan({"--set", key});
    EXPECT_FALSE(definition["space"].contains("noise_shape")) << key;
    EXPECT_FALSE(definition.contains("regression")) << key;
  }
  EXPECT_EQ(plan({"--set", "space.hidden=[]"})["space"]["embedding_bins"], 0);
  EXPECT_EQ(tune({"--set",
                  "sampler={chains: 2, warmup: 20, draws: 20, max_leapfrog_steps: 4}"})["trials"]
                                                                                       ["complete"],
            1);
}

TEST_F(BayesianTuning, EveryTrialHasOneOfThreeEncodingsAndACpuTriesOneNetwork) {
  write(3000, [](double x, double z) { return x + z; });
  const Json definition = plan();
  EXPECT_EQ(definition["space"]["hidden"], Json::parse("[16, 16, 16]"));
  std::set<std::pair<int, std::string>> encodings;
  for (const Json& preset : definition["search"]["presets"]) {
    encodings.emplace(preset.at("embedding_bins"), preset.at("target_statistics"));
  }
  EXPECT_EQ(encodings, (decltype(encodings){{0, "off"}, {6, "off"}, {6, "on"}}));
}

TEST_F(BayesianTuning, TrialsOfTwoChainsTryEachEncodingFromThreeSetsOfStarts) {
  write(10000, [](double x, double z) { return x + z; });
  const Json definition = plan();
  ASSERT_EQ(definition["sampler"]["chains"], 2);
  std::set<int> replicates;
  for (const Json& preset : definition["search"]["presets"]) {
    if (preset.at("embedding_bins") == 0) replicates.insert(preset.at("replicate").get<int>());
  }
  EXPECT_EQ(replicates, (std::set{0, 1, 2}));
}

TEST_F(BayesianTuning, ASplitByTimeHasValidationRowsOnlyForASearch) {
  write(300, [](double x, double z) { return x + z; });
  EXPECT_EQ(tune({"--dry-run", "--time", "x", "--features", "x"})["events"]["validation"]["events"],
            60);
  EXPECT_EQ(tune({"--dry-run", "--time", "x", "--features", "x", "--set",
                  "sampler.draws=100"})["events"]["validation"]["events"],
            0);
  EXPECT_EQ(plan({"--set", "data.split.validation=0"})["objective"], "esjd_per_gradient");
}

TEST_F(BayesianTuning, ALongerBudgetGoesOnWithTheSameStudy) {
  write(100, [](double x, double z) { return x + 0.1 * z - 1; });
  EXPECT_EQ(plan({"--seconds", "1"})["space"], plan({"--seconds", "1000"})["space"]);
  const Json first = tune(quick());
  Names timed = quick();
  timed.insert(timed.end(), {"--seconds", "1000"});
  const Json second = tune(timed);
  EXPECT_EQ(second["study"], first["study"]);
  EXPECT_EQ(second["best"], first["best"]);
  EXPECT_GT(second["final"]["metrics"]["leapfrog_steps"], 0);
  EXPECT_EQ(workspace_.query("SELECT count(*) FROM results", "lockstep.db"), Names{"2"});
}

}  // namespace
}  // namespace lockstep::test
