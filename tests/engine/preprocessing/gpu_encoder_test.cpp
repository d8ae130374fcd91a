#include <deque>

#include "engine/data/encoding.hpp"
#include "engine/preprocessing/row_encoder.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/backends.hpp"

namespace lockstep::test {
namespace {

class GpuEncoding : public OnEachBackend {
 protected:
  // It has numbers with gaps and infinities, a constant, dates, and texts of 3 and 12 levels.
  static engine::Sample mixed_sample(size_t rows, uint64_t seed) {
    kernels::RandomSequence random(seed, kernels::Stream::kSubsample);
    Column few{.name = "few", .is_text = true, .levels = {"a", "b", "c"}};
    Column many{.name = "many", .is_text = true};
    for (int level = 0; level < 12; ++level) many.levels.push_back(fmt::format("{}", level + seed));
    Column gaps{.name = "gaps"};
    Column tail{.name = "tail"};
    Column day{.name = "day", .is_date = true};
    engine::Sample sample;
    for (size_t row = 0; row < rows; ++row) {
      few.codes.push_back(row % 11 == 0 ? Column::kMissing : static_cast<int>(random.below(3)));
      many.codes.push_back(static_cast<int>(random.below(12)));
      gaps.numbers.push_back(row % 7 == 0 ? NAN : 1e9 + random.normal());
      tail.numbers.push_back(row == 5 ? HUGE_VAL : std::exp(3 * random.normal()));
      day.numbers.push_back(900 * random.uniform());
      sample.targets.push_back(many.codes.back() % 2 + random.uniform());
    }
    sample.weights.assign(rows, 1);
    sample.features.columns = {gaps, few,  {.name = "constant", .numbers = std::vector(rows, 2.0)},
                               many, tail, day};
    return sample;
  }

  static std::vector<engine::PreprocessingOptions> all_kinds() {
    using enum engine::Scaler;
    return {{},
            {.scaler = kRobust, .bins = 5, .min_category_count = 30, .max_one_hot = 4},
            {.scaler = kQuantile, .max_one_hot = 1, .target_statistics = true},
            {.bins = 4, .marks_missing = false, .bin_edges = engine::BinEdges::kTarget},
            {.scaler = kDecorrelate, .dates = engine::DateInputs::kNumber}};
  }

  std::vector<float> fetched(const kernels::DeviceMemory& memory, size_t count) const {
    return device_->fetch(reinterpret_cast<const float*>(memory.get()), count);
  }

  const engine::Target target_{.task = engine::Task::kRegression, .columns = {"y"}};
};
INSTANTIATE_TEST_SUITE_P(, GpuEncoding, testing::Values(gpu_backends().front()),
                         testing::PrintToStringParamName());

// The cap on memory makes the rows pass in several batches.
TEST_P(GpuEncoding, TrainingRowsGetTheHostsBits) {
  for (const engine::PreprocessingOptions& options : all_kinds()) {
    engine::Sample train = mixed_sample(400, 1);
    const engine::Preprocessing fitted =
        engine::Encoding::for_training(target_, train, options).preprocessing;
    EXPECT_EQ(train.target_statistics.empty(), !options.target_statistics);
    const std::vector<float> expected = fitted.apply(train.features, train.target_statistics);
    device_->cap_memory(expected.size() * sizeof(float) + (16 << 10));
    engine::GpuEncoder encoder(*device_);
    EXPECT_EQ(
        fetched(encoder.encode(fitted, train.features, train.target_statistics), expected.size()),
        expected);
  }
}

// The second rows find the first rows' inputs in their place.
TEST_P(GpuEncoding, SetsThatShareTheirNumbersGetTheHostsBits) {
  constexpr size_t kRows = 70;
  std::deque<engine::Preprocessing> fitted;
  std::vector<const engine::Preprocessing*> all;
  std::vector<kernels::DeviceMemory> memory;
  std::vector<kernels::InputSet> sets;
  for (const engine::PreprocessingOptions& options : all_kinds()) {
    all.push_back(&fitted.emplace_back(
        engine::Encoding::fit(target_, mixed_sample(400, 1), options).preprocessing));
    memory.push_back(device_->allocate(kRows * all.back()->inputs() * sizeof(float)));
    sets.push_back({reinterpret_cast<float*>(memory.back().get()), all.back()->inputs()});
  }
  const engine::InputRules rules(all);
  EXPECT_EQ(std::ranges::count_if(rules.sets(), &engine::InputRules::Set::owns_numbers), 2);
  engine::GpuEncoder encoder(*device_);
  for (const uint64_t seed : {2, 3}) {
    const Table features = mixed_sample(kRows, seed).features;
    engine::RowSources sources;
    rules.resize(sources, kRows);
    for (const auto& set : rules.sets()) {
      engine::SourceReader(set, features, {}).read(0, kRows, sources, 0);
    }
    encoder.encode(rules, sources, sets);
    for (size_t i = 0; i < all.size(); ++i) {
      const std::vector<float> expected = all[i]->apply(features);
      EXPECT_EQ(fetched(memory[i], kRows * sets[i].stride), expected) << i;
      EXPECT_EQ(all[i]->apply(features, engine::look_up_statistics(*all[i], features)), expected);
    }
  }
}

}  // namespace
}  // namespace lockstep::test
