// These tests run the sampler on targets of a user's own, and check its diagnostics.
#include "lockstep/engine/devices.hpp"
#include "lockstep/engine/hmc/sample.hpp"
#include "lockstep/kernels/cpu/chains.hpp"
#include "tests/engine/hmc/targets.hpp"
#include "tests/support/chains.hpp"
#include "tests/support/reference/bnn.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class OwnTargets : public OnEachBackend {
 protected:
  template <class Target>
  engine::hmc::Problem problem_of() const {
    return {.dimension = Target::kDimension,
            .chains = GetParam().device == "cuda" ? on_gpu(Target(), *device_)
                                                  : kernels::cpu::chains_on_cpu(Target(), 2),
            .seed = kSeed};
  }
};

INSTANTIATE_TEST_SUITE_P(, OwnTargets,
                         testing::Values(fastest_backends().front(), fastest_backends().back()),
                         testing::PrintToStringParamName());

TEST_P(OwnTargets, TunedChainsFindAGaussiansMomentsOverFourOrdersOfMagnitude) {
  engine::hmc::Problem problem = problem_of<SkewedScales>();
  constexpr int kCount = SkewedScales::kDimension;
  problem.quantity_count = 2 * kCount + 1;
  problem.quantities = [](std::span<const double> x, std::span<double> values) {
    for (int i = 0; i < kCount; ++i) {
      values[i] = (x[i] - i) / SkewedScales::sd(i);
      values[kCount + i] = values[i] * values[i] - 1;
    }
    values.back() = values[0] * values[1] - SkewedScales::kCorrelation;
  };
  const engine::hmc::Posterior found =
      engine::hmc::sample(problem, {.chains = 16, .warmup = 300, .draws = 500}, *device_);
  for (const engine::hmc::Diagnostics& moment : found.mixing.probes) {
    EXPECT_LT(std::abs(moment.mean), 4 * moment.mc_error);
    EXPECT_LT(moment.mc_error, 0.05);
  }
  EXPECT_LT(found.mixing.r_hat(), 1.02);
  EXPECT_NEAR(found.mixing.acceptance, 0.65, 0.08);
  EXPECT_LT(found.trajectory.steps, 8);  // Without masses, the widest would need thousands.
}

TEST_P(OwnTargets, ATeamSamplesAWideTargetWithTrajectoriesOfAboutAQuarterTurn) {
  const engine::hmc::Posterior found =
      engine::hmc::sample(problem_of<WideNormal>(), {.chains = 4, .draws = 200}, *device_);
  const engine::hmc::Diagnostics& log_density = found.mixing.log_density;
  EXPECT_NEAR(log_density.mean, -WideNormal::kDimension / 2.0, 4 * log_density.mc_error);
  EXPECT_LT(log_density.mc_error, 1.5);
  EXPECT_THAT(found.trajectory.steps * found.trajectory.step_size,
              testing::AllOf(testing::Gt(0.7), testing::Lt(2)));
}

TEST_P(OwnTargets, GivenStepsAreKeptAndJitteredAroundTheirMean) {
  const engine::hmc::Posterior found = engine::hmc::sample(
      problem_of<WideNormal>(),
      {.chains = 1, .warmup = 0, .draws = 63, .step_size = 0.1, .leapfrog_steps = 20}, *device_);
  EXPECT_EQ(found.trajectory.step_size, 0.1);
  const auto [fewest, most] =
      std::ranges::minmax(found.draws.transitions, {}, &engine::hmc::Transition::steps);
  EXPECT_EQ(fewest.steps, 10);
  EXPECT_EQ(most.steps, 30);
  EXPECT_NEAR(found.mixing.gradients, 63 * 20, 2);
}

class OnTheCpu : public testing::Test {
 protected:
  engine::hmc::Posterior sample(const engine::hmc::Settings& settings) const {
    return engine::hmc::sample(problem_, settings, *device_);
  }

  std::unique_ptr<kernels::Device> device_ = engine::open_device({"cpu", 2}, {});
  engine::hmc::Problem problem_{SkewedScales::kDimension,
                                kernels::cpu::chains_on_cpu(SkewedScales(), 2)};
};

