// This test compares each back end's losses of ensemble selection with their formulas in float64.
#include <cmath>

#include "kernels/common/ensemble/kernels.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/fits.hpp"

namespace lockstep::test {
namespace {

double mean_value_loss(kernels::LossKind kind, double mean, double target) {
  const double predicted = target + mean;
  switch (kind) {
    case kernels::LossKind::kCrossEntropy: return -std::log(mean);
    case kernels::LossKind::kSquaredError: return mean * mean / 2;
    case kernels::LossKind::kAbsoluteError: return std::abs(mean);
    case kernels::LossKind::kQuantile: return mean < 0 ? -0.75 * mean : 0.25 * mean;
    case kernels::LossKind::kPoisson: return target * std::log(target / predicted) + mean;
    case kernels::LossKind::kTweedie: break;
  }
  return 2 * std::pow(std::sqrt(predicted) - std::sqrt(target), 2) / std::sqrt(predicted);
}

class EnsembleLosses : public OnEachBackend {
 protected:
  static constexpr size_t kCount = 1040;

  static std::vector<float> rows_of(size_t rows, double low, double high, int seed) {
    const std::vector<double> values = uniform_values(rows * kCount, low, high, seed);
    return {values.begin(), values.end()};
  }

  void check(kernels::LossKind kind) const {
    const bool has_sign = kind != kernels::LossKind::kCrossEntropy;
    std::vector<float> values = rows_of(3, has_sign ? -0.9 : 0.01, 1, 1);
    std::vector<float> factors = rows_of(2, -0.1, 1, 2);
    std::vector<float> sums(2 * kCount);
    const std::vector<float> targets =
        kind >= kernels::LossKind::kPoisson ? rows_of(1, 1, 3, 3) : std::vector<float>(kCount);
    // An event outside a subset does not count, whatever its value.
    factors[5] = factors[kCount + 5] = 0;
    values[5] = INFINITY;
    const auto selection =
        kernels::make_selection_kernels(*device_, kernels::SelectionStep{values.data(),
                                                                         factors.data(),
                                                                         sums.data(),
                                                                         targets.data(),
                                                                         3,
                                                                         2,
                                                                         kCount,
                                                                         0,
                                                                         kind,
                                                                         {.quantile = 0.75F}});
    std::ranges::copy(rows_of(2, has_sign ? -0.9 : 0.01, 1, 4), sums.begin());
    const std::vector<float> losses = selection->losses(0.5F);
    ASSERT_EQ(losses.size(), 6);
    for (size_t k = 0; k < losses.size(); ++k) {
      double expected = 0;
      for (size_t i = 0; i < kCount; ++i) {
        const double mean = (sums[k / 3 * kCount + i] + double{values[k % 3 * kCount + i]}) / 2;
        if (i == 5) continue;
        expected += factors[k / 3 * kCount + i] * mean_value_loss(kind, mean, targets[i]);
      }
      EXPECT_NEAR(losses[k] / expected, 1, 1e-5) << static_cast<int>(kind) << ", " << k;
    }
  }
};
INSTANTIATE_TEST_SUITE_P(, EnsembleLosses, testing::ValuesIn(backends_without_tensor_cores()),
                         testing::PrintToStringParamName());

TEST_P(EnsembleLosses, FollowTheirFormulas) {
  using enum kernels::LossKind;
  for (const auto kind :
       {kCrossEntropy, kSquaredError, kAbsoluteError, kQuantile, kPoisson, kTweedie}) {
    check(kind);
  }
}

TEST_P(EnsembleLosses, AreFoundWhereTheDeviceHasNoRoom) {
  device_->cap_memory(100);
  check(kernels::LossKind::kCrossEntropy);
}

}  // namespace
}  // namespace lockstep::test
