// These tests follow a table's types through a study: its classes, its split and its predictions.
#include "engine/data/calendar.hpp"
#include "engine/preprocessing/preprocessing.hpp"
#include "io/columns/date.hpp"
#include "studies/inference/predict.hpp"
#include "studies/stored/record.hpp"
#include "studies/stored/stored_study.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class Schemas : public StudyTest {
 protected:
  studies::Study with_labels(const Names& labels, const std::string& keys = "") {
    const auto row = [&](int i) { return fmt::format("{}.5,{}", i, labels[i % labels.size()]); };
    return workspace_.load_table(table("x,y", 60, row), "target: y" + keys);
  }

  std::vector<double> predictions_for(const std::string& csv, const Names& overrides = {}) {
    const studies::PredictRequest request{.database = workspace_.path("study.db"),
                                          .data = workspace_.write("new.csv", csv),
                                          .overrides = overrides};
    return studies::predict_file(request, workspace_.collect_warnings())
        .columns[0]
        .numbers.doubles();
  }

  static std::string by_day(const std::function<int(int)>& day_of) {
    return table("day,x,y", 100, [&](int i) {
      return fmt::format("{},{}.5,{}.25", io::date_text(day_of(i)), i % 7, i % 9);
    });
  }
};

TEST_F(Schemas, ClassesKeepTheirSpellingAndTheirStudyReloads) {
  const auto classes_of = [&](const Names& labels, const std::string& keys = "") {
    const studies::Study study = with_labels(labels, keys);
    const results::StudyRecord record = studies::record_of(study);
    EXPECT_EQ(
        studies::reload_study(record, {}, workspace_.collect_warnings()).events.target.classes,
        study.events.target.classes);
    return join(study.events.target.classes) + ": " + studies::types_of(record).at("y").text();
  };
  EXPECT_EQ(classes_of({"AA", "Aa", "aa"}), "AA, Aa, aa: category");
  EXPECT_THAT(workspace_.warnings(), Contains(says({"differ only in case", "data.exact_classes"})));
  EXPECT_EQ(classes_of({"AA", "AA", "aa", "b"}, ", exact_classes: false"), "AA, b: category");
  EXPECT_EQ(classes_of({"1.1", "1.10", "1.2"}), "1.1, 1.10, 1.2: category");
  EXPECT_EQ(classes_of({"01", "1"}), "01, 1: category");
  EXPECT_EQ(classes_of({"10 mg", "20 mg"}), "10 mg, 20 mg: category");
  EXPECT_EQ(classes_of({"caf\u00E9", "cafe\u0301", "tea"}), "caf\u00E9, tea: category");
  EXPECT_EQ(classes_of({"0.0", "1", "1.0"}, ", task: classification"), "0, 1: number");
  EXPECT_EQ(classes_of({"0.5", "1.5"}), "0.5, 1.5: number");
  EXPECT_EQ(classes_of({"True", "False", "TRUE"}), "False, True: boolean");
}

TEST_F(Schemas, FreeTextAndGivenIdentifiersAreLeftOutAndANameMayHaveAComma) {
  const std::string csv = table("note,n,\"price, usd\",x", 60, [](int i) {
    return fmt::format("came {} days late,{},{}.5,{}", i, i % 5, i % 11, i % 7);
  });
  const studies::Study study =
      workspace_.load_table(csv, "target: [price, usd], types: {n: identifier}");
  EXPECT_THAT(names_of(study.events.train.features.columns), ElementsAre("x"));
  EXPECT_THAT(study.events.target.columns, ElementsAre("price, usd"));
  EXPECT_THAT(workspace_.warnings(), Contains(says({"\"note\" is free text"})));
  EXPECT_THAT(workspace_.load_error({"data.types={x: float}"}), says({"data.types.x", "category"}));
  EXPECT_THAT(workspace_.load_error({"data.types={z: date}"}), says({"no column \"z\""}));
}

TEST_F(Schemas, RowsInTheOrderOfADateAreSplitByIt) {
  for (const int direction : {1, -1}) {
    const engine::Events events =
        workspace_.load_table(by_day([&](int i) { return direction * i; })).events;
    EXPECT_LT(extent_of(events.train.features.column("day").numbers).high,
              extent_of(events.test.features.column("day").numbers).low);
  }
  EXPECT_THAT(workspace_.warnings(), Contains(says({"in the order of column \"day\""})));
  EXPECT_EQ(workspace_.load({"data.split.shuffle=true"}).data.split.by, studies::SplitBy::kRandom);
  EXPECT_EQ(workspace_.load({"edition=1"}).data.split.by, studies::SplitBy::kRandom);
  EXPECT_EQ(workspace_.load_table(by_day([](int i) { return i * 37 % 100; })).data.split.by,
            studies::SplitBy::kRandom);
  const auto features = [&](const Names& keys) {
    return names_of(workspace_.load(keys).events.train.features.columns);
  };
  EXPECT_THAT(features({"data.split.time=day"}), ElementsAre("day", "x"));
  EXPECT_THAT(features({"data.split.time=day", "data.ignore=day"}), ElementsAre("x"));
  EXPECT_THAT(features({"data.split.time=x"}), ElementsAre("day"));
}

