#include <nlohmann/json.hpp>

#include "studies/stored/record.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;

class StudyFile : public testing::Test {
 protected:
  // `rest` starts on line 2.
  studies::Study load(const std::string& rest, const Names& overrides = {}) {
    workspace_.write("study.yaml",
                     "data: {path: events.csv, target: label, weight: weight}\n" + rest);
    return workspace_.load(overrides);
  }

  std::string refused(const std::string& rest, const Names& overrides = {}) {
    return refusal([&] { load(rest, overrides); });
  }

  std::string domain(const std::string& name, const std::string& yaml) {
    return dump(studies::definition_json(
        load(fmt::format("space:\n  {}: {}\n", name, yaml)))["space"][name]);
  }

  Workspace workspace_;
};

TEST_F(StudyFile, NeedsOnlyItsData) {
  const studies::Study study = load("");
  EXPECT_EQ(study.name, "study");
  EXPECT_EQ(study.objective().name, "auc");
  EXPECT_EQ(study.method->name, "tpe");
  EXPECT_EQ(study.budget.trials, 256);
  EXPECT_EQ(study.space_size(), 1);
  EXPECT_FALSE(load("search: {method: grid}").budget.trials);
  EXPECT_FALSE(load("search: {seconds: 5}").budget.trials);
}

TEST_F(StudyFile, ScalarsAreFixedListsAreChoicesAndMapsAreRanges) {
  EXPECT_EQ(domain("epochs", "1e2"), "100");
  EXPECT_EQ(domain("dropout", "[0, 0.5]"), "[0.0,0.5]");
  EXPECT_EQ(domain("optimizer", "[adamw, sgd, adam]"), R"(["adam","sgd"])");
  EXPECT_EQ(domain("batch_size", "{max: 64, min: 8, log: yes}"),
            R"({"min":8,"max":64,"log":true})");
  EXPECT_EQ(load("space: {hidden: [64, 32]}").space_size(), 1);
  EXPECT_EQ(load("space: {hidden: []}").space.first().layers("hidden"), search::Layers{});
  EXPECT_EQ(load("space: {hidden: [[64], [64, 32]]}").space_size(), 2);
  EXPECT_EQ(load("space: {hidden: {layers: 2, width: [8, 16, 32]}}").space_size(), 9);
}

TEST_F(StudyFile, ErrorsNameTheirLocationAndAWayOut) {
  const std::vector<std::pair<std::string, Names>> errors{
      {"serach: {}", {"study.yaml, line 2, serach", "Did you mean \"search\"?"}},
      {"space:\n  lerning_rate: 1", {"line 3, space.lerning_rate", "mean \"learning_rate\"?"}},
      {"epochs: 5", {"line 2, epochs", "belongs under space"}},
      {"search: {seed: 5}", {"belongs at the top level"}},
      {"search.trials: 5", {"nest the keys"}},
      {"space:\n  activation: tanh,relu", {"list in brackets"}},
      {"model: mpl", {"line 2, model", "mean \"mlp\"?"}},
      {"objective: AUC", {"mean \"auc\"?"}},
      {"objective: rmse", {"does not measure classification", "data.task"}},
      {"objective: best_epoch", {"not a choice here"}},
      {"objective: parameters", {"a further objective", "[auc, parameters]"}},
      {"objective: [auc, auc]", {"given twice"}},
      {"physics: {background_efficiency: 5}", {"physics.background_efficiency", "below 1"}},
      {"search: {method: pbt}", {"none that can change varies", "learning_rate"}},
      {"search: {method: pbt, pruning: halving}", {"search.pruning", "in its own way"}},
      {"search: {folds: 2}", {"search.folds", "have 1 fold"}},
      {"final: {ensemble: 0}", {"final.ensemble"}},
      {"precision: half", {"auto, mixed, float32"}},
      {"seed: -1", {"line 2, seed", "whole number"}},
      {"seed: 1\nseed: 2", {"line 3", "already given at", "line 2"}},
      {"space: {activation: [tanh, rleu]}", {"space.activation", "mean \"relu\"?"}},
      {"space: {activation: {min: 1, max: 2}}", {"expected one of linear"}},
      {"space: {epochs: 2.5}", {"whole number", "\"2.5\""}},
      {"space: {epochs: []}", {"at least one choice"}},
      {"space:\n  epochs:", {"line 3", "found no value"}},
      {"space: {dropout: 1}", {"from 0 to 0.99"}},
      {"space: {learning_rate: .nan}", {"a number above 0"}},
      {"space: {dropout: {min: 0.5, max: 0.1}}", {"min, 0.5, is above max, 0.1"}},
      {"space: {dropout: {min: 0, max: 0.5, log: true}}", {"log range cannot reach 0"}},
      {"space: {dropout: {min: 0, max: 0.5, step: 0}}", {"space.dropout.step", "above 0"}},
      {"space: {dropout: {min: 0, max: 0.5, step: 2}}", {"wider than the range"}},
      {"space: {dropout: {min: 0}}", {"\"max\" is missing"}},
      {"space: {dropout: {min:0, max: 1}}", {"space after the colon"}},
      {"space: {hidden: 64}", {"such as [64, 32]"}},
      {"space: {hidden: [64, [32]]}", {"list of widths"}},
      {"space: {hidden: [0]}", {"from 1 to 65536"}},
      {"space: {hidden: [1, 1, 1, 1, 1, 1, 1]}", {"7 hidden layers", "list of lists"}},
      {"space: [epochs]", {"expected keys with values"}},
      {"search: {method: hillclimb}", {"mean \"hill_climb\"?"}},
      {"search: {trials: 0}", {"search.trials", "from 1"}},
      {"search: {seconds: 0}", {"above 0"}},
      {"space: {epochs: [1, 2}", {"line 2", "not valid YAML"}},
      {"space:\n\tepochs: 1", {"line 3"}},
      {"---\nseed: 1", {"second YAML document"}},
      {"seed: &a [*a]", {"inside its anchor"}},
  };
  for (const auto& error : errors) EXPECT_THAT(refused(error.first), says(error.second));
}