TEST_F(OnTheCpu, KeptDrawsAreEvenlyThinnedAndEndWithTheLast) {
  const engine::hmc::Draws all = sample({.chains = 2, .warmup = 50, .draws = 60}).draws;
  const engine::hmc::Draws few = sample({.chains = 2, .warmup = 50, .draws = 60, .keep = 7}).draws;
  ASSERT_EQ(all.size(), 120);
  ASSERT_EQ(few.size(), 6);
  for (size_t i = 0; i < few.size(); ++i) {
    EXPECT_EQ(few.positions[i * 5], all.positions[(20 * i + 19) * 5]);
    EXPECT_EQ(few.transitions[i].energy, all.transitions[20 * i + 19].energy);
  }
}

TEST_F(OnTheCpu, AChainThatMixesStepSizesStillMovesWhereItsStepIsUnstable) {
  for (const bool mixes_step_sizes : {false, true}) {
    const Vector start{0, 1, 2, 3, 4};
    engine::hmc::Sampling sampling(
        {1, 5, {}, 0, start, Vector(5, 1), {0.018, 20, 0.5, mixes_step_sizes}}, {0, 70, 1},
        {0, [] { return [](auto /*position*/, auto /*values*/) {}; }});
    engine::hmc::SegmentRunner(*device_).run({{&sampling, 0, 1}}, problem_.chains,
                                             kernels::NeverStop());
    EXPECT_EQ(sampling.mixing().stuck_chains, mixes_step_sizes ? 0 : 1);
    EXPECT_EQ(sampling.mixing().divergences, mixes_step_sizes ? 60 : 70);
  }
}

TEST(Sampling, MemoryStopsGrowingWithTheDraws) {
  EXPECT_LT(engine::hmc::Sampling::bytes(8, 200, {0, engine::hmc::kMaxDraws, 1000}, 16),
            size_t{80} << 20);
}

TEST_F(OnTheCpu, SettingsThatMakeNoSenseAreRefusedByName) {
  const auto refused = [&](const engine::hmc::Settings& settings) {
    return refusal([&] { sample(settings); });
  };
  EXPECT_THAT(refused({.step_size = 0}), says({"step_size is 0", "above 0"}));
  EXPECT_THAT(refused({.step_size = NAN}), says({"step_size is nan"}));
  EXPECT_THAT(refused({.draws = 1}), says({"draws is 1", "from 4"}));
  EXPECT_THAT(refused({.chains = 0}), says({"chains is 0"}));
  EXPECT_THAT(refused({.target_acceptance = 1}), says({"target_acceptance is 1"}));
  EXPECT_THAT(refused({.warmup = 5}), says({"too short to tune the step size"}));
  problem_.starts = {1, 2};
  EXPECT_THAT(refused({}), says({"2 starting values", "Give 5"}));
  problem_.starts = {0, 0, HUGE_VAL, 0, 0};
  EXPECT_THAT(refused({.warmup = 20, .draws = 4}), says({"where a chain starts"}));
}

TEST(Leapfrog, ReturnsToItsStartWhenMomentumIsFlipped) {
  struct {
    ReferenceBnn network{bnn_events({.classes = 0, .train = 20}),
                         bnn_config({{"hidden", search::Layers{3}}})};

    void gradient(kernels::SerialTeam& /*team*/, const double* x, double* gradients) const {
      std::ranges::copy(network.gradient({x, x + network.dimension()}), gradients);
    }
  } const target;
  const int dimension = static_cast<int>(target.network.dimension());
  Vector memory(kernels::ChainState<double>::kArrays * target.network.dimension());
  for (size_t i = 0; i < memory.size(); ++i) memory[i] = 0.5 * std::sin(i + 1);
  const auto state = kernels::ChainState<double>::in(memory.data(), dimension);
  kernels::SerialTeam team;
  target.gradient(team, state.position, state.gradient);
  const Vector start = memory;

  kernels::leapfrog(team, target, state, 0.05, 20);
  EXPECT_GT(std::abs(state.position[0] - start[0]), 0.01);
  for (int i = 0; i < dimension; ++i) state.momentum[i] *= -1;
  kernels::leapfrog(team, target, state, 0.05, 20);
  for (int i = 0; i < dimension; ++i) {
    EXPECT_NEAR(state.position[i], start[i], 1e-7);  // The reference's differences keep 8 digits.
    EXPECT_NEAR(-state.momentum[i], start[dimension + i], 1e-7);
  }
}

