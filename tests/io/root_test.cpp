// These tests read and write ROOT files through lockstep-root. CI also runs them on a copy of the
// programs without it, where uproot serves the files.
#include <nlohmann/json.hpp>

#include "base/system/companion_files.hpp"
#include "tests/support/file_makers.hpp"
#include "tests/support/process.hpp"
#include "tests/support/reading.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;

class RootFiles : public ProgramTest {
 protected:
  void SetUp() override {
    if (!find_companion("make_root_file")) GTEST_SKIP() << "this build has no ROOT";
    ASSERT_EQ(Process(workspace_, {"made.root"}, "make_root_file").wait().status, 0);
  }

  // Reads one entry at a time, so that each block starts afresh.
  Names read(const std::string& address, const Names& columns, const Names& cuts = {}) {
    const Reading reading{.address = io::TableAddress::parse(workspace_.path(address)),
                          .options = {.block_bytes = 1},
                          .columns = columns,
                          .cuts = cuts};
    return reading.read(workspace_.collect_warnings());
  }

  std::string refused(const std::string& address, const Names& columns = {"passes"}) {
    return refusal([&] { read(address, columns); });
  }
};

TEST_F(RootFiles, ATreeAndAnNtupleGiveTheSameColumns) {
  for (const char* address : {"made.root:folder/tree", "made.root:ntuple"}) {
    EXPECT_THAT(read(address, {"2*b-tag", "passes", "kind", "jets[0]", "jets[-1]", "size(jets)",
                               "sum(jets > 15)", "fixed[1]"}),
                ElementsAre("2*b-tag: 0 1 2", "passes: 1 0 1", "kind: 'mu' 'NA' 'NA'",
                            "jets[0]: _ 10 20", "jets[-1]: _ 10 19", "size(jets): 0 1 2",
                            "sum(jets > 15): 0 0 2", "fixed[1]: 0 -1 -2"))
        << address;
  }
}

TEST_F(RootFiles, MembersOfObjectsAndListsOfLeavesAreColumns) {
  EXPECT_THAT(
      read("made.root:folder/tree", {"point.y", "counted[1]", "marker.fMarkerSize"}, {"passes"}),
      ElementsAre("point.y: 0 -1", "counted[1]: _ 19", "marker.fMarkerSize: 1 2"));
  EXPECT_THAT(read("made.root:ntuple", {"max(pairs._0)"}), ElementsAre("max(pairs._0): 0 0.5 1"));
}

TEST_F(RootFiles, WhatCannotBeReadIsNamed) {
  EXPECT_THAT(refused("made.root"), says({"several trees: folder/tree, ntuple.", "data.tree"}));
  EXPECT_THAT(refused("made.root:folder/tree", {"late"}),
              says({"late has 2 entries, and its tree 3"}));
  EXPECT_THAT(refused("made.root:ntupel"), says({"Did you mean \"ntuple\""}));
  EXPECT_THAT(refused("made.root:ntuple", {"jets"}), says({"array for each row", "x[0]"}));
  EXPECT_THAT(refused("made.root:folder/tree", {"words"}),
              says({"\"words\" holds vector<string>"}));
  EXPECT_THAT(refused("made.root:ntuple", {"jets[0] + sum(jets * fixed)"}),
              says({"entry 0", "different lengths"}));
}

TEST_F(RootFiles, ADamagedFileIsRefusedAndAnOddNameIsNot) {
  const std::string bytes = workspace_.read("made.root");
  workspace_.write("cut.root", bytes.substr(0, bytes.size() / 2));
  EXPECT_THAT(refused("cut.root:ntuple"), says({"cannot read", "cut.root"}));
  workspace_.write("junk.root", bytes.substr(0, 8) + std::string(500, '\xFF'));
  EXPECT_THAT(refused("junk.root"), says({"cannot read", "junk.root"}));
  workspace_.write("a#b?$c.gz", gzip_file(bytes));
  EXPECT_THAT(read("a#b?$c.gz:ntuple", {"passes"}), ElementsAre("passes: 1 0 1"));
}

TEST_F(RootFiles, AFriendTreeHasAnEntryForEachOfTheFileAndKeepsEveryDigit) {
  workspace_.write("train.csv", table("b-tag,y", 100, [](int i) {
                     return fmt::format("{},{}", i / 100.0, i < 50 ? "low" : "very high");
                   }));
  workspace_.write("study.yaml",
                   "data: {path: train.csv, target: y, cut: b-tag > 0.1}\nspace: {epochs: 2}\n");
  output({"run", "study.yaml", "--device", "cpu"});
  const Names predict{"predict", "lockstep.db", "made.root:ntuple", "--keep", "event"};
  const Json expected = json(predict);
  Names to_file = predict;
  to_file.insert(to_file.end(), {"-o", "friend.root"});
  output(to_file);
  const Json found = json({"convert", "friend.root:lockstep"});
  ASSERT_EQ(found.size(), 3);
  for (size_t row = 0; row < found.size(); ++row) {
    EXPECT_EQ(found[row]["p_very_high"], expected[row]["p_very high"]);
    EXPECT_EQ(found[row]["prediction"], expected[row]["prediction"]);
  }
  EXPECT_EQ(expected[2]["event"], "18446744073709551614");
  EXPECT_EQ(found[2]["event"], "18446744073709551614");
  EXPECT_THAT(refused("friend.root", {"event % 2"}), says({"entry 0", "more digits"}));
  EXPECT_THAT(execute({"predict", "lockstep.db", "made.root:ntuple", "-o", "made.root"}).err,
              says({"would overwrite"}));
}

TEST_F(RootFiles, TmvasExampleRuns) {
  const std::filesystem::path study =
      std::filesystem::absolute(shared_folder() / "studies/tmva.yaml");
  if (!std::filesystem::exists(study)) GTEST_SKIP() << "there is no " << study;
  const Json result = json(
      {"run", study, "--device", "cpu", "--set", "search.trials=2", "--set", "space.epochs=10"});
  EXPECT_GT(result["test"]["auc"], 0.85);
}

using WithoutRoot = ProgramTest;

TEST_F(WithoutRoot, TheMessageSaysHowToGetIt) {
  const std::filesystem::path tests = std::filesystem::read_symlink("/proc/self/exe");
  std::filesystem::copy_file(tests.parent_path() / "lockstep", workspace_.path("alone"));
  workspace_.write("in.root", std::string("root\0\0\0\0", 8));
  const Exit exit =
      Process(workspace_, {"PATH=", "LOCKSTEP_PYTHON=absent", "./alone", "convert", "in.root"},
              "/usr/bin/env")
          .wait();
  EXPECT_EQ(exit.status, 2);
  EXPECT_THAT(exit.err, says({"in.root", "Install Python with uproot"}));
}

}  // namespace
}  // namespace lockstep::test