TEST_F(Schemas, PredictionsReadANewFileByTheStoredTypes) {
  workspace_.load_table(table("day,price,code,ratio,y", 60, [](int i) {
    return fmt::format("{}/01/1970,${},0{},{},{}.5", 1 + i * 7 % 28, i % 9, i % 3,
                       i % 10 == 0 ? "inf" : std::to_string(i % 4), i % 11);
  }));
  workspace_.run({"space={hidden: [4], epochs: 2}", "search.trials=1"});
  const std::string header = "day,price,code,ratio\n";
  const std::vector<double> found = predictions_for(
      header + "02/01/1970,$5,01,inf\n1970-01-02,5,1.0,1e999\n02/01/1970,$5,01,3\n");
  EXPECT_TRUE(std::isfinite(found[0]));
  EXPECT_THAT(found, ElementsAre(found[0], found[0], testing::Ne(found[0])));
  const std::string in_days = header + "1,5,01,inf\n";
  EXPECT_THAT(refusal([&] { predictions_for(in_days); }), says({"\"day\"", "not a date"}));
  EXPECT_THAT(predictions_for(in_days, {"data.types={day: number}"}), ElementsAre(found[0]));
  EXPECT_THAT(refusal([&] { predictions_for(header + "02/01/1970,€5,01,1\n"); }),
              says({"not a number in $"}));
  EXPECT_THAT(refusal([&] { predictions_for(header + "02/01/1970,5,01,1%\n"); }),
              says({"\"ratio\"", "not a number"}));
}

TEST_F(Schemas, ANewFileThatLeavesItsDecimalMarkOpenHasThatOfTheStudy) {
  workspace_.load_table(table(
      "x;p;y", 60, [](int i) { return fmt::format("0,{};{}.500;{},5", i % 7, 1 + i % 3, i % 3); }));
  workspace_.run({"space={hidden: [4], epochs: 2}", "search.trials=1"});
  const std::vector<double> expected = predictions_for("x,p\n1.5,1500\n1,2500\n");
  EXPECT_EQ(predictions_for("x;p\n1;2.500\n")[0], expected[1]);
  EXPECT_EQ(predictions_for("x;p\n1,500;1500\n")[0], expected[0]);
}

TEST(Levels, AnUnseenSpellingMatchesTheOneEqualNumber) {
  const engine::Levels levels({"03", "3.1", "3.10", "a"});
  EXPECT_EQ(levels.find("3.0"), 0);
  EXPECT_EQ(levels.find("3.10"), 2);
  EXPECT_EQ(levels.find("3.100"), 4);
}

TEST(Calendar, GivesTheTimeOfDayTheWeekdayAndTheSeason) {
  std::vector<double> parts;
  parts.reserve(engine::kCalendarParts.size());
  for (const engine::CalendarPart& part : engine::kCalendarParts) {
    parts.push_back(part.of(io::parse_date("2024-07-06T18:00").value_or(0)));
  }
  EXPECT_THAT(parts,
              ElementsAre(0.25, 0.5, 5, testing::DoubleNear(5, 1), testing::DoubleNear(96, 1)));
}

TEST(Calendar, ATrendStopsOrGoesOnAndAShortSpanHasNoSeason) {
  const auto days = [](std::vector<double> values) {
    return Table{{{.name = "day", .is_date = true, .numbers = std::move(values)}}};
  };
  const auto inputs = [&](engine::DateInputs dates, double day) {
    return engine::Preprocessing::fit(days({0, 10, 20, 30}), {.dates = dates}).apply(days({day}));
  };
  using enum engine::DateInputs;
  EXPECT_EQ(inputs(kHold, 30 + 7 * 20), inputs(kHold, 30));
  EXPECT_NE(inputs(kHold, 31), inputs(kHold, 30));
  EXPECT_FLOAT_EQ(inputs(kExtend, 165)[0], 10 * inputs(kExtend, 30)[0]);
  EXPECT_EQ(inputs(kNumber, 30).size(), 1);
}

}  // namespace
}  // namespace lockstep::test
