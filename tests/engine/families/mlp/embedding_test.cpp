// These tests cover networks with an embedding, Muon or an average of their weights.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "engine/families/mlp/model.hpp"
#include "tests/support/reference/compare_mlp.hpp"

namespace lockstep::test {
namespace {

using search::Layers;

class Embeddings : public AgainstReference {
 protected:
  static Changes with(Changes changes, const Changes& more) {
    changes.insert(changes.end(), more.begin(), more.end());
    return changes;
  }

  static Changes everything() {
    return {{"hidden", Layers{20, 9}}, {"activation", "tanh"}, {"periodic_embedding", 3},
            {"category_embedding", 3}, {"optimizer", "muon"},  {"weight_average", 0.7},
            {"dropout", 0.2},          {"weight_decay", 0.5},  {"frequency_scale", 1.0}};
  }

  std::unique_ptr<engine::Trainer> prepare_for(const engine::Events& events) const {
    return prepare(events, events.target.classes.empty() ? "rmse" : "log_loss",
                   {"category_embedding"});
  }
};
INSTANTIATE_TEST_SUITE_P(, Embeddings, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

TEST_P(Embeddings, PeriodicInputsAgreeWithTheReference) {
  const Changes smooth{{"activation", "silu"}, {"hidden", Layers{17}}, {"periodic_embedding", 7}};
  const std::vector<Changes> cases{
      smooth,
      with(smooth, {{"periodic_embedding", 1}, {"hidden", Layers{}}}),
      with(smooth,
           {{"periodic_embedding", 19}, {"frequency_scale", 3.0}, {"hidden", Layers{33, 40}}}),
      with(smooth, {{"initial_gain", 0.0}, {"weight_decay", 2.0}, {"embedding_rate", 10.0}}),
      with(smooth, {{"optimizer", "sgd"}, {"learning_rate", 0.02}, {"initial_gain", 1.0}}),
      with(smooth, {{"dropout", 0.3}, {"batch_size", 70}}),
      with(smooth, {{"batch_size", 5}, {"epochs", 1}}),
      with(smooth, {{"periodic_embedding", 0}, {"input_gains", "on"}})};
  expect_agreement({}, cases);
  expect_agreement({.classes = 35}, {smooth});
  expect_agreement({.classes = 0, .targets = 3}, {smooth});
}

TEST_P(Embeddings, CategoriesAgreeWithTheReference) {
  const Changes base{{"activation", "tanh"}, {"hidden", Layers{17}}, {"category_embedding", 5}};
  expect_agreement({.levels = {7, 3, 60}},
                   {base, with(base, {{"periodic_embedding", 4}, {"weight_decay", 1.0}}),
                    with(base, {{"optimizer", "sgd"}, {"momentum", 0.5}, {"hidden", Layers{}}})});
}

TEST_P(Embeddings, MuonAgreesWithTheReferenceOnTallAndWideLayers) {
  const Changes base{{"activation", "tanh"}, {"optimizer", "muon"}, {"weight_decay", 1.0}};
  expect_agreement({}, {with(base, {{"hidden", Layers{40, 17}}}),
                        with(base, {{"hidden", Layers{3, 1, 33}}, {"beta1", 0.5}}),
                        with(base, {{"hidden", Layers{}}})});
}

TEST_P(Embeddings, TheAverageAgreesWithTheReference) {
  const Changes base{{"activation", "tanh"}, {"hidden", Layers{9}}, {"weight_average", 0.8}};
  expect_agreement({}, {base, with(base, {{"batch_size", 8}, {"optimizer", "sgd"}})});
}

TEST_P(Embeddings, ABatchOfSeveralChunksAgreesWithTheReference) {
  expect_agreement(
      {.train = 1100, .validation = 20, .levels = {9}},
      {with(everything(), {{"batch_size", 1060}, {"epochs", 1}}),
       with(everything(), {{"batch_size", 1060}, {"epochs", 1}, {"optimizer", "adam"}})});
}

TEST_P(Embeddings, TheComparisonNoticesAWrongRateOrAverage) {
  for (const Changes& wrong :
       {Changes{{"embedding_rate", 3.3}}, Changes{{"weight_average", 0.5}}}) {
    EXPECT_FALSE(compare({.levels = {9}}, {everything()}, wrong).front());
  }
}

TEST_P(Embeddings, ATrialDependsNeitherOnItsNeighboursNorOnAPause) {
  const engine::Events events = make_events({.levels = {9}});
  const auto trainer = prepare_for(events);
  const search::Config config = mlp_config(everything());
  const auto alone = train_to_end(*trainer, fresh({config}));

  std::vector<engine::Candidate> both = fresh({mlp_config({{"periodic_embedding", 2}}), config});
  const auto paused = trainer->pack(both);
  paused->advance(1, kernels::NeverStop());
  paused->evaluate();
  both[1].snapshot = paused->save(1);
  EXPECT_EQ(numbers_of(train_to_end(*trainer, both)->evaluate()[1]),
            numbers_of(alone->evaluate()[0]));
}

TEST_P(Embeddings, TheStoredModelAndItsPlainNetworksGiveTheValidationScore) {
  const engine::Events events = make_events({.validation = 150, .levels = {9, 200}});
  const auto trainer = prepare_for(events);
  const auto population = train_to_end(*trainer, fresh({mlp_config(everything())}));
  const auto model = engine::deserialise(engine::serialise(*population->model(0)));
  EXPECT_NEAR(engine::value_of(model->score(events.validation), "log_loss"),
              engine::value_of(population->evaluate()[0].metrics, "log_loss"),
              is_mixed() ? 1e-3 : 1e-6);

  const engine::NetworkGroup group =
      engine::model_as<engine::NetworkExport>(*model).networks().front();
  const engine::Preprocessing& preprocessing = group.encoding.preprocessing;
  const std::vector<float> outputs = engine::mlp::network_outputs(
      {group.widths, group.activation, group.neuron_input}, group.weights,
      group.embedding.apply(preprocessing.layout(),
                            preprocessing.apply(events.validation.features)));
  EXPECT_THAT(group.encoding.decode(outputs),
              testing::Pointwise(testing::DoubleNear(1e-6),
                                 model->predictions(events.validation.features).values));
}

TEST_P(Embeddings, AModelWhoseSizesDisagreeIsRefused) {
  const auto trainer = prepare_for(make_events({.levels = {9}}));
  const Json json = trainer->pack(fresh({mlp_config(everything())}))->model(0)->json();
  for (const char* size : {"frequencies", "width"}) {
    for (const int wrong : {0, 4, INT32_MAX}) {
      Json damaged = json;
      damaged["embedding"][size] = wrong;
      EXPECT_THROW(engine::model_from_json(damaged), InputError) << size << wrong;
    }
  }
  Json without = json;
  without.erase("embedding");
  EXPECT_THROW(engine::model_from_json(without), InputError);
}

TEST_P(Embeddings, WhatCannotTrainThemFailsItsTrialWithTheReason) {
  const std::vector<engine::Evaluation> found =
      train(make_events({}), "log_loss",
            {mlp_config({{"periodic_embedding", 2}, {"optimizer", "lbfgs"}}),
             mlp_config({{"optimizer", "muon"}, {"neuron_input", "sqsum"}})});
  EXPECT_THAT(found[0].reason, testing::HasSubstr("lbfgs cannot train embeddings"));
  EXPECT_THAT(found[1].reason, testing::HasSubstr("sqsum allows no"));
}

TEST_P(Embeddings, ReportedHeldOutValuesAreThoseOfTheModel) {
  for (const int classes : {0, 2, 3}) {
    const engine::Events events = make_events({.classes = classes, .validation = 40});
    engine::TrainerOptions options{.objective = classes == 0 ? "rmse" : "auc",
                                   .reports_held_out = true,
                                   .reports_predictions = true};
    options.settings.set("precision", GetParam().precision);
    const auto trainer = engine::create_family("mlp")->make_trainer(events, *device_, options);
    const auto population =
        train_to_end(*trainer, fresh({mlp_config({{"hidden", Layers{9}}, {"periodic_embedding", 2}},
                                                 events.target.task)}));
    const engine::Predictions predicted =
        population->model(0)->predictions(events.validation.features);
    std::vector<float> expected;
    for (size_t e = 0; e < events.validation.size(); ++e) {
      const double target = events.validation.targets[e];
      expected.push_back(static_cast<float>(
          classes == 0 ? predicted.values[e] - target
                       : predicted.values[e * classes + static_cast<size_t>(target)]));
    }
    const engine::Evaluation reported = population->evaluate()[0];
    const float margin = is_mixed() ? 2e-3F : 1e-5F;
    EXPECT_THAT(reported.held_out, testing::Pointwise(testing::FloatNear(margin), expected));
    EXPECT_THAT(reported.predictions.values,
                testing::Pointwise(testing::DoubleNear(margin), predicted.values));
  }
}

}  // namespace
}  // namespace lockstep::test
