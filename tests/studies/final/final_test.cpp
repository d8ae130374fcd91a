// These tests cover the final ensemble and its scores.

#include "engine/evaluation/linear_baseline.hpp"
#include "results/store/database/sqlite.hpp"
#include "studies/final/ensemble_pool.hpp"
#include "studies/final/overtraining.hpp"
#include "studies/inference/predict.hpp"
#include "tests/support/reference/metrics.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

engine::Target quantity() { return {.task = engine::Task::kRegression, .columns = {"y"}}; }
engine::Target two_classes() { return {.columns = {"y"}, .classes = {"a", "b"}}; }

engine::Sample sample_of(const std::vector<double>& targets, const std::vector<double>& x = {}) {
  engine::Sample sample{.targets = targets, .weights = std::vector(targets.size(), 1.0)};
  if (!x.empty()) sample.features.columns.push_back({.name = "x", .numbers = x});
  return sample;
}

std::vector<double> greedy_weights(const engine::Target& target, const engine::Sample& labels,
                                   std::span<const engine::Predictions> candidates,
                                   size_t max_members) {
  const auto device = engine::open_device({.name = "cpu"}, {});
  const studies::EnsembleSelector selector(target, labels, *device);
  std::vector<studies::HeldOutValues> values;
  for (const engine::Predictions& candidate : candidates) {
    values.push_back(selector.values_of(candidate));
  }
  return selector.weights(std::vector<std::span<const float>>(values.begin(), values.end()),
                          max_members);
}

TEST(GreedyEnsemble, MixesErrorsThatCancelAndKeepsToItsCap) {
  const engine::Sample truth = sample_of({0, 10});
  const std::vector<lockstep::engine::Predictions> candidates{
      {1, {1, 11}}, {1, {-3, 7}}, {1, {9, 0}}};
  EXPECT_THAT(greedy_weights(quantity(), truth, candidates, 3), ElementsAre(0.75, 0.25, 0));
  EXPECT_THAT(greedy_weights(quantity(), truth, candidates, 1), ElementsAre(1, 0, 0));
}

TEST(GreedyEnsemble, ItDoesNotStakeAllOnWhatOneEventFavours) {
  // The first is better on all events together, and the second on all but one.
  std::vector<engine::Predictions> candidates(2, {1, std::vector(20, 1.0)});
  candidates[1].values.assign(20, 0.9);
  candidates[1].values[7] = 100;
  EXPECT_THAT(greedy_weights(quantity(), sample_of(std::vector(20, 0.0)), candidates, 2),
              ElementsAre(0.5, 0.5));
}

TEST(GreedyEnsemble, ACandidateWithAPredictionThatIsNoNumberGetsNoWeight) {
  engine::Sample labels = sample_of(std::vector(20, 0.0));
  labels.weights[3] = -0.1;
  std::vector<engine::Predictions> values{{1, std::vector(20, 0.1)}, {1, std::vector(20, 1.0)}};
  values[0].values[3] = NAN;
  EXPECT_THAT(greedy_weights(quantity(), labels, values, 2), ElementsAre(0, 1));
  std::vector<engine::Predictions> odds{{2, std::vector(40, 0.9)}, {2, std::vector(40, 0.5)}};
  odds[0].values[0] = NAN;
  EXPECT_THAT(greedy_weights(two_classes(), labels, odds, 2), ElementsAre(0, 1));
}

TEST(Overtraining, TheDistanceAndItsPValueAreKolmogorovs) {
  std::vector<studies::WeightedValue> train;
  std::vector<studies::WeightedValue> test;
  for (int i = 0; i < 50; ++i) {
    train.push_back({i + 0.0, 1});
    test.push_back({i + 10.0, 7});
  }
  const results::OvertrainingCheck check = studies::kolmogorov_smirnov(train, test).value();
  EXPECT_NEAR(check.distance, 0.2, 1e-12);
  EXPECT_NEAR(check.p_value, 0.27, 1e-5);  // This is P(K > 0.2 * sqrt(50 * 50 / 100)).
  EXPECT_NEAR(studies::kolmogorov_smirnov(train, train).value().distance, 0, 1e-12);
  EXPECT_EQ(studies::kolmogorov_smirnov({{0, 3}, {1, 1}}, {{1, 1}, {0, 1}}).value().distance, 0.25);
  EXPECT_FALSE(studies::kolmogorov_smirnov(train, {}));
}

