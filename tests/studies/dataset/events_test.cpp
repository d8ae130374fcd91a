// These tests follow files to split and weighted events.
#include <set>

#include "studies/dataset/split.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

std::string sorted_classes() {
  return table("x,y", 100, [](int i) { return fmt::format("{},{}", 99 - i, i < 80 ? 0 : 1); });
}

std::string weighted(const std::vector<double>& cycle) {
  return table("x,y,w", 600, [&](int i) {
    return fmt::format("{}.5,{},{}", i, i % 2, cycle[i / 2 % cycle.size()]);
  });
}

const Numbers& x_of(const engine::Sample& sample) { return sample.features.column("x").numbers; }

class EventLoading : public StudyTest {
 protected:
  engine::Events load(const std::string& csv, const std::string& data = "target: y") {
    return workspace_.load_table(csv, data).events;
  }

  std::string refused(const std::string& csv, const std::string& data = "target: y") {
    return refusal([&] { load(csv, data); });
  }
};

TEST_F(EventLoading, TheSplitIsStratifiedSeededAndComplete) {
  const engine::Events events = load(sorted_classes());
  EXPECT_THAT(events.train.class_counts(2), ElementsAre(48, 12));
  EXPECT_THAT(events.validation.class_counts(2), ElementsAre(16, 4));
  EXPECT_THAT(events.test.class_counts(2), ElementsAre(16, 4));
  std::set<double> seen;
  for (const engine::Sample* sample : {&events.train, &events.validation, &events.test}) {
    seen.insert(x_of(*sample).begin(), x_of(*sample).end());
  }
  EXPECT_EQ(seen.size(), 100);
  EXPECT_EQ(x_of(workspace_.load().events.test), x_of(events.test));
  EXPECT_NE(x_of(workspace_.load({"seed=1"}).events.test), x_of(events.test));
}

TEST_F(EventLoading, EachFoldKnowsTheGroupsOrTimesOfItsEventsAndTheHashDoesNot) {
  const std::string csv =
      table("x,y,key", 200, [](int i) { return fmt::format("{}.5,{},{}", i, i % 2, 50 - i / 4); });
  for (const std::string by : {"group", "time"}) {
    engine::Events events = load(csv, fmt::format("target: y, split: {{{}: key, folds: 2}}", by));
    for (const int fold : {1, events.refit_folds().front()}) {
      const engine::Sample train = events.training_of(fold);
      const auto& [ids, are_times] = train.groups;
      EXPECT_EQ(are_times, by == "time");
      ASSERT_EQ(ids.size(), train.size());
      for (size_t row = 1; row < ids.size(); ++row) {
        const auto key_at = [&](size_t at) { return static_cast<int>(x_of(train)[at]) / 4; };
        EXPECT_EQ(ids[row] == ids[row - 1], key_at(row) == key_at(row - 1));
        EXPECT_TRUE(!are_times || ids[row] <= ids[row - 1]);
      }
    }
    const std::string hash = events.hash();
    events.train.groups = {};
    EXPECT_EQ(events.hash(), hash);
  }
}

TEST(RowGroups, CopiesJoinTheirGroupsAndTakeTheirEarliestTime) {
  // Row 2 is a copy of row 0, and row 4 comes from a validation file.
  const studies::SplitKeys rows{
      .keys = {3, 0, 1, 1}, .rows = 5, .originals = {0, 1, 0, 3, 4}, .drops_separated = true};
  EXPECT_THAT(row_groups(rows, studies::SplitBy::kRandom).ids, ElementsAre(0, 1, 0, 3, 4));
  EXPECT_THAT(row_groups(rows, studies::SplitBy::kGroup).ids, ElementsAre(0, 1, 0, 0, 4));
  EXPECT_THAT(row_groups(rows, studies::SplitBy::kTime).ids,
              ElementsAre(1, 0, 1, 1, testing::Gt(3)));
}

TEST_F(EventLoading, OverAThousandCategoriesAreIndexedOrPooledWithAWarning) {
  const std::string csv = table("x,id,y", 6600, [](int i) {
    return fmt::format("{}.5,k{},{}", i * 37 % 6600, i % 1100, i % 7 % 2);
  });
  EXPECT_THAT(refused(csv), says({"1,100 different texts", "space.category_embedding"}));
  EXPECT_THAT(workspace_.load_error({"space.category_embedding=0"}), says({"1,100 different"}));
  workspace_.load({"space.category_embedding=4"});
  EXPECT_THAT(workspace_.warnings(), IsEmpty());
  workspace_.load(
      {"space.min_category_count=2", "data.split.test=0", "data.split.validation=0.01"});
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"\"id\"", "1,000 commonest"})));
}

