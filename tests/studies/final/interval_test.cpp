// These tests check the 95% interval of a test score in simulations whose true score is known.
#include "studies/final/interval.hpp"

#include <gmock/gmock.h>

#include "base/statistics.hpp"
#include "engine/evaluation/supervised_metrics.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::test {
namespace {

constexpr double kMinCoverage = 0.92;  // This is 95% less 2.5 errors of 320 simulations.
constexpr int kSimulations = 320;

// A Simulation holds test events of two classes, with a model's logits.
struct Simulation {
  engine::Target target{.columns = {"y"}, .classes = {"b", "s"}};
  engine::Sample sample;
  lockstep::engine::Predictions predictions{2};
  std::vector<uint64_t> clusters;

  void add(bool is_signal, double logit, double weight = 1) {
    sample.targets.push_back(is_signal ? 1 : 0);
    sample.weights.push_back(weight);
    predictions.values.push_back(1 / (1 + std::exp(logit)));
    predictions.values.push_back(1 / (1 + std::exp(-logit)));
  }

  std::optional<results::Interval> interval(const std::string& metric) const {
    const engine::Scorer scorer(target, sample, predictions);
    return studies::interval_of(engine::prediction_metric(target, metric), scorer.measure(metric),
                                {target, sample, clusters}, 0);
  }
};

using Simulator = std::function<void(Simulation&, kernels::RandomSequence&)>;

// A missing interval counts as a miss. Intervals that always cover would be too wide.
void expect_coverage(const std::string& metric, double truth, const Simulator& simulate) {
  int covered = 0;
  for (int i = 0; i < kSimulations; ++i) {
    Simulation simulation;
    kernels::RandomSequence random(i, kernels::Stream::kToy);
    simulate(simulation, random);
    const std::optional<results::Interval> found = simulation.interval(metric);
    covered += found && found->low <= truth && truth <= found->high ? 1 : 0;
  }
  testing::Test::RecordProperty(metric, covered);
  EXPECT_GE(covered, kMinCoverage * kSimulations) << metric;
  EXPECT_LT(covered, kSimulations) << metric;
}

// The classes are normal, and one standard deviation apart.
double auc_of_unit_shift() { return normal_cdf(1 / std::numbers::sqrt2); }

TEST(Intervals, CoverIndependentEvents) {
  const Simulator simulate = [](Simulation& events, auto& random) {
    for (int e = 0; e < 200; ++e) {
      const bool is_signal = random.uniform() < 0.5;
      events.add(is_signal, random.normal() + (is_signal ? 0.5 : -0.5));
    }
  };
  expect_coverage("auc", auc_of_unit_shift(), simulate);
  expect_coverage("accuracy", normal_cdf(0.5), simulate);
}

TEST(Intervals, CoverGroupsWhoseEventsAreNearlyOne) {
  expect_coverage("auc", auc_of_unit_shift(), [](Simulation& events, auto& random) {
    for (int group = 0; group < 30; ++group) {
      const double shared = std::sqrt(0.9) * random.normal() + group % 2;
      for (int e = 0; e < 15; ++e) {
        events.add(group % 2 == 1, shared + std::sqrt(0.1) * random.normal());
        events.clusters.push_back(group);
      }
    }
  });
}

TEST(Intervals, CoverErrorsThatDriftInTime) {
  expect_coverage("accuracy", normal_cdf(0.5), [](Simulation& events, auto& random) {
    double error = random.normal();
    for (int e = 0; e < 1600; ++e) {
      error = 0.95 * error + std::sqrt(1 - 0.95 * 0.95) * random.normal();
      const bool is_signal = random.uniform() < 0.5;
      events.add(is_signal, (is_signal ? 1 : -1) * (0.5 + error));
      events.clusters.push_back(e * 6 / 1600);
    }
  });
}

TEST(Intervals, CoverHeavyWeights) {
  expect_coverage("auc", auc_of_unit_shift(), [](Simulation& events, auto& random) {
    for (int e = 0; e < 2000; ++e) {
      events.add(e % 2 == 1, random.normal() + e % 2, std::exp(2 * random.normal()));
    }
  });
}

// The cut leaves `kept` background events, and about half of the signal.
void add_tail(Simulation& events, kernels::RandomSequence& random, int background, double kept) {
  events.target.cuts = {true, kept / background, 0.5, 1, 1};
  const double cut = -normal_quantile(kept / background);
  for (int e = 0; e < background; ++e) events.add(false, random.normal());
  for (int e = 0; e < background; ++e) events.add(true, random.normal() + cut);
}

TEST(Intervals, CoverAnEfficiencyInTheTailOfTheBackground) {
  expect_coverage("signal_efficiency", 0.5,
                  [](Simulation& events, auto& random) { add_tail(events, random, 2000, 20); });
}

TEST(Intervals, OnManyEventsAFarTailHasTheWidthOfItsFewEvents) {
  // The error of the cut is that of a quantile, and the efficiency follows it by its own density.
  const double error =
      std::sqrt(20.0) / 200000 / normal_density(normal_quantile(1e-4)) * normal_density(0);
  double width = 0;
  for (int i = 0; i < 4; ++i) {
    Simulation events;
    kernels::RandomSequence random(i, kernels::Stream::kToy);
    add_tail(events, random, 200000, 20);
    const results::Interval found = events.interval("signal_efficiency").value();
    width += (found.high - found.low) / 4;
  }
  EXPECT_NEAR(width / (2 * 1.96 * error), 1.1, 0.35);
}

TEST(Intervals, ThereIsNoneWhereTheEventsWouldClaimCertainty) {
  const auto of = [](int count, int signals, int mistakes) {
    Simulation events;
    for (int e = 0; e < count; ++e) events.add(e < signals, e >= mistakes && e < signals ? 2 : -2);
    return events;
  };
  EXPECT_TRUE(of(20, 5, 2).interval("auc"));
  EXPECT_FALSE(of(19, 5, 2).interval("auc"));
  EXPECT_FALSE(of(20, 4, 2).interval("auc"));
  EXPECT_FALSE(of(20, 5, 0).interval("auc"));
  Simulation grouped = of(40, 20, 7);
  for (int e = 0; e < 40; ++e) grouped.clusters.push_back(e % 4);
  EXPECT_FALSE(grouped.interval("auc"));
  Simulation beyond_the_events;
  kernels::RandomSequence random(0, kernels::Stream::kToy);
  add_tail(beyond_the_events, random, 1000, 2);
  EXPECT_FALSE(beyond_the_events.interval("signal_efficiency"));
}

}  // namespace
}  // namespace lockstep::test