TEST(Overtraining, EachClassIsComparedWithItself) {
  const std::vector<results::OvertrainingCheck> checks =
      studies::check_overtraining(two_classes(), sample_of({0, 1}), {2, {0.7, 0.3, 0.1, 0.9}},
                                  sample_of({1, 0}), {2, {0.4, 0.6, 0.7, 0.3}});
  ASSERT_EQ(checks.size(), 2);
  EXPECT_EQ(std::pair(checks[0].output, checks[0].distance), std::pair(std::string("a"), 0.0));
  EXPECT_EQ(std::pair(checks[1].output, checks[1].distance), std::pair(std::string("b"), 1.0));
}

TEST(LinearBaselines, ReachTheOptimaOfRidgeAndLogisticRegression) {
  const std::vector<double> x{-1, -1, 1, 1};
  const Table at{{{.name = "x", .numbers = {0, 1}}}};
  // The penalty shrinks the slope of 5 by 4 / (4 + 1).
  EXPECT_THAT(
      engine::fit_linear_baseline(quantity(), sample_of({5, 5, 15, 15}, x))->predictions(at).values,
      Pointwise(DoubleNear(1e-3), {10, 14}));
  // At the optimum the slope w is 4 (1 - p), where p = 1 / (1 + exp(-w)), so w = 1.0426.
  EXPECT_THAT(engine::fit_linear_baseline(two_classes(), sample_of({0, 0, 1, 1}, x))
                  ->predictions(at)
                  .values,
              Pointwise(DoubleNear(1e-3), {0.5, 0.5, 0.26065, 0.73935}));
}

class FinalEnsembles : public StudyOnEachBackend {
 protected:
  results::FinalEvaluation run_final(const std::string& final) {
    study_ = workspace_.load({"precision=" + GetParam().precision, "data.split={folds: 3}",
                              "data.test=" + workspace_.path("test.csv"), "search.folds=1",
                              "final={" + final + "}"});
    return workspace_.run(study_, *device_, "study.db").final_evaluation.value();
  }

  studies::Study study_;
};
INSTANTIATE_TEST_SUITE_P(, FinalEnsembles, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(FinalEnsembles, PredictUsesTheEnsembleWhoseTestScoreIsReported) {
  const std::string events = workspace_.read("events.csv");
  const std::string test = workspace_.write("test.csv", events.substr(0, events.find('\n', 5000)));
  for (const int cap : {2, 6}) {
    const results::FinalEvaluation result =
        run_final(fmt::format("finalists: 4, seeds: 2, ensemble: {}", cap));
    EXPECT_EQ(result.trained, 4 * 2 * 3);
    EXPECT_LE(result.kept, cap);
    const Table predictions =
        studies::predict_file({workspace_.path("study.db"), test}, workspace_.collect_warnings());
    for (const auto& [name, value] :
         reference_metrics(study_.events.target, study_.events.test, predictions)) {
      EXPECT_NEAR(engine::value_of(result.ensemble.test, name), value, 1e-5) << name;
    }
    for (const results::ModelScores& scores : {result.ensemble, result.single, result.linear}) {
      EXPECT_LT(scores.interval.value().low, engine::value_of(scores.test, "auc"));
      EXPECT_GT(scores.interval.value().high, engine::value_of(scores.test, "auc"));
    }
    EXPECT_THAT(workspace_.query("SELECT count(*) FROM trials"), ElementsAre("12"));
  }
}

using FinalModel = StudyTest;

TEST_F(FinalModel, FollowsTheStudyAsItGoesOn) {
  const auto evaluation_of = [&](int trials, const std::string& database) {
    const Names overrides{fmt::format("search.trials={}", trials), "final.finalists=3"};
    return dump(workspace_.run(overrides, database).final_evaluation.value().json());
  };
  const std::string early = evaluation_of(6, "study.db");
  EXPECT_EQ(evaluation_of(6, "study.db"), early);
  EXPECT_EQ(evaluation_of(12, "study.db"), evaluation_of(12, "whole.db"));
  // Without a final section, the search alone has to outgrow the ensemble's 12 trials and 9 models.
  EXPECT_TRUE(workspace_.run({"search.trials=13"}).final_evaluation);
  EXPECT_FALSE(workspace_.run({"search.trials=22"}).final_evaluation);
}

TEST_F(FinalModel, OneNetworkHasTheValidationScoreOfAllItsFolds) {
  const results::FinalEvaluation result =
      workspace_.run({"data.split={folds: 3}", "final={seeds: 1, ensemble: 1}"})
          .final_evaluation.value();
  EXPECT_EQ(result.kept, 1);
  EXPECT_NEAR(engine::value_of(result.ensemble.validation, "auc"),
              engine::value_of(result.single.validation, "auc"), 1e-12);
}

TEST_F(FinalModel, AQuickButPoorFinalistDoesNotDisplaceASlowBestTrial) {
  Names overrides{"data.split={folds: 3}", "search={method: grid, folds: 1}",
                  "space={hidden: [8], epochs: 9, learning_rate: [1e-9, 0.05]}"};
  ASSERT_EQ(workspace_.run(overrides).best.value().number, 1);
  results::sqlite::Connection(workspace_.path("study.db"), false)
      .execute("UPDATE trial_rows SET seconds = 1e9 WHERE trial = 1");
  overrides.emplace_back("final.seconds=1e6");
  EXPECT_EQ(workspace_.run(overrides).final_evaluation.value().members.at(0).trial, 1);
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"Allow more time"})));
}

