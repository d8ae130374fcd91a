// These tests run the program end to end.
#include <nlohmann/json.hpp>

#include "base/system/stopwatch.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

using testing::Not;

class CommandLine : public ProgramTest {};

TEST_F(CommandLine, RunEndsWithTheBestConfigurationAndItsTestScore) {
  const Exit exit = execute({"run", "study.yaml"});
  EXPECT_EQ(exit.status, 0);
  EXPECT_THAT(exit.out, says({"12 trials", "Best: trial", "learning_rate: ", "test auc 0."}));
  EXPECT_THAT(exit.err, says({"12 of 12 trials", "/s, best auc"}));
  EXPECT_THAT(exit.err, Not(says({"\r"})));
  EXPECT_EQ(output({"best"}), exit.out);
}

TEST_F(CommandLine, JsonHasItsPromisedShape) {
  const Json run = json({"run", "--set", "search.trials=7", "study.yaml", "--device", "cpu"});
  EXPECT_EQ(run.at("study"), "toy");
  EXPECT_EQ(run.at("device"), "cpu");
  EXPECT_GT(run.at("seconds"), 0);
  EXPECT_EQ(run.at("trials").dump(), R"({"complete":7,"pruned":0,"failed":0})");
  const Json& best = run.at("best");
  EXPECT_EQ(best.at("score"), best.at("metrics").at("auc"));
  EXPECT_EQ(best.at("config").at("epochs"), 3);
  EXPECT_TRUE(run.at("test").at("auc").is_number());

  EXPECT_EQ(json({"best", "lockstep.db"}), run);
  EXPECT_EQ(json({"list", "lockstep.db"}).at(0), run);
  EXPECT_EQ(json({"trials", "lockstep.db"}).size(), 7);
  EXPECT_EQ(json({"trials", "--top", "2"}).at(0).at("trial"), best.at("trial"));
  EXPECT_EQ(json({"show", "lockstep.db", "6"}).at("curves").at("auc").size(), 3);
  EXPECT_EQ(json({"show", "lockstep.db", "--trial", "2"}).at("trial"), 2);
  EXPECT_EQ(json({"sql", "lockstep.db", "SELECT count(*) AS n, NULL AS n FROM trials"}).dump(),
            R"([{"n":7,"n:1":null}])");
  EXPECT_EQ(json({"predict", "lockstep.db", "events.csv"}).size(), 300);
  EXPECT_EQ(json({"check", "study.yaml"}).at("events").at("train").at("events"), 180);
}

TEST_F(CommandLine, AProfileSplitsTheWholeWallTime) {
  const Stopwatch clock;
  const Exit exit = execute({"run", "study.yaml", "--profile", "--json", "--device-memory", "1M",
                             "--set", "final.finalists=2"});
  const Json run = Json::parse(exit.out);
  const Json& profile = run.at("profile");
  const double wall = profile.at("wall_seconds");
  EXPECT_LT(wall, clock.seconds());
  EXPECT_GT(wall, run.at("seconds"));
  double sum = 0;
  for (const auto& part : profile.at("seconds").items()) {
    EXPECT_GT(part.value(), 0) << part.key();
    sum += part.value().get<double>();
  }
  EXPECT_NEAR(sum, wall, 1e-9);
  const double kernels = profile.at("seconds").at("kernels");
  EXPECT_NEAR(profile.at("outside_kernels"), 1 - kernels / wall, 1e-9);
  EXPECT_EQ(profile.at("overlapped_seconds").at("kernels"), 0);
  EXPECT_GT(profile.at("peak_host_bytes"), 1 << 20);
  EXPECT_GT(profile.at("peak_device_bytes"), 240 * 6 * sizeof(float));
  EXPECT_LE(profile.at("peak_device_bytes"), 1 << 20);
  EXPECT_THAT(exit.err, says({"reading events", "SQLite", "100.0%", "iB on the host"}));
  EXPECT_THAT(execute({"run", "study.yaml"}).err, Not(says({"wall time"})));
}

TEST_F(CommandLine, AProfileCountsTheModelsThatEachKernelTrained) {
  const Exit exit = execute({"run", "study.yaml", "--profile", "--json", "--device", "cpu", "--set",
                             "space.batch_size=[1, 64]", "--set", "space.hidden=[32]", "--set",
                             "search={method: sobol, trials: 12}"});
  const Json counts = Json::parse(exit.out).at("profile").at("models_by_kernel");
  ASSERT_EQ(counts.size(), 2);
  EXPECT_EQ(counts.front().get<int>() + counts.back().get<int>(), 12);
  for (const auto& kernel : counts.items()) EXPECT_THAT(exit.err, says({"\n" + kernel.key()}));
}

TEST_F(CommandLine, HostMemoryGrowsByLittleMoreThanEightBytesACell) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer holds on to freed memory";
#endif
  constexpr int kFeatures = 50;
  const auto peak_with = [&](int events) -> double {
    std::string csv;
    for (int event = 0; event < events; ++event) {
      for (int i = 0; i < kFeatures; ++i) csv += std::to_string(1000 + event * (i + 7) % 991) + ",";
      csv += event % 2 == 0 ? "a\n" : "b\n";
    }
    workspace_.write("wide.csv", csv);
    workspace_.write("wide.yaml",
                     "data: {path: wide.csv, target: -1}\nspace: {hidden: [], epochs: 1}");
    const Json run = json({"run", "wide.yaml", "--profile", "--device", "cpu", "--threads", "1",
                           "--db", std::to_string(events)});
    return run.at("profile").at("peak_host_bytes");
  };
  // The limit is twice the float32 size, plus 1 GiB for each 10 million events.
  constexpr double kBytesPerEvent = 2 * 4 * kFeatures + 107;
  EXPECT_LT((peak_with(120000) - peak_with(20000)) / 100000, kBytesPerEvent);
}