TEST_F(EventLoading, SeveralFilesAreMatchedByNameAndMayBeWholeSamples) {
  workspace_.write("valid.csv", "y,x\n1,-1\n0,-2\n");
  workspace_.write("test.csv", "x,y,extra\n-3,0,9\n-4,1.0,9\n");
  const engine::Events events =
      load(sorted_classes(), "target: y, validation: valid.csv, test: [test.csv]");
  EXPECT_EQ(events.train.size(), 100);
  EXPECT_THAT(x_of(events.validation), ElementsAre(-1, -2));
  EXPECT_THAT(events.validation.targets, ElementsAre(1, 0));
  EXPECT_THAT(events.test.targets, ElementsAre(0, 1));
  EXPECT_THAT(workspace_.warnings(), Contains(says({"test.csv", "extra"})));

  workspace_.write("test.csv", "X,y\n1,0\n");
  EXPECT_THAT(refused(sorted_classes(), "target: y, test: test.csv"),
              says({"test.csv has no column \"x\"", "Did you mean \"X\"?"}));
  workspace_.write("test.csv", "x,y\n1,2\n2,2\n");
  EXPECT_THAT(refused(sorted_classes(), "target: y, test: test.csv"), says({"no class \"2\""}));
  EXPECT_THAT(refused(sorted_classes(), "target: y, test: ./events.csv"), says({"given twice"}));
}

TEST_F(EventLoading, ColumnsAreGivenByNameOrPosition) {
  const std::string csv =
      table(",a,b,c,y", 20, [](int i) { return fmt::format("{0},{0}.5,{1},1,{1}", i, i % 2); });
  const auto features = [&](const std::string& data) {
    return join(names_of(load(csv, data).train.features.columns));
  };
  EXPECT_EQ(features("target: -1"), "a, b, c");
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"column 0 has no name"})));
  EXPECT_EQ(features("target: y, ignore: [b], weight: 3"), "a");
  EXPECT_EQ(features("target: y, features: [c, 1]"), "c, a");
  EXPECT_TRUE(load(csv, "target: y, categorical: b").train.features.column("b").is_text);
  EXPECT_THAT(refused(csv, "target: Y"), says({"study.yaml, line 1, data.target", "mean \"y\"?"}));
  EXPECT_THAT(refused(csv, "target: 5"), says({"5 columns", "none at 5"}));
  EXPECT_THAT(refused(csv, "target: y, features: [a, y]"), says({"already given as data.target"}));
  EXPECT_THAT(refused(csv, "target: y, ignore: [a, b, c]"), says({"no column left"}));
}

TEST_F(EventLoading, TheTaskFollowsFromTheTargetUnlessItIsGiven) {
  const std::string csv =
      table("x,y,z", 30, [](int i) { return fmt::format("{0}.25,{1},{0}.5", i, i % 3); });
  EXPECT_THAT(load(csv).target.classes, ElementsAre("0", "1", "2"));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"taken as classes", "data.task"})));
  EXPECT_EQ(workspace_.load({"objective=mae"}).events.target.task, engine::Task::kRegression);
  EXPECT_EQ(load(csv, "target: y, task: regression").target.task, engine::Task::kRegression);
  EXPECT_EQ(load(csv, "target: z").target.task, engine::Task::kRegression);
  EXPECT_EQ(load(csv, "target: [y, z]").train.targets.size(), 2 * 18);
  EXPECT_EQ(load(csv + "30,3,0\n31,9,0\n").target.task, engine::Task::kRegression);
  EXPECT_THAT(workspace_.warnings(), Contains(says({"5 different", "taken as a quantity"})));
  EXPECT_THAT(refused(csv, "target: y, signal: 1"), says({"needs two classes"}));
}

TEST_F(EventLoading, TheSignalIsNamedOrComesSecond) {
  EXPECT_EQ(load(sorted_classes()).target.signal, 1);
  EXPECT_EQ(load(sorted_classes(), "target: y, signal: 0.0").target.signal, 0);
  EXPECT_THAT(refused(sorted_classes(), "target: y, signal: s"), says({"no class \"s\"", "0, 1"}));
}

