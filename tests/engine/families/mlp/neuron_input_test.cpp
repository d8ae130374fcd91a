// These tests follow TMVA's sqsum and abssum from the first weights to the stored model.
#include "tests/support/backends.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {
namespace {

class NeuronInputs : public OnEachBackend {};
INSTANTIATE_TEST_SUITE_P(, NeuronInputs, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

// The signal lies far from 0 in the first input, on either side: these rules cannot see a sign.
engine::Events ring_events(int inputs) {
  engine::Events events = make_events({.inputs = inputs, .train = 400, .validation = 200});
  for (engine::Sample* sample : {&events.train, &events.validation}) {
    std::vector<double>& x = sample->features.columns[0].numbers.wide();
    for (size_t e = 0; e < x.size(); ++e) {
      x[e] = (e % 4 < 2 ? 1 : -1) * (0.2 * x[e] + 2 * sample->targets[e]);
    }
  }
  return events;
}

TEST_P(NeuronInputs, WideNetworksStartUnsaturatedAndLearn) {
  const engine::Events events = ring_events(60);
  for (const char* rule : {"sqsum", "abssum"}) {
    const std::vector<search::Config::Entry> wide{
        {"neuron_input", rule}, {"hidden", search::Layers{40}}, {"activation", "tanh"}};
    search::Config frozen = mlp_config(wide);
    frozen.set("learning_rate", 1e-30);
    search::Config trained = mlp_config(wide);
    trained.set("learning_rate", 0.01);
    trained.set("epochs", int64_t{10});
    const std::vector<engine::Evaluation> both = train(events, "auc", {frozen, trained});
    EXPECT_EQ(engine::value_of(both[0].metrics, "saturated_units"), 0) << rule;
    EXPECT_GT(engine::value_of(both[1].metrics, "auc"), 0.95) << rule;
  }
}

TEST_P(NeuronInputs, TheOutputBiasMovesAndPaddingStaysZero) {
  const engine::Events events = make_events({});
  const auto trainer = prepare(events, "auc");
  for (const char* rule : {"sqsum", "abssum"}) {
    const search::Config config =
        mlp_config({{"neuron_input", rule}, {"hidden", search::Layers{3}}});
    const auto population = trainer->pack(fresh({config}));
    MlpState before(population->save(0), config, events);
    population->advance(engine::Population::kToTheEnd, kernels::NeverStop());
    MlpState after(population->save(0), config, events);
    EXPECT_NE(after.at(MlpState::kWeights, 1, 3, 0), before.at(MlpState::kWeights, 1, 3, 0));
    const auto is_set = [](float weight) { return weight != 0; };
    EXPECT_EQ(std::ranges::count_if(after.whole(MlpState::kWeights), is_set), 6 * 3 + 4) << rule;
  }
}

TEST_P(NeuronInputs, AStoredModelScoresAsItsTrialDid) {
  const engine::Events events = ring_events(3);
  const auto trainer = prepare(events, "log_loss");
  for (const char* rule : {"sqsum", "abssum"}) {
    const auto population = train_to_end(
        *trainer, fresh({mlp_config({{"neuron_input", rule}, {"activation", "sigmoid"}})}));
    const auto model = engine::deserialise(engine::serialise(*population->model(0)));
    EXPECT_NEAR(engine::value_of(model->score(events.validation), "log_loss"),
                engine::value_of(population->evaluate()[0].metrics, "log_loss"), 1e-5)
        << rule;
  }
}

}  // namespace
}  // namespace lockstep::test
