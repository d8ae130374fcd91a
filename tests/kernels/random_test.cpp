// These tests check Philox, and the shuffles and dropout masks that are drawn from it.
#include <gmock/gmock.h>

#include <numeric>

#include "kernels/common/mlp/dropout.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "kernels/common/random/shuffle.hpp"

namespace lockstep::kernels {
namespace {

using testing::ElementsAre;

// The generator's authors publish these known answers with Random123.
TEST(Philox, MatchesThePublishedVectors) {
  EXPECT_THAT(philox({{0, 0, 0, 0}}, {0, 0}).word,
              ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(
      philox({{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}}, {0xa4093822, 0x299f31d0}).word,
      ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(RandomSequences, AShuffleOfTheLastItemsLeavesThemAndLaterNumbersAsAWholeOneDoes) {
  for (const int wanted : {0, 7, 49, 60}) {
    std::vector<int> whole(50);
    std::iota(whole.begin(), whole.end(), 0);
    std::vector<int> part = whole;
    RandomSequence first(1, Stream::kSplit);
    RandomSequence second = first;
    first.shuffle(whole);
    second.shuffle(part, wanted);
    EXPECT_TRUE(std::equal(whole.rbegin(), whole.rbegin() + std::min(wanted, 50), part.rbegin()));
    EXPECT_EQ(first.uniform(), second.uniform()) << wanted;
  }
}

std::vector<int> order(int epoch, int count) {
  const Shuffle shuffle = Shuffle::of_epoch(make_key(1), epoch, count);
  std::vector<int> events(count);
  for (int position = 0; position < count; ++position) {
    events[position] = shuffle.event_at(position);
  }
  return events;
}

TEST(Shuffle, VisitsEveryEventOnce) {
  for (const int count : {1, 2, 3, 5, 16, 17, 77, 1000, 4097, 65537}) {
    std::vector<int> events = order(3, count);
    std::ranges::sort(events);
    std::vector<int> all(count);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(events, all);
  }
}

TEST(Shuffle, DiffersBetweenEpochs) { EXPECT_NE(order(0, 100), order(1, 100)); }

// The file has 80% of one class and then 20% of another, so a batch's count should be binomial.
TEST(Shuffle, MixesASortedFileIntoEveryBatch) {
  constexpr int kBatches = 100;
  constexpr int kSize = 64;
  constexpr int kEpochs = 20;
  double squares = 0;
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    const std::vector<int> events = order(epoch, kBatches * kSize);
    for (auto batch = events.begin(); batch != events.end(); batch += kSize) {
      const auto late = std::count_if(batch, batch + kSize, [](int e) { return e >= 5120; });
      squares += std::pow(static_cast<double>(late) - 0.2 * kSize, 2);
    }
  }
  const double variance = squares / (kEpochs * kBatches);
  EXPECT_NEAR(variance / (kSize * 0.2 * 0.8), 0.99, 0.13);  // This is 4 standard errors of 3.2%.
}

TEST(Dropout, DropsTheConfiguredFraction) {
  const Dropout dropout = Dropout::of_epoch({.key = make_key(1), .dropout = 0.3F}, 0);
  int dropped = 0;
  for (int draw = 0; draw < 10000; ++draw) {
    for (const uint32_t word : dropout.bits(draw % 2, draw / 100, draw / 2 % 50).word) {
      for (const uint32_t half : {word & 0xFFFF, word >> 16}) {
        dropped += half < dropout.threshold ? 1 : 0;
      }
    }
  }
  EXPECT_NEAR(dropped, 24000, 520);  // This is 4 standard errors.
}

}  // namespace
}  // namespace lockstep::kernels
