// These tests run L-BFGS on a target of its own, and as a network's optimiser.
#include "kernels/common/hmc/single_thread.hpp"
#include "lockstep/kernels/common/minimiser.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/fits.hpp"
#include "tests/support/samples.hpp"

namespace lockstep::test {
namespace {

// This is Rosenbrock's function, with its second coordinate in other units.
struct Rosenbrock {
  using Real = double;
  double unit;

  double log_density(const double* x) const {
    return -std::pow(1 - x[0], 2) - 100 * std::pow(x[1] / unit - x[0] * x[0], 2);
  }
  void gradient(const double* x, double* gradients) const {
    const double off = x[1] / unit - x[0] * x[0];
    gradients[0] = 2 * (1 - x[0]) + 400 * x[0] * off;
    gradients[1] = -200 * off / unit;
  }
};

std::vector<double> minimise_rosenbrock(double unit, double highest) {
  using Job = kernels::LbfgsJob<double>;
  const std::array<double, 2> low{-HUGE_VAL, -HUGE_VAL};
  const std::array<double, 2> high{highest, HUGE_VAL};
  std::vector<double> results{-1.2, unit, 0, 0, 0, 0};
  std::vector<double> scratch(size_t{2} * Job::scratch_arrays(8));
  kernels::LbfgsProgress progress{};
  const Rosenbrock rosenbrock{unit};
  const kernels::WithoutTeam<Rosenbrock> target{rosenbrock};
  kernels::SerialTeam team;
  minimise(team, target,
           Job{2, 8, 300, 1e-14, low.data(), high.data(), nullptr, nullptr, &progress,
               results.data(), scratch.data()},
           [](const kernels::LbfgsProgress& /*now*/) { return true; });
  EXPECT_EQ(progress.state, kernels::LbfgsStatus::kConverged);
  return {results[0], results[1] / unit};
}

TEST(Minimiser, FindsRosenbrocksMinimumInAnyUnitsAndStopsAtALimit) {
  for (const double unit : {1e-3, 1.0, 1e3}) {
    SCOPED_TRACE(unit);
    const std::vector<double> minimum = minimise_rosenbrock(unit, HUGE_VAL);
    EXPECT_NEAR(minimum[0], 1, 1e-5);
    EXPECT_NEAR(minimum[1], 1, 1e-5);
    const std::vector<double> held = minimise_rosenbrock(unit, 0.5);
    EXPECT_EQ(held[0], 0.5);
    EXPECT_NEAR(held[1], 0.25, 1e-6);
  }
}

using Lbfgs = OnEachBackend;
INSTANTIATE_TEST_SUITE_P(, Lbfgs, testing::ValuesIn(all_backends()),
                         testing::PrintToStringParamName());

// With one standardised input, ridge regression shrinks the correlation by 1 + decay.
TEST_P(Lbfgs, ALinearNetworkEndsAtTheRidgeSolution) {
  const std::vector<double> x = normal_values(90, 0, 1);
  engine::Events events = unlabelled({x});
  events.target = {engine::Task::kRegression, {"t"}};
  for (const double value : x) events.train.targets.push_back(3 * value + 1);
  events.validation = events.train;
  search::Config config = mlp_config({{"optimizer", "lbfgs"},
                                      {"hidden", search::Layers{}},
                                      {"weight_decay", 0.25},
                                      {"epochs", int64_t{50}}},
                                     engine::Task::kRegression);
  const auto trainer = prepare(events, "rmse");
  const auto first = train_to_end(*trainer, fresh({config}));
  const engine::Evaluation found = first->evaluate().front();
  EXPECT_EQ(found.state, engine::Evaluation::State::kComplete);
  EXPECT_LT(engine::value_of(found.metrics, "epochs_run"), 20);
  EXPECT_NEAR(found.curves[0].values.back(), 0.2 * 0.2 / 2, 1e-4);

  // It has converged, but another decay has another solution.
  config.set("weight_decay", 1.0);
  const engine::Candidate clone{config, first->save(0)};
  const auto second = train_to_end(*trainer, {&clone, 1});
  EXPECT_NEAR(second->evaluate()[0].curves[0].values.back(), 0.5 * 0.5 / 2, 1e-4);
}

TEST_P(Lbfgs, ANetworksLossFallsEveryEpochAndAPauseChangesNothing) {
  engine::Events events = make_events({.classes = 3});
  for (double& weight : events.train.weights) weight = std::abs(weight);
  for (const char* rule : {"sum", "sqsum"}) {
    const search::Config config = mlp_config({{"optimizer", "lbfgs"},
                                              {"hidden", search::Layers{6}},
                                              {"activation", "tanh"},
                                              {"neuron_input", rule},
                                              {"epochs", int64_t{3}}});
    const auto trainer = prepare(events, "log_loss");
    const engine::Evaluation whole = train(events, "log_loss", {mlp_config(), config}).back();
    const std::vector<double>& losses = whole.curves[0].values;
    ASSERT_EQ(losses.size(), 3);
    EXPECT_TRUE(losses[2] < losses[1] && losses[1] < losses[0]) << testing::PrintToString(losses);

    const auto first = trainer->pack(fresh({config}));
    first->advance(1, kernels::NeverStop());
    const engine::Candidate resumed{config, first->save(0)};
    const auto second = train_to_end(*trainer, {&resumed, 1});
    EXPECT_EQ(numbers_of(second->evaluate()[0]), numbers_of(whole));
    // The stored model is the one that was scored.
    EXPECT_NEAR(engine::value_of(second->model(0)->score(events.validation), "log_loss"),
                engine::value_of(whole.metrics, "log_loss"), 1e-5);
  }
}

}  // namespace
}  // namespace lockstep::test
