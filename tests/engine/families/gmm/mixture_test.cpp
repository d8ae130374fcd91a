#include <gmock/gmock.h>

#include "engine/families/gmm/model.hpp"
#include "engine/registry.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/fits.hpp"
#include "tests/support/reference/gmm.hpp"

namespace lockstep::test {
namespace {

search::Config mixture_config(int components,
                              const std::vector<search::Config::Entry>& changes = {}) {
  search::Config config = search::defaults_of(
      engine::create_family("gmm")->spec().of(engine::Task::kDensity).parameters);
  config.set("components", int64_t{components});
  config.set("restarts", int64_t{1});
  for (const auto& [name, value] : changes) config.set(name, value);
  return config;
}

// Returns correlated columns in three clusters of unlike sizes, far from 0 and with uneven weights.
engine::Events clusters(int dimensions, size_t count) {
  std::vector<std::vector<double>> columns;
  const std::vector<double> shared = normal_values(count, 0, 0.7, 99);
  for (int i = 0; i < dimensions; ++i) {
    std::vector<double>& column = columns.emplace_back(normal_values(count, 0, 1, i));
    for (size_t e = 0; e < count; ++e) {
      column[e] = 1e6 + (1 + i % 3) * (column[e] + shared[e] + static_cast<double>((e + i) % 3));
    }
  }
  return unlabelled(columns, uniform_values(count, 0.1, 3));
}

class Mixtures : public OnEachBackend {
 protected:
  std::unique_ptr<engine::Population> fit(const engine::Events& events,
                                          const std::vector<engine::Candidate>& candidates,
                                          int steps = engine::Population::kToTheEnd) {
    trainers_.push_back(engine::create_family("gmm")->make_trainer(
        events, *device_,
        {.objective = "bic",
         .settings = search::defaults_of(engine::create_family("gmm")->spec().settings)}));
    auto population = trainers_.back()->pack(candidates);
    population->advance(steps, kernels::NeverStop());
    return population;
  }

  static engine::gmm::Mixture mixture_in(const engine::Population& population, size_t index = 0) {
    return dynamic_cast<const engine::gmm::GmmModel&>(*population.model(index)).mixture();
  }

  // The tolerance is in standard deviations.
  static void expect_alike(const engine::gmm::Mixture& found, const engine::gmm::Mixture& expected,
                           double tolerance) {
    ASSERT_EQ(found.size(), expected.size());
    for (const auto& [weight, mean, covariance] : expected) {
      const engine::gmm::Component& match = *std::ranges::min_element(
          found, {},
          [&, &centre = mean](const auto& one) { return std::abs(one.mean[0] - centre[0]); });
      double worst = std::abs(match.weight / weight - 1);
      for (size_t i = 0; i < mean.size(); ++i) {
        const double sd = std::sqrt(covariance(i, i));
        worst = std::max(worst, std::abs(match.mean[i] - mean[i]) / sd);
        for (size_t j = 0; j < mean.size(); ++j) {
          worst = std::max(worst, std::abs(match.covariance(i, j) - covariance(i, j)) / sd /
                                      std::sqrt(covariance(j, j)));
        }
      }
      EXPECT_LT(worst, tolerance);
    }
  }

  void expect_reference_step(int dimensions, int components, size_t count,
                             const std::string& covariance) {
    SCOPED_TRACE(fmt::format("{} x {} {}", components, dimensions, covariance));
    engine::Events events = clusters(dimensions, count);
    events.validation = clusters(dimensions, 37).train;
    const search::Config config = mixture_config(
        components, {{"covariance", covariance}, {"regulariser", 0.25}, {"tolerance", 0.0}});
    const auto population = fit(events, {{config}}, 1);
    const engine::gmm::Mixture expected =
        reference_em_step(mixture_in(*population), events.train, covariance, 0.25);
    population->advance(2, kernels::NeverStop());
    expect_alike(mixture_in(*population), expected, 5e-5);
    const engine::Metrics metrics = population->evaluate().front().metrics;
    const double tolerance = 1e-5 * dimensions;
    EXPECT_NEAR(engine::value_of(metrics, "train_log_likelihood"),
                reference_log_likelihood(expected, events.train), tolerance);
    const double held_out = reference_log_likelihood(expected, events.validation);
    EXPECT_NEAR(engine::value_of(metrics, "log_likelihood"), held_out, tolerance);
    EXPECT_NEAR(population->model(0)->score(events.validation).front().value, held_out, tolerance);
  }

