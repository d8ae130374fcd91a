#include "results/analysis/score_format.hpp"

#include <gtest/gtest.h>

namespace lockstep::test {
namespace {

TEST(ScoreDigits, AScoreEndsWhereItsIntervalSays) {
  const auto shown = [](double score, double low, double high) {
    const results::ScoreFormat format({{"rmse", score}}, "rmse", results::Interval{low, high});
    return format.of("rmse", score) + " in " + format.interval();
  };
  EXPECT_EQ(shown(0.931234, 0.919111, 0.943222), "0.931 in 0.919 to 0.943");
  EXPECT_EQ(shown(0.731234, 0.651111, 0.803222), "0.73 in 0.65 to 0.80");
  EXPECT_EQ(shown(0.999123, 0.998011, 0.999611), "0.9991 in 0.9980 to 0.9996");
  EXPECT_EQ(shown(52345.6, 51111.1, 53666.6), "52300 in 51100 to 53700");
  EXPECT_EQ(shown(-0.0004, -0.0811, 0.0793), "0.00 in -0.08 to 0.08");
  EXPECT_EQ(shown(3.14159e-20, 3.01e-20, 3.28e-20), "3.14e-20 in 3.01e-20 to 3.28e-20");
}

TEST(ScoreDigits, OtherMetricsFollowButCutsAndCountsKeepTheirDigits) {
  const engine::Metrics test{
      {"auc", 0.731234}, {"log_loss", 0.512345}, {"accuracy", 0.998765}, {"ams_cut", 0.987654}};
  const results::ScoreFormat format(test, "auc", results::Interval{0.65, 0.80});
  EXPECT_EQ(format.of("log_loss", test), "0.512");
  EXPECT_EQ(format.of("accuracy", test), "0.99877");
  EXPECT_EQ(format.of("ams_cut", test), "0.987654");
  EXPECT_EQ(format.of("parameters", 12345), "12345");
}

}  // namespace
}  // namespace lockstep::test