// These autoregressive chains have heavy tails, are shifted from each other, and may repeat values.
struct Series {
  size_t chains, draws;
  double memory, shift;
  size_t repeats;

  Vector values() const {
    Vector all;
    uint32_t state = 1;
    for (size_t chain = 0; chain < chains; ++chain) {
      double x = 0;
      for (size_t t = 0; t < draws; ++t) {
        state = state * 1664525 + 1013904223;
        const double u = state * 0x1p-32 - 0.5;
        if (t % repeats == 0) x = memory * x + u * u * u;
        all.push_back(x + shift * static_cast<double>(chain));
      }
    }
    return all;
  }
};

// The figures are those of rhat, ess and mcse in ArviZ 0.23.4, to 9 digits.
TEST(Diagnostics, EqualThoseOfArviz) {
  const struct {
    Series series;
    double r_hat, bulk, tail, error;
  } cases[] = {
      {{4, 500, 0.7, 0, 1}, 1.01985317, 384.780697, 776.862494, 0.00347360446},
      {{3, 101, -0.6, 0, 1}, 1.01664136, 743.136376, 231.249131, 0.00215767905},
      {{4, 200, 0.9, 0.3, 1}, 2.49334606, 5.01908012, 59.7948258, 0.161427325},
      {{2, 90, 0.2, 0, 3}, 1.04795767, 38.8174061, 38.4217335, 0.00788811588},
      {{8, 9, 0.1, 0, 1}, 1.00825438, 115.595518, 115.595518, 0.0051145179},
      {{4, 4, 0.0, 0, 1}, 0.942332508, 19.2659197, 19.2659197, 0.0111457515},
  };
  for (const auto& [series, r_hat, bulk, tail, error] : cases) {
    const engine::hmc::Diagnostics found = engine::hmc::diagnose(series.values(), series.chains);
    EXPECT_NEAR(found.r_hat / r_hat, 1, 1e-8);
    EXPECT_NEAR(found.ess_bulk / bulk, 1, 1e-8);
    EXPECT_NEAR(found.ess_tail / tail, 1, 1e-8);
    EXPECT_NEAR(found.mc_error / error, 1, 1e-8);
  }
}

TEST(Diagnostics, AChainThatNeverMovedLeavesNoEffectiveDraws) {
  Vector draws = Series{2, 50, 0, 0, 1}.values();
  std::fill(draws.begin() + 50, draws.end(), 0.01);
  const engine::hmc::Diagnostics found = engine::hmc::diagnose(draws, 2);
  EXPECT_EQ(found.ess_bulk, 0);
  EXPECT_EQ(found.ess_tail, 0);
  EXPECT_EQ(found.ess_within, 0);
  EXPECT_EQ(found.r_hat, HUGE_VAL);
}

TEST(Diagnostics, NestedRHatComparesGroupsOfChains) {
  // Each chain swings by 1 about its own centre.
  const auto diagnose = [](int (*centre_of)(int)) {
    std::vector<double> draws(160);
    for (int i = 0; i < 160; ++i) draws[i] = centre_of(i / 10) + (i % 2 == 0 ? 1 : -1);
    return engine::hmc::diagnose(draws, 16);
  };
  const engine::hmc::Diagnostics alike = diagnose([](int chain) { return 10 * (chain % 4); });
  EXPECT_GT(alike.r_hat, 2);
  EXPECT_DOUBLE_EQ(alike.nested_r_hat, 1);
  // The groups' means have a variance of 5 / 3, and each chain one of 10 / 9.
  EXPECT_NEAR(diagnose([](int chain) { return chain / 4; }).nested_r_hat, std::sqrt(2.5), 1e-12);
}

TEST(Diagnostics, TheSizeWithinChainsIgnoresWhereTheySit) {
  const engine::hmc::Diagnostics apart =
      engine::hmc::diagnose(Series{4, 500, 0.7, 100, 1}.values(), 4);
  const engine::hmc::Diagnostics together =
      engine::hmc::diagnose(Series{4, 500, 0.7, 0, 1}.values(), 4);
  EXPECT_LT(apart.ess_bulk, 5);
  EXPECT_NEAR(apart.ess_within, together.ess_within, 1e-3);
  EXPECT_NEAR(apart.ess_within, 2000 * 0.3 / 1.7, 100);
}

}  // namespace
}  // namespace lockstep::test