TEST_F(EventLoading, ClassesThatCannotBeLearnedOrScoredAreRefused) {
  EXPECT_THAT(refused("x,y\n1,a\n2,a\n3,b\n"),
              says({"events.csv, line 4, column \"y\"", "only row of class \"b\""}));
  EXPECT_THAT(refused("x,y\n1,a\n2,a\n"), says({"holds only \"a\""}));
  EXPECT_THAT(refused("x,y\n1,\n2,\n"), says({"no training event has a target in y"}));
  EXPECT_THAT(refused("x,y\n"), says({"no rows"}));
  EXPECT_THAT(load(sorted_classes() + "5,2\n6,2\n", "target: y, task: classification")
                  .validation.class_counts(3),
              ElementsAre(16, 4, 1));
  EXPECT_THAT(workspace_.warnings(), Contains(says({"test events have no class \"2\""})));
}

TEST_F(EventLoading, AClassOfOneRowTrainsAndGetsAWarning) {
  EXPECT_THAT(load(sorted_classes() + "5.5,2\n").train.class_counts(3), ElementsAre(48, 12, 1));
  EXPECT_THAT(workspace_.warnings(), Contains(says({"1 class has only one row", "line 102"})));
}

TEST_F(EventLoading, ASplitByTimeMayLeaveARareClassUnlearned) {
  const std::string csv = table("x,y,t", 100, [](int i) {
    return fmt::format("{}.5,{},{}", i * 37 % 100, i == 99 ? 2 : i % 2, i);
  });
  EXPECT_EQ(load(csv, "target: y, split: {time: t}").test.class_counts(3)[2], 1);
  EXPECT_THAT(workspace_.warnings(), Contains(says({"training events have no class \"2\""})));
}

TEST_F(EventLoading, RowsWithoutATargetAreCountedAndChangeNothing) {
  const auto rows = [](bool has_gaps) {
    return table("x,y,w,key", 200, [=](int i) {
      const std::string gap = has_gaps && i % 50 == 0 ? "0.25,,9,3\n" : "";
      return gap + fmt::format("{}.5,{},{},{}", i * 37 % 200, i % 2, 1 + i % 3, i / 4);
    });
  };
  for (const std::string keys : {"", ", split: {group: key}", ", task: regression"}) {
    const engine::Events whole = load(rows(false), "target: y, weight: w" + keys);
    const engine::Events found = load(rows(true), "target: y, weight: w" + keys);
    EXPECT_THAT(workspace_.warnings(), Contains(says({"4 rows are left out", "line 2,"})));
    EXPECT_EQ(x_of(found.train), x_of(whole.train));
    EXPECT_EQ(found.train.targets, whole.train.targets);
    EXPECT_EQ(found.test.weights, whole.test.weights);
  }
}

TEST_F(EventLoading, ALabelSpeltAsMissingIsAClassOnlyInQuotes) {
  const auto rows = [](const Names& labels) {
    return table("x,y", 60, [&](int i) { return fmt::format("{}.5,{}", i, labels[i % 3]); });
  };
  EXPECT_THAT(load(rows({"AS", "EU", "\"NA\""}), "target: y, cut: x > 9").target.classes,
              ElementsAre("AS", "EU", "NA"));
  EXPECT_THAT(refused(rows({"AS", "EU", "NA"})), says({"line 4", "\"NA\"", "data.missing"}));
  EXPECT_THAT(load(rows({"AS", "EU", "NA"}), "target: y, missing: [NA]").target.classes,
              ElementsAre("AS", "EU"));
  EXPECT_THAT(load(rows({"AS", "EU", "?"})).target.classes, ElementsAre("AS", "EU"));
  EXPECT_THAT(load(rows({"0", "1", "\"NA\""})).target.classes, ElementsAre("0", "1"));
  EXPECT_THAT(load(rows({"0", "1", "NA"}), "target: y, task: classification").target.classes,
              ElementsAre("0", "1"));
  EXPECT_THAT(load(rows({"FALSE", "TRUE", "NA"})).target.classes, ElementsAre("FALSE", "TRUE"));
}

