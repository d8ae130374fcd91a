// These tests compare several steps of training with the float64 reference.
#include "tests/support/reference/compare_mlp.hpp"

namespace lockstep::test {
namespace {

class MlpReference : public AgainstReference {};
INSTANTIATE_TEST_SUITE_P(, MlpReference, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

// 77 events in batches of 32 end in a batch of 13.
std::vector<Changes> every_activation_and_optimiser(const Names& losses) {
  std::vector<Changes> cases;
  for (const char* activation : {"linear", "sigmoid", "tanh", "radial", "relu", "selu", "silu"}) {
    for (const search::Layers& hidden :
         {search::Layers{1}, search::Layers{17}, search::Layers{129, 17}}) {
      for (const std::string& loss : losses) {
        const Changes common{{"activation", activation}, {"hidden", hidden}, {"loss", loss}};
        cases.push_back(common);
        cases.push_back(common);
        cases.back().insert(cases.back().end(),
                            {{"optimizer", "sgd"}, {"momentum", 0.8}, {"learning_rate", 0.02}});
      }
    }
  }
  return cases;
}

TEST_P(MlpReference, BinaryClassifiersAgree) {
  expect_agreement({}, every_activation_and_optimiser({"cross_entropy", "squared_error"}));
}

TEST_P(MlpReference, SoftmaxClassifiersAgree) {
  expect_agreement({.classes = 3},
                   every_activation_and_optimiser({"cross_entropy", "squared_error"}));
}

TEST_P(MlpReference, RegressorsAgree) {
  expect_agreement({.classes = 0}, every_activation_and_optimiser({"squared_error"}));
  expect_agreement({.classes = 0, .targets = 3}, every_activation_and_optimiser({"squared_error"}));
}

// The cases reach the batch, online and layerwise kernels.
TEST_P(MlpReference, EveryLossOfARegressionAgreesWithAndWithoutTheLink) {
  for (const bool is_positive : {false, true}) {
    Names losses{"absolute_error", "quantile"};
    if (is_positive) losses.insert(losses.end(), {"squared_error", "poisson", "tweedie"});
    std::vector<Changes> cases;
    for (const std::string& loss : losses) {
      for (Changes one : std::vector<Changes>{
               {}, {{"batch_size", 1}, {"epochs", 1}}, {{"weight_average", 1.0}}}) {
        one.insert(one.end(), {{"loss", loss},
                               {"hidden", search::Layers{9}},
                               {"optimizer", "sgd"},
                               {"learning_rate", 0.01}});
        cases.push_back(one);
      }
    }
    for (const int targets : {1, 3, 17}) {
      expect_agreement({.classes = 0,
                        .targets = targets,
                        .train = 45,
                        .validation = 20,
                        .regression = {is_positive, 0.8}},
                       cases);
    }
  }
}

TEST_P(MlpReference, EveryOtherHyperparameterAgrees) {
  const std::vector<Changes> cases{
      {{"schedule", "constant"}, {"epochs", 3}},
      {{"schedule", "decay"}, {"learning_rate_decay", 0.5}, {"epochs", 3}},
      {{"schedule", "cosine"}, {"epochs", 4}},
      {{"weight_decay", 3.0}},
      {{"weight_decay", 0.5}, {"optimizer", "sgd"}, {"learning_rate", 0.05}},
      {{"beta1", 0.5}, {"beta2", 0.8}},
      {{"beta1", 0.0}, {"beta2", 0.0}, {"activation", "tanh"}, {"hidden", search::Layers{17}}},
      {{"dropout", 0.3}, {"hidden", search::Layers{17, 33}}, {"activation", "tanh"}},
      {{"dropout", 0.5}, {"batch_size", 70}, {"activation", "sigmoid"}},
      {{"dropout", 0.2}, {"batch_size", 13}, {"activation", "radial"}},
      {{"label_smoothing", 0.2}},
      {{"label_smoothing", 0.2}, {"loss", "squared_error"}},
      {{"init_scale", 0.2}, {"replicate", 5}},
  };
  expect_agreement({}, cases);
  expect_agreement({.classes = 4}, cases);
}

TEST_P(MlpReference, EveryNeuronInputRuleAgrees) {
  const std::vector<Changes> variants{{{"hidden", search::Layers{}}},
                                      {{"hidden", search::Layers{17, 9}},
                                       {"activation", "tanh"},
                                       {"dropout", 0.2},
                                       {"weight_decay", 0.5}},
                                      {{"hidden", search::Layers{33}},
                                       {"activation", "radial"},
                                       {"optimizer", "sgd"},
                                       {"momentum", 0.5},
                                       {"learning_rate", 0.02}},
                                      {{"hidden", search::Layers{5}},
                                       {"activation", "relu"},
                                       {"optimizer", "sgd"},
                                       {"init_scale", 0.5}}};
  std::vector<Changes> cases;
  for (const char* rule : {"sqsum", "abssum"}) {
    for (const int size : {1, 32, 70}) {
      for (Changes changes : variants) {
        changes.insert(changes.end(), {{"neuron_input", rule}, {"batch_size", size}});
        cases.push_back(changes);
      }
    }
  }
  for (const int classes : {0, 2, 3}) expect_agreement({.classes = classes}, cases);
}

TEST_P(MlpReference, EveryBatchSizeAgrees) {
  std::vector<Changes> cases;
  for (const int size : {1, 2, 31, 33, 63, 64, 65, 128, 199, 200, 1000}) {
    cases.push_back(
        {{"batch_size", size}, {"hidden", search::Layers{17, 9}}, {"activation", "tanh"}});
  }
  expect_agreement({.train = 200}, cases);
}

TEST_P(MlpReference, EveryDepthAgrees) {
  std::vector<Changes> cases;
  search::Layers hidden;
  for (const int width : {17, 1, 129, 16, 33, 8, 0}) {
    cases.push_back({{"hidden", hidden}, {"activation", "tanh"}});
    hidden.push_back(width);
  }
  expect_agreement({}, cases);
}

TEST_P(MlpReference, AwkwardInputsAndOutputsAgree) {
  const std::vector<Changes> cases{{{"hidden", search::Layers{}}},
                                   {{"hidden", search::Layers{17}}, {"activation", "silu"}}};
  expect_agreement({.inputs = 1}, cases);
  expect_agreement({.inputs = 129, .classes = 17}, cases);
  expect_agreement({.inputs = 16, .classes = 0, .targets = 33}, cases);
}

// On an H100 these keep their optimiser state in shared memory, then partly off the chip, and the
// last does not fit on it at all.
TEST_P(MlpReference, NetworksBeyondTheChipAgree) {
  std::vector<Changes> cases;
  for (const search::Layers& hidden :
       {search::Layers{128, 128}, search::Layers{200, 200}, search::Layers{1100, 40}}) {
    cases.push_back({{"hidden", hidden}, {"activation", "tanh"}, {"batch_size", 70}});
  }
  expect_agreement({}, cases);
}

TEST_P(MlpReference, VeryUnevenEventWeightsAgree) {
  const std::vector<Changes> cases{{{"activation", "tanh"}},
                                   {{"activation", "silu"}, {"optimizer", "sgd"}}};
  expect_agreement({.train = 2000, .first_weight = 1e4}, cases);
}

TEST_P(MlpReference, AdamsFirstStepIsTheSignOfItsGradient) {
  const engine::Events events = make_events({});
  const search::Config config =
      mlp_config({{"hidden", search::Layers{129, 17}}, {"batch_size", 77}, {"epochs", 1}});
  const auto trainer = prepare(events, "auc");
  const auto population = trainer->pack(fresh({config}));
  MlpState before(population->save(0), config, events);
  population->advance(1, kernels::NeverStop());
  MlpState after(population->save(0), config, events);
  int moved = 0;
  for (int i = 0; i < after.shape().size(); ++i) {
    const double gradient = after.whole(MlpState::kFirstMoments)[i];
    const double step = config.real("learning_rate") * gradient / std::hypot(gradient, 1e-8);
    ASSERT_NEAR(after.whole(MlpState::kWeights)[i], before.whole(MlpState::kWeights)[i] - step,
                0x1p-23);
    moved += step == 0 ? 0 : 1;
  }
  EXPECT_GT(moved, 129 * 17);
}

TEST_P(MlpReference, ASlightlyWrongReferenceDisagrees) {
  const Changes smooth{
      {"activation", "tanh"}, {"hidden", search::Layers{17}}, {"learning_rate", 0.01}};
  EXPECT_TRUE(compare({}, {smooth})[0]);
  for (const search::Config::Entry& distortion : Changes{{"learning_rate", 0.0103},
                                                         {"beta1", 0.89},
                                                         {"beta2", 0.9989},
                                                         {"weight_decay", 0.1},
                                                         {"label_smoothing", 0.02},
                                                         {"neuron_input", "abssum"},
                                                         {"dropout", 0.01}}) {
    EXPECT_FALSE(compare({}, {smooth}, {distortion})[0]) << distortion.name;
  }
}

}  // namespace
}  // namespace lockstep::test
