// These tests cover what a C++ program, a shell or a new installation meets first.
#include "lockstep/lockstep.hpp"

#include "studies/dataset/toy.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

using Library = ProgramTest;

TEST_F(Library, EventsInMemoryGiveTheTrialsOfTheirFile) {
  const Table events = studies::generate_toy_events(300, 1);
  const std::string database = workspace_.path("memory.db");
  run_study_on(events, workspace_.read("study.yaml"), {.database = database, .device = {"cpu"}});
  run_study_file(workspace_.path("study.yaml"),
                 {.database = workspace_.path("file.db"), .device = {"cpu"}});
  EXPECT_TRUE(workspace_.history("memory.db") == workspace_.history("file.db"));
  EXPECT_EQ(predict_table(events, {database}).column("p_signal").numbers[7],
            json({"predict", "file.db", "events.csv"}).at(7).at("p_signal"));
  EXPECT_THAT(execute({"importance", "memory.db", "--only", "features"}).err,
              says({"memory", "--data"}));
  output({"importance", "memory.db", "--data", "events.csv"});
}

TEST_F(Library, AMalformedTableIsRefused) {
  const auto refused = [&](const Column& second) {
    const Table events{{{.name = "x", .numbers = std::vector<double>{1, 2}}, second}};
    return refusal(
        [&] { run_study_on(events, "data: {target: y}", {workspace_.path("none.db")}); });
  };
  EXPECT_THAT(refused({.name = "y", .numbers = std::vector<double>{1}}), says({"\"y\" has 1 row"}));
  EXPECT_THAT(refused({.name = "y", .is_text = true, .codes = {0, 1}, .levels = {"a"}}),
              says({"no index of its levels"}));
}

TEST_F(Library, TheExampleLearnsItsRing) {
  EXPECT_THAT(Process(workspace_, {}, "in_memory").wait().out, says({"test auc 0.99", "\n9"}));
}

TEST_F(Library, TheVersionNamesTheBuildAndTheDevices) {
  EXPECT_THAT(output({"--version"}),
              says({"lockstep 0.", "CUDA", "MPI", "ROOT", "cpu has ", "baseline"}));
}

TEST_F(Library, BashCompletesCommandsFlagsAndValues) {
  workspace_.write("complete.sh", output({"completion", "bash"}));
  const auto offered = [&](const std::string& line) {
    const std::string script = fmt::format(
        ". ./complete.sh; COMP_WORDS=(lockstep {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); "
        "_lockstep; echo -n ${{COMPREPLY[@]}}",
        line);
    return Process(workspace_, {"-c", script}, "/bin/bash").wait().out;
  };
  EXPECT_EQ(offered("co"), "compare convert completion");
  EXPECT_EQ(offered("trials --so"), "--sort");
  EXPECT_EQ(offered("export --format o"), "onnx optuna");
  EXPECT_EQ(offered("run stu"), "");  // The shell completes file names itself.
}

}  // namespace
}  // namespace lockstep::test