TEST_F(EventLoading, ASentinelIsMissingInAQuantityButNotInAClass) {
  const engine::Events events = load(sorted_classes(), "target: y, missing: [0]");
  EXPECT_THAT(events.target.classes, ElementsAre("0", "1"));
  const engine::Events kept = load(sorted_classes(), "target: x, missing: [7]");
  EXPECT_EQ(kept.train.size() + kept.validation.size() + kept.test.size(), 99);
  EXPECT_THAT(workspace_.warnings(), Contains(says({"1 row is left out", "line 94"})));
}

TEST_F(EventLoading, NegativeWeightsTrainUnderThePolicyAndScoreWithTheirSigns) {
  const auto lowest = [](const engine::Sample& sample) { return std::ranges::min(sample.weights); };
  const std::string csv = weighted({1, 1, -0.5});
  EXPECT_EQ(lowest(load(csv, "target: y, weight: w").train), -0.5);
  EXPECT_THAT(workspace_.warnings(),
              ElementsAre(says({"keeps that sign", "data.negative_weights"})));
  for (const auto& [policy, expected] :
       {std::pair{"keep", -0.5}, {"absolute", 0.5}, {"ignore", 0}}) {
    const engine::Events events =
        load(csv, fmt::format("target: y, weight: w, negative_weights: {}", policy));
    EXPECT_EQ(lowest(events.train), expected);
    EXPECT_EQ(lowest(events.validation), -0.5);
    EXPECT_EQ(lowest(events.test), -0.5);
    EXPECT_THAT(workspace_.warnings(), IsEmpty());
    EXPECT_EQ(workspace_.run({}, policy).counts.complete, 1);
  }
}

TEST_F(EventLoading, WeightsThatSumToNothingOrAreMissingAreRefused) {
  EXPECT_THAT(refused(weighted({0}), "target: y, weight: w"),
              says({"data.weight", "0 in every training event"}));
  EXPECT_THAT(refused(weighted({-1}), "target: y, weight: w"),
              says({"data.weight", "of class \"0\"", "more than 0"}));
  EXPECT_THAT(refused(weighted({1}) + "1,1,\n", "target: y, weight: w"),
              says({"line 602, column \"w\"", "weight is missing"}));
}

TEST_F(EventLoading, BalancingGivesEachClassTheSameWeight) {
  const engine::Events events = load(sorted_classes(), "target: y, balance_classes: true");
  for (const engine::Sample* sample : {&events.train, &events.validation, &events.test}) {
    EXPECT_THAT(sample->class_weights(2), Each(testing::DoubleNear(1, 1e-12)));
  }
}

TEST_F(EventLoading, AColumnOfNamesIsFlaggedOrRefused) {
  const auto named = [](int rows) {
    return table("id,y", rows, [](int i) { return fmt::format("n{},{}", i, i % 2); });
  };
  load(named(100));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"column \"id\"", "data.ignore"})));
  EXPECT_THAT(refused(named(1002)), says({"column \"id\"", "1,002", "data.ignore"}));
}

TEST_F(EventLoading, EqualNumbersAreOneClassHoweverTheTaskIsDecided) {
  const std::string csv = table("x,y", 30, [](int i) {
    return fmt::format("{},{}", i, Names{"+1", "1.000e+00", "-1"}[i % 3]);
  });
  for (const char* data :
       {"target: y", "target: y, task: classification", "target: y, signal: +1"}) {
    EXPECT_THAT(load(csv, data).target.classes, ElementsAre("-1", "1")) << data;
  }
}

TEST_F(EventLoading, SuspectColumnsAndClassesAreWarnedAbout) {
  workspace_.write("test.csv",
                   "Unnamed: 0,id,flag,empty,y\n0,0,ON,,no\n0,0,Off,,yes\n0,0,Off,,Yes\n");
  load(table("Unnamed: 0,id,flag,empty,y", 60,
             [](int i) {
               return fmt::format("{0},{0},{1},,{2}", i, i % 2 == 0 ? "On" : "Off",
                                  Names{"no", "yes", "Yes"}[i % 3]);
             }),
       "target: y, test: test.csv");
  EXPECT_THAT(
      workspace_.warnings(),
      ElementsAre(says({"column 0 has no name"}), says({"\"Yes\" as \"yes\""}),
                  says({"\"id\" is an identifier"}), says({"\"empty\" is missing in every"}),
                  says({"test.csv: in 1 of 3 rows", "\"ON\"", "Off, On"})));
}

}  // namespace
}  // namespace lockstep::test
