// These tests check the metrics as each device computes them.
#include <set>

#include "engine/evaluation/supervised_metrics.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/reference/metrics.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {
namespace {

// The events have one input, which the training events make standardising leave unchanged.
engine::Events scored_events(const std::vector<double>& labels, const std::vector<double>& scores,
                             const std::vector<double>& weights,
                             const Names& classes = {"a", "b"}) {
  const auto table = [](const std::vector<double>& x) {
    return Table{{{.name = "x", .numbers = x}}};
  };
  return {.target = {.columns = {"y"}, .classes = classes},
          .train = {table({-1, 1}), {0, 1}, {1, 1}},
          .validation = {table(scores), labels, weights}};
}

class Scoring : public OnEachBackend {
 protected:
  // Scores a linear model whose outputs are these multiples of its input. It is too slow to move.
  engine::Evaluation score_linear(const engine::Events& events,
                                  const std::vector<float>& slopes = {1}) {
    const search::Config config =
        mlp_config({{"hidden", search::Layers{}}, {"learning_rate", 1e-30}, {"epochs", 1}});
    const auto trainer = prepare(events, "auc");
    MlpState state(trainer->pack(fresh({config}))->save(0), config, events);
    for (int k = 0; k < std::ssize(slopes); ++k) state.at(MlpState::kWeights, 0, 0, k) = slopes[k];
    const auto population = trainer->pack(std::vector{engine::Candidate{config, state.snapshot()}});
    population->advance(1, kernels::NeverStop());
    model_ = population->model(0);
    return population->evaluate().at(0);
  }

  double auc(const std::vector<double>& labels, const std::vector<double>& scores,
             const std::vector<double>& weights) {
    return engine::value_of(score_linear(scored_events(labels, scores, weights)).metrics, "auc");
  }

