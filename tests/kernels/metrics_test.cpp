// These tests check the weighted metrics on examples that can be worked out by hand.
#include <gtest/gtest.h>

#include "kernels/cpu/device.hpp"

namespace lockstep::kernels {
namespace {

Scores score_binary(const std::vector<float>& labels, const std::vector<float>& logits,
                    const std::vector<float>& weights) {
  std::array<double, 2> sums{};
  for (size_t e = 0; e < labels.size(); ++e) sums.at(static_cast<size_t>(labels[e])) += weights[e];
  const EventView events{
      nullptr, labels.data(), weights.data(), sums.data(), static_cast<int>(labels.size()), 0, 1,
      1,       Head::kBinary};
  return cpu::score_on_host(events, logits, logits);
}

Scores score_regression(const std::vector<float>& targets, const std::vector<float>& outputs,
                        const std::vector<float>& weights, double unit) {
  const auto count = static_cast<int>(targets.size());
  return cpu::score_on_host(
      {nullptr, targets.data(), weights.data(), &unit, count, 0, 1, 1, Head::kRegression}, outputs,
      {});
}

TEST(Metrics, MatchAWorkedExample) {
  const Scores scores = score_binary({1, 0, 1, 0}, {2, 1, -1, -2}, {1, 2, 3, 4});
  EXPECT_DOUBLE_EQ(scores.of[kAuc], (1 * 6 + 3 * 4) / 24.0);
  EXPECT_DOUBLE_EQ(scores.of[kAveragePrecision], 0.25 * 1 + 0.75 * 4 / 6);
  EXPECT_DOUBLE_EQ(scores.of[kAccuracy], 0.5);
  EXPECT_DOUBLE_EQ(scores.of[kBalancedAccuracy], (1 / 4.0 + 4 / 6.0) / 2);
  EXPECT_NEAR(scores.of[kLogLoss], (std::log1p(std::exp(-2)) + std::log1p(std::exp(1))) / 2, 1e-7);
}

TEST(Metrics, AWeightOfThreeIsARowThreeTimes) {
  const Scores weighted = score_binary({1, 0, 1}, {0.5, 1, 2}, {3, 1, 1});
  const Scores repeated = score_binary({1, 1, 0, 1, 1}, {0.5, 0.5, 1, 2, 0.5}, {1, 1, 1, 1, 1});
  for (int metric = kLogLoss; metric <= kAveragePrecision; ++metric) {
    EXPECT_DOUBLE_EQ(weighted.of[metric], repeated.of[metric]) << metric;
  }
}

TEST(Metrics, BothZerosTie) {
  EXPECT_EQ(score_binary({1, 0}, {0.0F, -0.0F}, {1, 1}).of[kAuc], 0.5);
}

// A float32 sum of ones stops growing at 2^24.
TEST(Metrics, SumsGoPastTwoToTheTwentyFour) {
  constexpr size_t kRight = (1 << 24) + 1001;
  constexpr size_t kWrong = 1000;
  std::vector<float> labels(kRight + kWrong + 1, 1);
  std::vector<float> logits(labels.size(), 1);
  std::fill_n(logits.begin() + 1, kWrong, -2);
  labels[0] = 0;
  logits[0] = -1;
  const Scores scores = score_binary(labels, logits, std::vector<float>(labels.size(), 1));
  EXPECT_DOUBLE_EQ(scores.of[kAuc], static_cast<double>(kRight) / (kRight + kWrong));
  EXPECT_DOUBLE_EQ(scores.of[kAccuracy], (kRight + 1.0) / (kRight + kWrong + 1));
}

TEST(Metrics, RegressionIsInTheTargetsUnits) {
  const Scores scores = score_regression({0, 1, 3}, {1, 1, 1}, {1, 2, 1}, 10);
  EXPECT_DOUBLE_EQ(scores.of[kRmse], 10 * std::sqrt(5 / 4.0));
  EXPECT_DOUBLE_EQ(scores.of[kMae], 10 * 3 / 4.0);
  EXPECT_NEAR(scores.of[kR2], 1 - 5 / 4.75, 1e-15);
}

TEST(Metrics, ANegativeSumOfSquaresGivesANegativeRmse) {
  EXPECT_EQ(score_regression({0, 2}, {0, 0}, {2, -1}, 1).of[kRmse], -2);
}

}  // namespace
}  // namespace lockstep::kernels