TEST_F(FinalModel, IsTheLinearBaselineWhereThatIsBetter) {
  workspace_.load_table(table("x,z,y", 200, [](int i) {
    const double x = std::sin(i);
    const double z = std::cos(3 * i);
    return fmt::format("{},{},{}", x, z, 2 * x - z);
  }));
  const results::FinalEvaluation result =
      workspace_.run({"space.learning_rate=1e-9", "final={seeds: 1}"}).final_evaluation.value();
  const double linear = engine::value_of(result.linear.validation, "rmse");
  EXPECT_GT(engine::value_of(result.single.validation, "rmse"), 10 * linear);
  EXPECT_LE(engine::value_of(result.ensemble.validation, "rmse"), linear);
  EXPECT_LE(engine::value_of(result.ensemble.test, "rmse"),
            1.01 * engine::value_of(result.linear.test, "rmse"));
  EXPECT_FALSE(result.members.back().trial);
}

TEST_F(FinalModel, APoolKeepsAPoorTrialThatCancelsTheErrorsOfTheBest) {
  studies::Study study;
  study.events = {.target = quantity(), .validation = sample_of({0, 1, 2, 3})};
  const auto held_out = studies::HeldOutEvents::of(study.events);
  const auto device = engine::open_device({.name = "cpu"}, {});
  studies::EnsemblePool pool(study, held_out, 3, *device);
  for (const auto& [trial, error] : {std::pair(0, 3.0F), {1, 1.0F}, {2, 5.0F}}) {
    pool.add(trial, std::vector(4, error));
    pool.trim();
  }
  EXPECT_EQ(pool.members().size(), 3);
  EXPECT_THAT(pool.choose(), ElementsAre(1));
  pool.add(3, std::vector(4, -1.5F));
  pool.trim();
  EXPECT_THAT(pool.choose(), ElementsAre(1, 3));
  EXPECT_EQ(pool.members().size(), 2);
}

TEST_F(FinalModel, FinalistsByEnsembleKeepTheirModelsThroughTheSearch) {
  const results::FinalEvaluation result =
      workspace_
          .run({"data.split={folds: 3}", "search.keep_models=1",
                "final={finalists: 3, seeds: 1, finalists_by: ensemble}"})
          .final_evaluation.value();
  EXPECT_EQ(result.trained, 12 * 3);
  results::sqlite::Connection db(workspace_.path("study.db"), false);
  const results::StudyReader reader(db, std::nullopt);
  for (const results::EnsembleMember& member : result.members) {
    EXPECT_TRUE(!member.trial || reader.has_model(*member.trial));
  }
  EXPECT_LE(std::stoi(workspace_.query("SELECT count(*) FROM models").at(0)), 1 + 3);
  EXPECT_THAT(workspace_.load_error({"final.finalists_by=ensemble", "search.pruning=halving"}),
              says({"final.finalists_by", "under pruning"}));
}

TEST_F(FinalModel, PredictSaysSoIfThereIsNoneYet) {
  workspace_.run({"final.finalists=2"});
  results::sqlite::Connection(workspace_.path("study.db"), false).execute("DELETE FROM results");
  studies::predict_file({workspace_.path("study.db"), workspace_.path("events.csv")},
                        workspace_.collect_warnings());
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"no final model yet"})));
}

TEST_F(FinalModel, WithoutTimeItIsTheBestTrial) {
  const results::StudySummary summary =
      workspace_.run({"data.split={folds: 3}", "search.folds=1", "final.seconds=1e-9"});
  EXPECT_EQ(summary.final_evaluation.value().kept, 1);
  EXPECT_EQ(summary.final_evaluation.value().single_trial, summary.best.value().number);
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"Allow more time"})));
}

}  // namespace
}  // namespace lockstep::test
