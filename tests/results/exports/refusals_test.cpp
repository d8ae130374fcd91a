// These tests check what `export` refuses and warns of. The Python tests check its files.
#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class Exports : public ProgramTest {
 protected:
  Exports() {
    workspace_.write("odd.csv", table("t,gap,kind,y", 90, [](int i) {
                       return fmt::format("{},{},{},{}", 1e9 + i % 13,
                                          i % 9 == 0 ? "" : std::to_string(i % 7),
                                          i % 3 == 0 ? "a" : "b", i % 2);
                     }));
  }

  void train(const std::string& study) const {
    workspace_.write("study.yaml", study);
    output({"run", "study.yaml", "--device", "cpu"});
  }

  Exit export_as(const std::string& format, const ProcessLimits& limits = {}) const {
    return execute({"export", "--format", format, "-o", "out.xml"}, limits);
  }
};

TEST_F(Exports, WhatTmvaLacksIsRefusedByName) {
  train(
      "data: {path: odd.csv, target: y}\nspace: {activation: silu, scaling: quantile, "
      "embedding_bins: 4, epochs: 1}\n");
  const Exit exit = export_as("tmva");
  EXPECT_EQ(exit.status, 2);
  EXPECT_THAT(exit.err, says({"activation silu", "scaling: quantile", "embedding_bins",
                              "missing values of column \"gap\"", "categories of column \"kind\"",
                              "--for tmva"}));
  EXPECT_FALSE(std::filesystem::exists(workspace_.path("out.xml")));
}

TEST_F(Exports, EmbeddingsAndStatisticsAreRefusedForTmva) {
  workspace_.write("odd.csv", table("x,kind,y", 300, [](int i) {
                     return fmt::format("{},k{},{}", std::sin(i), i % 5, i % 5 % 2);
                   }));
  train(
      "data: {path: odd.csv, target: y}\nspace: {periodic_embedding: 2, category_embedding: 2, "
      "target_statistics: on, epochs: 1}\n");
  const Exit exit = export_as("tmva");
  EXPECT_EQ(exit.status, 2);
  EXPECT_THAT(exit.err, says({"periodic_embedding", "category_embedding", "target_statistics",
                              "--for tmva"}));
}

TEST_F(Exports, TuningForTmvaRefusesItsColumnsBeforeTraining) {
  Names tune{"tune", "odd.csv", "--target", "y", "--for", "tmva", "--dry-run", "--device", "cpu"};
  EXPECT_THAT(execute(tune).err, says({"\"gap\" has missing values", "alt(x, 0)"}));
  tune.insert(tune.end(), {"--features", "alt(gap, 0),kind == 'a'"});
  const Json study = json(tune)["definition"];
  EXPECT_EQ(study["final"]["ensemble"], 1);
  EXPECT_EQ(study["space"]["embedding_bins"], 0);
  workspace_.write("counts.csv",
                   table("x,y", 40, [](int i) { return fmt::format("{}.5,{}", i, i % 4); }));
  EXPECT_THAT(execute({"tune", "counts.csv", "--target", "y", "--for", "tmva", "--objective",
                       "poisson_deviance"})
                  .err,
              says({"TMVA cannot keep predictions positive"}));
}

TEST_F(Exports, AColumnThatFloat32WouldRoundIsADoubleOrIsRefused) {
  train("data: {path: odd.csv, target: y, features: [t]}\nspace: {epochs: 1}\n");
  EXPECT_THAT(export_as("onnx").err, says({"of type double", "would round t"}));
  EXPECT_THAT(export_as("cpp").err, testing::Not(says({"warning"})));
  const Exit exit = export_as("tmva");
  EXPECT_EQ(exit.status, 2);
  EXPECT_THAT(exit.err, says({"would round t", "--format cpp"}));
}

TEST_F(Exports, ANameThatXmlCannotHoldIsRefused) {
  workspace_.write("odd.csv", table("pt\x1b[0m,y", 40, [](int i) {
                     return fmt::format("{},{}", std::sin(i), i % 2);
                   }));
  train("data: {path: odd.csv, target: y}\nspace: {epochs: 1}\n");
  EXPECT_THAT(export_as("tmva").err, says({"control character"}));
}

TEST_F(Exports, AMixtureHasTrialsAndNoNetworks) {
  train(
      "data: {path: events.csv, ignore: [label, weight]}\nmodel: gmm\nspace: {components: [1, "
      "2]}\nsearch: {method: grid}\n");
  EXPECT_THAT(export_as("onnx").err, says({"this model has none"}));
  EXPECT_EQ(json({"export", "--format", "csv", "-o", "trials.csv"})["trials"], 2);
  EXPECT_THAT(
      workspace_.read("trials.csv"),
      testing::StartsWith("trial,generation,parent,state,score,seconds,reason,components,"));
  EXPECT_THAT(execute({"export", "--format", "csv", "-o", "x", "--trial", "0"}).err,
              says({"all trials"}));
}

TEST_F(Exports, AFailureLeavesAnEarlierFileAndNothingElse) {
  train("data: {path: odd.csv, target: y}\nspace: {hidden: [[128, 128]], epochs: 1}\n");
  workspace_.write("out.xml", "earlier");
  for (const char* format : {"onnx", "cpp", "optuna"}) {
    EXPECT_EQ(export_as(format, {.file_bytes = 40000}).status, 1) << format;
    EXPECT_EQ(workspace_.read("out.xml"), "earlier");
  }
  for (const auto& entry : std::filesystem::directory_iterator(workspace_.path(""))) {
    EXPECT_THAT(entry.path().string(), testing::Not(says({".tmp"})));
  }
  EXPECT_THAT(execute({"export", "--format", "optuna", "-o", "lockstep.db"}).err,
              says({"is a database"}));
}

}  // namespace
}  // namespace lockstep::test
