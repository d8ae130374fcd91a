#include <gmock/gmock.h>

#include "lockstep/engine/quantile_sketch.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/fits.hpp"

namespace lockstep::test {
namespace {

constexpr double kRankBound = 0.005;

// `cdf` is the true distribution.
double worst_rank_error(const engine::QuantileSketch& sketch,
                        const std::function<double(double)>& cdf) {
  const engine::QuantileTable table = sketch.table();
  double worst = 0;
  for (int step = 0; step <= 10000; ++step) {
    const double value = table.quantile(step * 1e-4);
    worst = std::max(
        {worst, std::abs(cdf(value) - step * 1e-4), std::abs(cdf(value) - table.cdf(value))});
  }
  return worst;
}

TEST(QuantileSketches, AHundredMillionValuesInAnyOrderKeepTheirRanksInLittleMemory) {
  constexpr uint64_t kCount = 100000000;
  // The orders are rising, falling and scattered. Each stride goes through all values.
  for (const uint64_t stride : {uint64_t{1}, kCount - 1, uint64_t{61803399}}) {
    engine::QuantileSketch sketch;
    for (uint64_t i = 0; i < kCount; ++i) sketch.add(static_cast<double>(i * stride % kCount));
    EXPECT_LT(worst_rank_error(sketch, [](double value) { return value / kCount; }), kRankBound);
    EXPECT_LT(sketch.points(), 2 * engine::QuantileSketch::kBuffered);
    EXPECT_EQ(sketch.table().quantile(0), 0);
    EXPECT_EQ(sketch.table().quantile(1), kCount - 1);
  }
}

TEST(QuantileSketches, WeightedPartsMergeIntoTheWhole) {
  engine::QuantileSketch whole;
  for (int part = 0; part < 5; ++part) {
    const std::vector<double> values = uniform_values(70000, part / 5.0, (part + 1) / 5.0, part);
    whole.merge(engine::QuantileSketch::of(values, values));
  }
  whole.merge(whole);
  EXPECT_LT(worst_rank_error(whole, [](double value) { return value * value; }), kRankBound);
}

TEST(QuantileSketches, BadWeightsAndNoValuesAreRefused) {
  engine::QuantileSketch sketch;
  sketch.add(NAN);
  sketch.add(1, 0);
  EXPECT_THROW(sketch.table(), InputError);
  EXPECT_THROW(sketch.add(1, -1), InputError);
  EXPECT_THROW(sketch.add(1, NAN), InputError);
}

using LookUps = OnEachBackend;
INSTANTIATE_TEST_SUITE_P(, LookUps, testing::ValuesIn(backends_without_tensor_cores()),
                         testing::PrintToStringParamName());

TEST_P(LookUps, FewValuesAreKeptExactlyAndDrawnByWeight) {
  using testing::ElementsAre;
  const engine::QuantileTable table =
      engine::QuantileSketch::of(std::vector<double>{5, 1, NAN, 2, 5},
                                 std::vector<double>{1, 2, 9, 4, 1})
          .table();
  EXPECT_THAT(table.quantiles({0, 0.25, 0.26, 0.75, 1, NAN}, *device_),
              ElementsAre(1, 1, 2, 2, 5, testing::IsNan()));
  EXPECT_THAT(table.shares_up_to({0, 1, 4.9, 5, HUGE_VAL}, *device_),
              ElementsAre(0, 0.25, 0.75, 1, 1));
  const std::vector<double> drawn = table.draw(4000, 3, *device_);
  EXPECT_NEAR(std::ranges::count(drawn, 2), 2000, 4 * std::sqrt(1000));
  EXPECT_NEAR(std::ranges::count(drawn, 5), 1000, 4 * std::sqrt(750));
  EXPECT_THAT(table.draw(300, 3, *device_), testing::ElementsAreArray(drawn.data(), 300));
  EXPECT_NE(table.draw(4000, 4, *device_), drawn);
}

}  // namespace
}  // namespace lockstep::test