TEST_F(StudyFile, ErrorsInTheDataSectionNameTheirKey) {
  EXPECT_THAT(refused("", {"data.path=" + workspace_.path("event.csv")}),
              says({"--set, data.path", "no file", "mean \"events.csv\"?"}));
  EXPECT_THAT(refused("", {"data.target=null"}), says({"data.target", "--target", "pt1, eta1"}));
  EXPECT_THAT(refused("", {"data.split.test=20"}), says({"data.split.test", "such as 0.2"}));
  EXPECT_THAT(refused("", {"data.split.test=0.8"}), says({"no events for training"}));
  EXPECT_THAT(refused("", {"data.split.validation=0"}),
              says({"validation events, and there are none"}));
}

TEST_F(StudyFile, AliasesWorkButCannotBlowUp) {
  EXPECT_EQ(load("space: {epochs: &n [1, 2], patience: *n}").space_size(), 4);
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  }
  EXPECT_THAT(refused(bomb), says({"more than 200,000 values"}));
  workspace_.write("study.yaml", ",");  // yaml-cpp sees documents without end in this
  EXPECT_THAT(refusal([&] { workspace_.load(); }), says({"not valid YAML"}));
}

TEST_F(StudyFile, SetChangesAddsAndRemovesKeys) {
  const studies::Study study = load("seed: 4\nsearch: {trials: 5}",
                                    {"search.trials=32", "space.hidden=[[8], [16]]", "seed=null"});
  EXPECT_EQ(study.budget.trials, 32);
  EXPECT_EQ(study.space_size(), 2);
  EXPECT_EQ(study.search.seed, 0);
  EXPECT_THAT(refused("", {"search.trails=3"}), says({"--set, search.trails", "mean \"trials\"?"}));
  EXPECT_THAT(refused("", {"trials"}), says({"KEY=VALUE"}));
}

TEST_F(StudyFile, KeysWithoutEffectAreWarnedAbout) {
  load("space: {momentum: 0.9, epochs: [1, 2]}\nsearch: {points: 3}");
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"space.momentum", "optimizer is sgd"}),
                                                 says({"search.points", "method is grid"})));
}

TEST_F(StudyFile, TheStoredDefinitionIsTheSameStudy) {
  const results::StudyRecord original =
      studies::record_of(workspace_.load({"data.missing=[-999, none]"}));
  workspace_.write("study.yaml", original.definition);
  const results::StudyRecord again = studies::record_of(workspace_.load());
  EXPECT_EQ(again.definition, original.definition);
  EXPECT_EQ(again.identity, original.identity);
  EXPECT_EQ(again.events, original.events);
}

TEST_F(StudyFile, TheEncodingIsStoredButIsNoPartOfAStudysIdentity) {
  const std::string rows = workspace_.read("events.csv");
  workspace_.write("events.csv", "é" + rows);
  const results::StudyRecord original = studies::record_of(load(""));
  workspace_.write("events.csv", "\xE9" + rows);
  EXPECT_THAT(refused(""), says({"events.csv, line 1", "data.encoding"}));
  EXPECT_THAT(refused("", {"data.encoding=klingon"}),
              says({"--set, data.encoding", "not a known"}));
  const results::StudyRecord named = studies::record_of(load("", {"data.encoding=latin1"}));
  EXPECT_THAT(studies::changes_between(original, named), testing::IsEmpty());
  workspace_.write("study.yaml", named.definition);
  EXPECT_EQ(studies::record_of(workspace_.load()).events, original.events);
}

TEST_F(StudyFile, ASearchThatCannotCoverItsSpaceIsWarnedAbout) {
  load("search: {trials: 50}");
  load("search: {method: grid, trials: 2}\nspace: {epochs: [1, 2, 3]}");
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"nothing under space varies"}),
                                                 says({"first 2 of the grid's 3 points"})));
}

}  // namespace
}  // namespace lockstep::test