  std::unique_ptr<engine::Model> model_;
};
INSTANTIATE_TEST_SUITE_P(, Scoring, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(Scoring, TiesCountHalfInAnyRowOrder) {
  EXPECT_EQ(auc({0, 1, 1}, {0.5, 0.9, 0.5}, {1, 1, 1}), 0.75);
  EXPECT_EQ(auc({1, 1, 0}, {0.5, 0.9, 0.5}, {1, 1, 1}), 0.75);
  EXPECT_EQ(auc({1, 0, 1}, {0.9, 0.5, 0.5}, {1, 1, 1}), 0.75);
  EXPECT_EQ(auc({0, 1, 1}, {0.5, 0.5, 0.5}, {1, 1, 1}), 0.5);
}

TEST_P(Scoring, KeepsTheSignsOfWeights) {
  // The signal of weight 1 beats the background, and that of weight -0.5 does not: 1 / (1 - 0.5).
  EXPECT_NEAR(auc({1, 0, 1}, {3, 2, 1}, {1, 1, -0.5}), 2, 1e-6);
}

TEST_P(Scoring, ManyTiedWeightedEventsMatchTheDefinitions) {
  engine::Events events = make_events({.inputs = 1, .validation = 1501});
  std::vector<double>& x = events.validation.features.columns[0].numbers.wide();
  // Float16 holds these exactly too.
  for (double& value : x) value = (std::round(value * 8) + 0.5) / 8;
  events = scored_events(events.validation.targets, x, events.validation.weights);
  const engine::Metrics found = score_linear(events).metrics;
  const Table predictions = model_->predict(events.validation.features);
  for (const auto& [name, value] :
       reference_metrics(events.target, events.validation, predictions)) {
    EXPECT_NEAR(engine::value_of(found, name), value, 1e-6)
        << name;  // Weights are rounded to float32.
  }
}

engine::Events with_cuts(engine::Events events) {
  events.target.cuts = {.enabled = true,
                        .background_efficiency = 0.2,
                        .signal_efficiency = 0.625,
                        .signal_yield = 40,
                        .background_yield = 1000,
                        .ams_regulariser = 10};
  return events;
}

// The cuts keep these fractions of signal and background: (1/4, 0), (1/2, 0), (1/2, 1/10), then
// with a tie (3/4, 3/10), (1, 3/10) and (1, 1).
TEST_P(Scoring, CutsGiveTheFiguresThatAreWorkedOutByHand) {
  engine::Events events = with_cuts(
      scored_events({1, 1, 0, 1, 0, 1, 0}, {3, 2, 1, 0.5, 0.5, -1, -2}, {1, 1, 1, 1, 2, 1, 7}));
  // Past the tie, the background's weights of 1 and 2 count as 1.8 events.
  events.target.cuts.min_background_events = 1.5;
  EXPECT_NEAR(engine::value_of(score_linear(events).metrics, "significance"), 40 / std::sqrt(340),
              1e-5);
  events.target.cuts.min_background_events = 0;
  events.target.cuts.balances_separation = false;
  const engine::Metrics on_device = score_linear(events).metrics;
  for (const engine::Metrics& found : {on_device, model_->score(events.validation)}) {
    EXPECT_NEAR(engine::value_of(found, "signal_efficiency"), 0.625, 1e-6);
    EXPECT_NEAR(engine::value_of(found, "background_rejection"), 0.8, 1e-6);
    EXPECT_NEAR(engine::value_of(found, "separation"), (0.75 + 0.8 + 0.05 * 0.05 / 0.45) / 2, 1e-6);
    EXPECT_NEAR(engine::value_of(found, "significance"), 20 / std::sqrt(20), 1e-5);
    EXPECT_NEAR(engine::value_of(found, "ams"), std::sqrt(2 * (30 * std::log(3) - 20)), 1e-5);
    EXPECT_NEAR(engine::value_of(found, "significance_cut"), 1 / (1 + std::exp(-1.5)), 1e-6);
    EXPECT_NEAR(engine::value_of(found, "ams_cut"), 1 / (1 + std::exp(-1.5)), 1e-6);
  }
}

TEST_P(Scoring, TheBestOfManyTiedCutsIsTheOneThatTryingEachFinds) {
  engine::Events events = make_events({.inputs = 1, .validation = 1501});
  std::vector<double>& x = events.validation.features.columns[0].numbers.wide();
  for (double& value : x) value = (std::round(value * 32) + 0.5) / 32;
  events = with_cuts(scored_events(events.validation.targets, x, events.validation.weights));
  const engine::Sample& sample = events.validation;
  const Numbers& scores = sample.features.columns[0].numbers;
  const std::vector<double> totals = sample.class_weights(2);
  std::pair<double, double> best;
  for (const double cut : std::set(scores.begin(), scores.end())) {
    double s = 0;
    double b = 0;
    double squares = 0;
    double next_below = -HUGE_VAL;
    for (size_t e = 0; e < sample.size(); ++e) {
      if (scores[e] < cut) next_below = std::max(next_below, scores[e]);
      if (scores[e] >= cut) (sample.targets[e] == 1 ? s : b) += sample.weights[e];
      if (scores[e] >= cut && sample.targets[e] == 0) squares += std::pow(sample.weights[e], 2);
    }
    if (!(b > 0) || b * b < 10 * squares) continue;
    s *= 40 / totals[1];
    best = std::max(
        best, {s / std::sqrt(s + std::max(b, 0.0) * 1000 / totals[0]), (cut + next_below) / 2});
  }
  const engine::Metrics found = score_linear(events).metrics;
  EXPECT_NEAR(engine::value_of(found, "significance"), best.first, 1e-5);
  EXPECT_NEAR(engine::value_of(found, "significance_cut"), 1 / (1 + std::exp(-best.second)), 1e-6);
}

TEST_P(Scoring, EveryPhysicsObjectivePicksItsBestEpoch) {
  const engine::Events events = with_cuts(make_events({}));
  const search::Config config =
      mlp_config({{"hidden", search::Layers{8}}, {"epochs", 4}, {"learning_rate", 0.05}});
  for (const char* objective :
       {"signal_efficiency", "background_rejection", "separation", "significance", "ams"}) {
    const engine::Evaluation evaluation = train(events, objective, {config}).at(0);
    EXPECT_EQ(evaluation.curves.back().metric, objective);
    EXPECT_EQ(engine::value_of(evaluation.metrics, objective),
              std::ranges::max(evaluation.curves.back().values));
  }
}

TEST_P(Scoring, SoftmaxDoesNotOverflow) {
  const engine::Events events = scored_events({0, 1, 2}, {1, -1, 1}, {1, 1, 1}, {"a", "b", "c"});
  const engine::Evaluation evaluation = score_linear(events, {3000, -3000, 0});
  ASSERT_EQ(evaluation.state, engine::Evaluation::State::kComplete) << evaluation.reason;
  EXPECT_NEAR(engine::value_of(evaluation.metrics, "log_loss"), 3000.0 / 3, 1e-3);
  EXPECT_NEAR(engine::value_of(evaluation.metrics, "train_loss"), 6000, 1e-2);
  EXPECT_EQ(model_->predict(events.validation.features).column("p_a").numbers[0], 1);
}

// In mixed precision the device's outputs differ from the model's by some units of 2^-11, which
// may carry one or two of the 400 events across a threshold.
TEST_P(Scoring, EveryObjectivePicksItsBestEpochAndMatchesTheModel) {
  for (const Problem& problem :
       {Problem{.validation = 400}, Problem{.classes = 3, .validation = 400},
        Problem{.classes = 0, .targets = 2, .validation = 400},
        Problem{.classes = 0, .targets = 2, .validation = 400, .regression = {true, 0.8}}}) {
    const engine::Events events = make_events(problem);
    const auto family = engine::create_family("mlp");
    for (const engine::MetricInfo& objective : family->spec().of(events.target.task).metrics) {
      if (objective.direction == engine::Direction::kNone || objective.is_cost ||
          objective.needs_cuts || !engine::find_metric(objective.name) ||
          (engine::loss_for(objective.name) >= kernels::LossKind::kQuantile &&
           !problem.regression.is_positive)) {
        continue;
      }
      SCOPED_TRACE(objective.name);
      const auto trainer = prepare(events, objective.name);
      const auto population = train_to_end(
          *trainer,
          fresh({mlp_config({{"epochs", 8}, {"learning_rate", 0.03}, {"schedule", "constant"}},
                            events.target.task)}));
      const engine::Evaluation evaluation = population->evaluate().at(0);

      const std::vector<double>& curve = evaluation.curves.back().values;
      const auto best = objective.direction == engine::Direction::kMinimise
                            ? std::ranges::min_element(curve)
                            : std::ranges::max_element(curve);
      EXPECT_EQ(engine::value_of(evaluation.metrics, objective.name), *best);
      EXPECT_EQ(engine::value_of(evaluation.metrics, "best_epoch"), best - curve.begin() + 1);

      const auto model = engine::deserialise(engine::serialise(*population->model(0)));
      const engine::Metrics on_host = model->score(events.validation);
      const Table predictions = model->predict(events.validation.features);
      for (const auto& [name, value] :
           reference_metrics(events.target, events.validation, predictions)) {
        EXPECT_NEAR(engine::value_of(on_host, name), value, 1e-5) << name;
        EXPECT_NEAR(engine::value_of(evaluation.metrics, name), value, is_mixed() ? 1e-2 : 1e-5)
            << name;
      }
    }
  }
}

TEST_P(Scoring, AModelsScoreHasTheTiesOfItsPrintedProbabilities) {
  const engine::Events events = scored_events({0, 1, 1, 0}, {2.5, 3, 3.5, -1}, {1, 1, 1, 1});
  EXPECT_EQ(engine::value_of(score_linear(events, {20}).metrics, "auc"), 1);
  EXPECT_EQ(model_->predict(events.validation.features).column("p_b").numbers[0], 1);
  EXPECT_EQ(engine::value_of(model_->score(events.validation), "auc"), 0.75);
}

}  // namespace
}  // namespace lockstep::test