TEST_F(CommandLine, QueriesPrintTables) {
  workspace_.run({}, "lockstep.db");
  EXPECT_THAT(output({"list"}), says({"study  complete", "toy    12"}));
  EXPECT_THAT(output({"trials"}), says({"hidden", "learning_rate", "\n11 "}));
  EXPECT_THAT(output({"trials"}), Not(says({"epochs"})));
  EXPECT_THAT(output({"show", "lockstep.db", "11"}), says({"from trial", "step", "train_loss"}));
  EXPECT_EQ(output({"sql", "lockstep.db", "SELECT 1 AS one, 'x' AS letter"}),
            "one  letter\n1    x\n");
  EXPECT_THAT(output({"check", "study.yaml"}), says({"is valid", "class signal (signal)", "pt1"}));
}

TEST_F(CommandLine, PredictAndGenerateWriteCsvAndOverwriteNoInput) {
  EXPECT_EQ(output({"generate", "--events", "3e2", "--seed", "1"}), workspace_.read("events.csv"));
  workspace_.run();
  const std::string printed = output({"predict", "study.db", "events.csv"});
  EXPECT_THAT(printed, testing::StartsWith("prediction,p_background,p_signal\n"));
  EXPECT_EQ(output({"predict", "study.db", "events.csv", "-o", "out.csv"}), "");
  EXPECT_EQ(workspace_.read("out.csv"), printed);
  for (const char* existing : {"events.csv", "study.db"}) {
    const std::string before = workspace_.read(existing);
    EXPECT_EQ(execute({"predict", "study.db", "events.csv", "-o", existing}).status, 2);
    EXPECT_EQ(workspace_.read(existing), before);
  }
  EXPECT_EQ(execute({"generate", "-o", "/dev/full"}).status, 1);
}

TEST_F(CommandLine, EveryCommandThatReadsADataFileTakesItsEncoding) {
  const auto events = [](const std::string& name) {
    return table(name + ",label,weight", 60,
                 [](int i) { return fmt::format("{}.5,{},1", i, i % 2); });
  };
  workspace_.write("events.csv", events("café"));
  workspace_.write("old.csv", events("caf\xE9"));
  output({"run", "study.yaml", "--device", "cpu", "--set", "search.keep_models=1"});
  const std::string other = json({"best"}).at("best").at("trial") == 0 ? "1" : "0";
  for (Names command :
       {Names{"convert", "old.csv"},
        {"tune", "old.csv", "--target", "label", "--dry-run", "--device", "cpu"},
        {"check", "study.yaml", "--set", "data.path=old.csv"},
        {"run", "study.yaml", "--set", "data.path=old.csv", "--db", "old.db"},
        {"predict", "lockstep.db", "old.csv"},
        {"generate", "--from", "old.csv", "--column", "café"},
        {"importance", "--data", "old.csv"},
        {"export", "--format", "cpp", "-o", "m.hpp", "--trial", other, "--data", "old.csv"},
        {"bench", "--read", "old.csv"}}) {
    SCOPED_TRACE(command[0]);
    EXPECT_THAT(execute(command).err, says({"old.csv", "not text in UTF-8", "--encoding"}));
    command.insert(command.end(), {"--encoding", "latin1"});
    output(command);
    command.back() = "latin0ne";
    EXPECT_THAT(execute(command).err, says({"--encoding", "not a known encoding"}));
  }
}

TEST_F(CommandLine, BadInputExitsWithTwoAndWritesNothing) {
  workspace_.write("bad.csv", "x,label,weight\n1,a,1\n2,b,inf\n");
  const std::vector<std::pair<Names, std::string>> cases{
      {{}, "Usage"},
      {{"rnu"}, "Did you mean \"run\"?"},
      {{"run"}, "lockstep run --help"},
      {{"run", "absent.yaml"}, "absent.yaml"},
      {{"run", "study.yaml", "--threads", "0"}, "--threads"},
      {{"run", "study.yaml", "--device-memory", "lots"}, "such as 512M"},
      {{"run", "study.yaml", "--device-memory", "1K"}, "--device-memory allows 1 KiB"},
      {{"run", "study.yaml", "--device", "gpu"}, "no device \"gpu\""},
      {{"run", "study.yaml", "--device", "cuda:99"}, "error: "},
      {{"run", "study.yaml", "--set", "space.epoch=3"}, "Did you mean \"epochs\"?"},
      {{"run", "study.yaml", "--set", "data.path=bad.csv"}, "bad.csv, line 3, column \"weight\""},
      {{"run", "study.yaml", "--db", "absent/x.db"}, "cannot open"},
      {{"best"}, "lockstep.db"},
      {{"bench", "unifrom"}, "Did you mean \"uniform\"?"},
      {{"bench", "--sweep", "width", "--networks", "2"}, "sweep likelihood or gmm"},
  };
  for (const auto& [arguments, message] : cases) {
    const Exit exit = execute(arguments);
    EXPECT_EQ(exit.status, 2) << join(arguments);
    EXPECT_EQ(exit.out, "");
    EXPECT_THAT(exit.err, says({message}));
    EXPECT_FALSE(std::filesystem::exists(workspace_.path("lockstep.db")));
  }
}

}  // namespace
}  // namespace lockstep::test