  std::vector<std::unique_ptr<engine::Trainer>> trainers_;
};

INSTANTIATE_TEST_SUITE_P(, Mixtures, testing::ValuesIn(backends_without_tensor_cores()),
                         testing::PrintToStringParamName());

TEST_P(Mixtures, OneStepEqualsTheFloat64Reference) {
  for (const std::string& covariance : engine::gmm::covariance_names()) {
    expect_reference_step(1, 2, 130, covariance);
    expect_reference_step(7, 5, 2200, covariance);
    expect_reference_step(9, 3, 2200, covariance);
  }
}

TEST_P(Mixtures, TheLargestSizesEqualItToo) {
  expect_reference_step(kernels::kMaxGmmDimensions, 2, 600, "full");
  expect_reference_step(2, kernels::kMaxGmmComponents, 600, "tied");
  expect_reference_step(8, 32, 600, "tied");
}

TEST_P(Mixtures, TheyAlsoFitTheSharedMemoryOfATuringGpu) {
  if (!device_->is_gpu()) GTEST_SKIP() << "a CPU has no shared memory";
  limit_gpu({.shared_bytes = 64 << 10});
  expect_reference_step(2, kernels::kMaxGmmComponents, 600, "tied");
  expect_reference_step(9, 120, 600, "diagonal");
}

TEST_P(Mixtures, TwoFarPointsKeepTheRegulariserAsVarianceAndACollapseFailsAlone) {
  const auto population = fit(
      unlabelled({{9999, 0}}),
      fresh({mixture_config(2, {{"regulariser", 0.0}}), mixture_config(2, {{"regulariser", 0.1}}),
             mixture_config(2), mixture_config(3, {{"regulariser", 0.1}})}));
  const std::vector<engine::Evaluation> found = population->evaluate();
  EXPECT_THAT(found[0].reason, testing::HasSubstr("collapsed"));
  ASSERT_EQ(found[1].state, engine::Evaluation::State::kComplete);
  expect_alike(mixture_in(*population, 1), {{0.5, {9999}, {1, {0.1}}}, {0.5, {0}, {1, {0.1}}}},
               1e-6);
  EXPECT_THAT(found[2].reason, testing::HasSubstr("collapsed"));
  EXPECT_THAT(found[3].reason, testing::HasSubstr("more components, 3, than different"));
}

TEST_P(Mixtures, ASpikeOnRepeatedValuesCannotWinButAConstantColumnIsNoSpike) {
  std::vector<double> values = normal_values(90, 0, 1);
  values.resize(100, 8);
  for (const search::Config& config :
       {mixture_config(2), mixture_config(2, {{"regulariser", 1e-6}})}) {
    EXPECT_EQ(fit(unlabelled({values}), {{config}})->evaluate()[0].state,
              engine::Evaluation::State::kFailed);
  }
  std::ranges::copy(normal_values(10, 8, 0.1), values.begin() + 90);
  const engine::Events with_copies = unlabelled({values, std::vector<double>(100, 14.62), values});
  EXPECT_EQ(
      fit(with_copies, {{mixture_config(2, {{"iterations", int64_t{20}}})}})->evaluate()[0].reason,
      "");
}

TEST_P(Mixtures, AFewEventsNearALineCannotWinButSmallRoundClustersMay) {
  const auto reason_with = [&](size_t others, double third, int64_t restarts) {
    std::vector<double> x = normal_values(others, 0, 1, 1);
    std::vector<double> y = normal_values(others, 0, 1, 2);
    x.insert(x.end(), {99, 100, 101});
    y.insert(y.end(), {-1, 0, third});
    return fit(unlabelled({x, y}), {{mixture_config(2, {{"restarts", restarts}})}})
        ->evaluate()[0]
        .reason;
  };
  EXPECT_THAT(reason_with(100, 1.05, 1), testing::HasSubstr("collapsed"));
  EXPECT_EQ(reason_with(100, -1, 1), "");
  EXPECT_EQ(reason_with(5, -1, 10), "");
}

TEST_P(Mixtures, ASumOfColumnsIsNoCollapseUnderARegulariserBelowRounding) {
  const std::vector<double> a = normal_values(300, 0, 100, 1);
  const std::vector<double> b = normal_values(300, 0, 100, 2);
  std::vector<double> sum(a.size());
  std::ranges::transform(a, b, sum.begin(), std::plus{});
  const search::Config config =
      mixture_config(2, {{"regulariser", 1e-9}, {"iterations", int64_t{30}}, {"tolerance", 0.0}});
  EXPECT_EQ(fit(unlabelled({a, b, sum}), {{config}})->evaluate()[0].reason, "");
}

TEST_P(Mixtures, AFallingLikelihoodIsNotConvergence) {
  std::vector<double> values = normal_values(100, 0, 1);
  std::ranges::copy(normal_values(30, 2.5, 0.5, 1), values.begin());
  const auto likelihood_with = [&](int64_t iterations, double tolerance) {
    const search::Config config = mixture_config(
        2, {{"regulariser", 1.0}, {"iterations", iterations}, {"tolerance", tolerance}});
    return engine::value_of(fit(unlabelled({values}), {{config}})->evaluate()[0].metrics,
                            "train_log_likelihood");
  };
  const double last = likelihood_with(200, 0);
  ASSERT_GT(likelihood_with(2, 0), last + 0.005);
  EXPECT_NEAR(likelihood_with(200, 1e-6), last, 1e-4);
}

TEST_P(Mixtures, ARowOfWeightThreeIsThatRowThreeTimesAndOneOfWeightZeroIsNone) {
  engine::Events weighted = clusters(2, 60);
  std::ranges::fill(weighted.train.weights, 1);
  engine::Events repeated = weighted;
  weighted.train.weights[7] = 3;
  weighted.train.weights[59] = 0;
  std::vector<size_t> rows;
  for (size_t row = 0; row < 59; ++row) rows.insert(rows.end(), row == 7 ? 3 : 1, row);
  repeated.train = repeated.train.select(rows);
  const search::Config config =
      mixture_config(2, {{"iterations", int64_t{12}}, {"tolerance", 0.0}});
  const auto one = fit(weighted, {{config}});
  const auto other = fit(repeated, {{config}});
  expect_alike(mixture_in(*one), mixture_in(*other), 1e-4);
  EXPECT_NEAR(engine::value_of(one->evaluate()[0].metrics, "bic"),
              engine::value_of(other->evaluate()[0].metrics, "bic"), 1e-3);
}

TEST_P(Mixtures, TrialsWhoseRestartsEndAtDifferentTimesAllRunToTheirEnd) {
  const auto lasting = [](int64_t iterations) {
    return mixture_config(
        2, {{"restarts", int64_t{2}}, {"tolerance", 0.0}, {"iterations", iterations}});
  };
  const auto found = fit(clusters(2, 100), fresh({lasting(2), lasting(20)}))->evaluate();
  for (const engine::Evaluation& one : found) {
    EXPECT_EQ(one.state, engine::Evaluation::State::kComplete);
  }
}

TEST_P(Mixtures, ATrialIsTheSameBesideOthersAndAfterAPause) {
  const engine::Events events = clusters(3, 150);
  const search::Config config = mixture_config(
      2, {{"restarts", int64_t{2}}, {"iterations", int64_t{12}}, {"tolerance", 1e-3}});
  const std::vector<double> alone = numbers_of(fit(events, {{config}})->evaluate()[0]);
  const search::Config other =
      mixture_config(30, {{"iterations", int64_t{2}}, {"initialisation", "random"}});
  EXPECT_EQ(numbers_of(fit(events, fresh({other, config}))->evaluate()[1]), alone);

  const auto paused = fit(events, {{.config = config, .step_fraction = 0.2}});
  EXPECT_EQ(paused->evaluate()[0].state, engine::Evaluation::State::kPaused);
  EXPECT_EQ(numbers_of(fit(events, {{config, paused->save(0)}})->evaluate()[0]), alone);
}

}  // namespace
}  // namespace lockstep::test
