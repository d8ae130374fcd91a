#include "studies/inference/predict.hpp"

#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/reference/metrics.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

// The table has a category, a sentinel, a column far from 0, weights, and a target for each task.
std::string messy_events(int count, uint32_t stream) {
  kernels::RandomSequence random(1, kernels::Stream::kToy, stream);
  std::string csv = "x,far,colour,w,two,three,size,mass\n";
  for (int i = 0; i < count; ++i) {
    const double x = random.normal();
    const double noisy = x + 0.5 * random.normal();
    csv += fmt::format("{},{},{},{},{},{},{},{}\n", i % 7 == 0 ? -999 : x, 1e6 + 0.01 * noisy,
                       Names{"red", "green", ""}[i % 3], 0.5 + random.uniform(),
                       x + random.normal() > 0 ? "g" : "h", Names{"a", "b", "c"}[random.below(3)],
                       5000 + 10 * x + random.normal(), noisy * noisy);
  }
  return csv;
}

Table predict(Workspace& workspace, const std::string& csv,
              const std::string& database = "study.db") {
  return studies::predict_file({workspace.path(database), workspace.write("new.csv", csv)},
                               workspace.collect_warnings());
}

class Predictions : public OnEachBackend {};
INSTANTIATE_TEST_SUITE_P(, Predictions, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(Predictions, ReproduceTheStoredTestScore) {
  for (const auto& [target, columns] : {std::pair{"two, signal: g", "prediction, p_g, p_h"},
                                        {"three", "prediction, p_a, p_b, p_c"},
                                        {"size", "prediction"},
                                        {"[size, mass]", "prediction_size, prediction_mass"}}) {
    Workspace workspace;
    workspace.write("test.csv", messy_events(150, 1));
    workspace.load_table(messy_events(300, 0),
                         fmt::format("target: {}, features: [x, far, colour], weight: w, "
                                     "missing: [-999], test: test.csv",
                                     target));
    const studies::Study study =
        workspace.load({"precision=" + GetParam().precision, "space.replicate=[0, 1]"});
    const results::StudySummary summary = workspace.run(study, *device_, "study.db");
    const Table predictions = predict(workspace, workspace.read("test.csv"));
    EXPECT_EQ(join(names_of(predictions.columns)), columns);
    for (const auto& [name, value] :
         reference_metrics(study.events.target, study.events.test, predictions)) {
      EXPECT_NEAR(engine::value_of(summary.test, name), value, 1e-5) << target << ": " << name;
    }
  }
}

using Prediction = StudyTest;

TEST_F(Prediction, MatchesColumnsByNameAndKeepsRowOrder) {
  workspace_.load_table(messy_events(300, 0),
                        "target: two, features: [x, colour], missing: [-999]");
  workspace_.run();
  const auto p = [&](const std::string& csv) {
    return predict(workspace_, csv).column("p_g").numbers;
  };
  const Numbers base = p("x,colour\n1,red\n-1,green\n,\n");
  EXPECT_THAT(p("colour;other;x\nblue;9a;-999\ngreen;inf;-1\nred;;1\n"),
              ElementsAre(base[2], base[1], base[0]));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"new.csv: in 1 of 3 rows", "\"blue\""})));
  EXPECT_THAT(p("x,colour\n"), IsEmpty());
  EXPECT_THAT(refusal([&] { p("x,color\n1,red\n"); }),
              says({"no column \"colour\"", "\"color\"?"}));
  EXPECT_THAT(refusal([&] { p("x,colour\nbig,red\n"); }), says({"line 2, column \"x\"", "big"}));
}

TEST_F(Prediction, WithoutAHeaderNeedsTheColumnsInTheirPositions) {
  std::string csv;
  for (int i = 0; i < 20; ++i) csv += fmt::format("{}.5,{},{}\n", i, i * i, i % 2);
  workspace_.load_table(csv, "target: -1");
  workspace_.run({}, "last.db");
  EXPECT_EQ(predict(workspace_, "3,9\n", "last.db").column("p_1").numbers,
            predict(workspace_, "3,9,1\n", "last.db").column("p_1").numbers);
  workspace_.run({"data.target=0", "data.task=regression", "data.ignore=2"}, "first.db");
  EXPECT_THAT(refusal([&] { predict(workspace_, "9,1\n", "first.db"); }),
              says({"no header and 2 columns", "had 3"}));
}

TEST_F(Prediction, KnowsADelimiterThatCannotBeDetected) {
  std::string csv = messy_events(50, 0);
  std::ranges::replace(csv, ',', ':');
  workspace_.load_table(csv, "target: two, delimiter: ':'");
  workspace_.run();
  EXPECT_EQ(predict(workspace_, csv).rows(), 50);
}

}  // namespace
}  // namespace lockstep::test
