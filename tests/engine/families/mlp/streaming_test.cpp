// These tests take epochs a window at a time: for events that do not fit on the GPU, and where its
// launches must be short.
#include <gmock/gmock.h>

#include "tests/support/backends.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {
namespace {

class Streaming : public OnEachBackend {
 protected:
  // Caps the memory while the trainer is made, which is when it chooses to stream. 256 events then
  // pass through the device at a time.
  std::unique_ptr<engine::Trainer> prepare_to_stream(const engine::Events& events) const {
    const size_t event_bytes =
        (events.train.size() + events.validation.size()) * events.train.features.columns.size() * 4;
    device_->cap_memory(event_bytes);
    std::unique_ptr<engine::Trainer> trainer = prepare(events, "auc");
    device_->cap_memory(kernels::Device::kNoCap);
    return trainer;
  }
};
INSTANTIATE_TEST_SUITE_P(, Streaming, testing::ValuesIn(gpu_backends()),
                         testing::PrintToStringParamName());

std::vector<search::Config> one_for_each_kernel() {
  return {
      mlp_config(
          {{"hidden", search::Layers{9}}, {"batch_size", 1}, {"optimizer", "sgd"}, {"epochs", 1}}),
      mlp_config({{"hidden", search::Layers{}}, {"batch_size", 1}, {"epochs", 1}}),
      mlp_config({{"hidden", search::Layers{17}}, {"batch_size", 128}, {"dropout", 0.2}}),
      mlp_config({{"hidden", search::Layers{9}}, {"batch_size", 13}, {"replicate", 1}}),
      mlp_config({{"hidden", search::Layers{9}}, {"batch_size", 70}, {"neuron_input", "abssum"}}),
      mlp_config({{"hidden", search::Layers{9}},
                  {"batch_size", 100},
                  {"periodic_embedding", 2},
                  {"weight_average", 0.5},
                  {"epochs", 1}}),
      mlp_config({{"hidden", search::Layers{2600}}, {"batch_size", 100}, {"epochs", 1}})};
}

TEST_P(Streaming, ShortLaunchesChangeNoNumber) {
  const engine::Events events = make_events({.inputs = 16, .train = 1500, .validation = 600});
  std::vector<search::Config> configs = one_for_each_kernel();
  configs.push_back(mlp_config({{"hidden", search::Layers{3}}, {"optimizer", "lbfgs"}}));
  const std::vector<engine::Evaluation> whole = train(events, "auc", configs);
  limit_gpu({.launch_seconds = 1e-9});
  for (const bool streams : {false, true}) {
    const auto trainer = streams ? prepare_to_stream(events) : prepare(events, "auc");
    const std::vector<engine::Evaluation> cut = train_to_end(*trainer, fresh(configs))->evaluate();
    for (size_t i = 0; i < configs.size(); ++i) {
      ASSERT_EQ(cut[i].state, engine::Evaluation::State::kComplete) << i;
      EXPECT_EQ(numbers_of(cut[i]), numbers_of(whole[i])) << i;
    }
    configs.pop_back();  // L-BFGS cannot stream.
  }
}

TEST_P(Streaming, ShortLaunchesChangeNoNumberOfANetworkWhoseBlocksShareItsBatches) {
  const engine::Events events = make_events({.inputs = 16, .train = 1500, .validation = 600});
  const std::vector configs{mlp_config({{"hidden", search::Layers{9}}, {"batch_size", 500}})};
  const engine::Evaluation whole = train(events, "auc", configs).front();
  ASSERT_EQ(whole.state, engine::Evaluation::State::kComplete);
  limit_gpu({.launch_seconds = 1e-9});
  EXPECT_EQ(numbers_of(train(events, "auc", configs).front()), numbers_of(whole));
}

TEST_P(Streaming, EveryKernelGivesTheNumbersOfResidentEvents) {
  const engine::Events events = make_events({.inputs = 16, .train = 2100, .validation = 600});
  const std::vector<search::Config> configs = one_for_each_kernel();
  const std::vector<engine::Evaluation> resident = train(events, "auc", configs);

  const auto trainer = prepare_to_stream(events);
  const auto population = trainer->pack(fresh(configs));
  population->advance(engine::Population::kToTheEnd, kernels::NeverStop());
  const std::vector<engine::Evaluation> streamed = population->evaluate();
  for (size_t i = 0; i < configs.size(); ++i) {
    ASSERT_EQ(streamed[i].state, engine::Evaluation::State::kComplete) << i;
    EXPECT_EQ(numbers_of(streamed[i]), numbers_of(resident[i])) << i;
  }
}

TEST_P(Streaming, ABatchTooLongToStreamEndsTheWaveBeforeItAndIsExplained) {
  const auto trainer = prepare_to_stream(make_events({.inputs = 16, .train = 2100}));
  const std::vector<engine::Candidate> candidates =
      fresh({mlp_config({{"batch_size", 128}}), mlp_config({{"batch_size", 129}})});
  EXPECT_EQ(trainer->wave_capacity(candidates), 1);
  EXPECT_THAT([&] { trainer->wave_capacity(std::span(candidates).last(1)); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("up to 128, not 129")));
}

}  // namespace
}  // namespace lockstep::test
