// These tests cover PROBEN1's header, and the warnings about suspect columns.
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

constexpr const char* kProbenFile =
    "bool_in=1\nreal_in=1\nbool_out=2\nreal_out=0\n"
    "training_examples=3\nvalidation_examples=2\ntest_examples=1\n"
    "0 0.1 1 0\n1 0.2 0 1\n0 0.3 0 1\n1 0.4 1 0\n0 0.5 0 1\n1 0.6 1 0\n";

TEST(SuspectColumns, CategoriesThatDifferOnlyInCaseAreWarnedAbout) {
  Workspace workspace;
  workspace.load_table("shop,y\nEast,1.5\nwest,2.5\neast,3.5\nwest,4.5\n",
                       "target: y, split: {folds: 2, test: 0}");
  EXPECT_THAT(workspace.warnings(), ElementsAre(says({"East", "two categories of", "shop"})));
}

TEST(ProbenFiles, BringTheirOwnClassesAndSplit) {
  Workspace workspace;
  const engine::Events events = workspace.load_table(kProbenFile, "").events;
  EXPECT_THAT(events.target.classes, ElementsAre("output_0", "output_1"));
  EXPECT_THAT(events.train.features.column("input_1").numbers, ElementsAre(0.1, 0.2, 0.3));
  EXPECT_THAT(events.train.targets, ElementsAre(0, 1, 1));
  EXPECT_THAT(events.validation.targets, ElementsAre(0, 1));
  EXPECT_THAT(events.test.features.column("input_1").numbers, ElementsAre(0.6));
}

TEST(ProbenFiles, RealOutputsAreQuantitiesAndErrorsAreNamed) {
  Workspace workspace;
  const auto load = [&](const std::string& from, const std::string& to) {
    std::string text = kProbenFile;
    return workspace.load_table(text.replace(text.find(from), from.size(), to), "").events;
  };
  EXPECT_THAT(load("bool_out=2\nreal_out=0", "bool_out=0\nreal_out=2").test.targets,
              ElementsAre(1, 0));
  EXPECT_THAT(refusal([&] { load("examples=3", "examples=4"); }), says({"6 rows", "4 + 2 + 1"}));
  EXPECT_THAT(refusal([&] { load("real_in=1", "real=1"); }), says({"line 2", "real_in=COUNT"}));
  EXPECT_THAT(refusal([&] { load("0.3 0 1", "0.3 1 1"); }), says({"line 10", "one at 1"}));
}

// Returns the warnings about a table with this one feature. `cell` is given the random target.
Names warnings_for(const std::string& name, bool regresses,
                   const std::function<std::string(int row, double y, double noise)>& cell) {
  Workspace workspace;
  kernels::RandomSequence random(2, kernels::Stream::kToy);
  const auto row = [&](int i) {
    const double y = regresses ? random.normal() : static_cast<double>(random.below(2));
    return fmt::format("{},{}", cell(i, y, random.normal()), y);
  };
  workspace.load_table(table(name + ",y", 500, row));
  return workspace.warnings();
}

TEST(SuspectColumns, IdentifiersAreWarnedAbout) {
  const auto is_flagged = ElementsAre(says({"column \"c\"", "identifier", "--ignore"}));
  EXPECT_THAT(warnings_for("c", false, [](int i, auto...) { return std::to_string(i); }),
              is_flagged);
  EXPECT_THAT(warnings_for("c", false, [](int i, auto...) { return std::to_string(i * 7 % 503); }),
              is_flagged);
  EXPECT_THAT(warnings_for("c", false, [](int i, auto...) { return fmt::format("n{}", i); }),
              is_flagged);
  EXPECT_THAT(warnings_for("c", false, [](int i, auto...) { return std::to_string(i % 90); }),
              IsEmpty());
}

TEST(SuspectColumns, OneThatGivesTheTargetAwayIsWarnedAboutButNotOneThatHelps) {
  const auto is_flagged = ElementsAre(says({"column \"c\" gives the target away"}));
  const auto blurred = [](double blur) {
    return [blur](int, double y, double noise) { return shortest(std::exp(y + blur * noise)); };
  };
  for (const bool regresses : {false, true}) {
    EXPECT_THAT(warnings_for("c", regresses, blurred(0.001)), is_flagged);
    EXPECT_THAT(warnings_for("c", regresses, blurred(0.3)), IsEmpty());
  }
  EXPECT_THAT(
      warnings_for("c", false, [](int, double y, double) { return y > 0 ? "won" : "lost"; }),
      is_flagged);
  EXPECT_THAT(
      warnings_for("c", false, [](int, double y, double x) { return y > 0 ? shortest(x) : "NA"; }),
      is_flagged);
}

TEST(SuspectEvents, ACopyAsTheTestAndWeightsThatLeaveFewEventsAreWarnedAbout) {
  Workspace workspace;
  const std::string csv = table(
      "x,y,w", 200, [](int i) { return fmt::format("{}.5,{},{}", i, i % 2, i < 2 ? 1e9 : 1); });
  workspace.write("copy.csv", csv);
  workspace.load_table(csv, "target: y, weight: w, test: copy.csv, split: {folds: 2}");
  EXPECT_THAT(workspace.warnings(), ElementsAre(says({"200 training events count as 2"}),
                                                says({"copy.csv are training events too"})));
}

TEST(Yields, AreTheWeightsOfAllSamplesUnlessGiven) {
  Workspace workspace;
  workspace.load_table(
      table("x,y,w", 100,
            [](int i) { return fmt::format("{}.5,{}", i, i % 4 == 0 ? "s,2" : "b,10"); }),
      "target: y, weight: w");
  const kernels::CutSettings cuts = workspace.load({"objective=ams"}).events.target.cuts;
  EXPECT_EQ(std::pair(cuts.signal_yield, cuts.background_yield), std::pair(50.0, 750.0));
  EXPECT_EQ(workspace.load({"physics.signal_yield=3"}).events.target.cuts.signal_yield, 3);
}

}  // namespace
}  // namespace lockstep::test
