// These tests compare whole posteriors with known answers, on each back end.
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/chains.hpp"
#include "tests/support/process.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using Values = std::vector<double>;

engine::Events regression_of(const std::vector<Values>& features, Values targets) {
  engine::Events events{{engine::Task::kRegression, {"y"}}};
  for (const Values& numbers : features) {
    std::vector<Column>& columns = events.train.features.columns;
    columns.push_back({.name = fmt::format("x{}", columns.size()), .numbers = numbers});
  }
  events.train.weights.assign(targets.size(), 1);
  events.train.targets = std::move(targets);
  return events;
}

Values normals(size_t count, uint32_t index) {
  kernels::RandomSequence random(kSeed, kernels::Stream::kToy, index);
  Values values(count);
  for (double& value : values) value = random.normal();
  return values;
}

engine::hmc::Diagnostics diagnose_column(const std::vector<Table>& chains, const std::string& name,
                                         int power = 1) {
  Values all;
  for (const Table& chain : chains) {
    for (const double value : chain.column(name).numbers) all.push_back(std::pow(value, power));
  }
  return engine::hmc::diagnose(all, chains.size());
}

class Posteriors : public WithChains {
 protected:
  // Every draw is kept.
  static Changes run_of(int64_t chains, int64_t warmup, int64_t draws) {
    return {{"sampler.chains", chains},
            {"sampler.warmup", warmup},
            {"sampler.draws", draws},
            {"sampler.keep", chains * draws}};
  }
};

INSTANTIATE_TEST_SUITE_P(, Posteriors, testing::ValuesIn(fastest_backends()),
                         testing::PrintToStringParamName());

TEST_P(Posteriors, IntervalsOf90PercentCoverThatFractionOfNewEvents) {
  constexpr double kNoise = 0.3;
  const auto events_of = [&](size_t count, uint32_t index) {
    const Values a = normals(count, index);
    const Values b = normals(count, index + 1);
    Values y = normals(count, index + 2);
    for (size_t e = 0; e < count; ++e) {
      y[e] = 10 + std::sin(a[e]) + std::tanh(a[e] * b[e]) + kNoise * y[e];
    }
    return regression_of({a, b}, y);
  };
  Changes settings = run_of(4, 150, 50);
  settings.push_back({"sampler.max_leapfrog_steps", int64_t{64}});
  const Sampled found =
      sample(events_of(600, 0), {{"hidden", search::Layers{10}}, {"noise", "constant"}}, settings);
  const engine::Sample test = events_of(3000, 3).train;
  const Table predicted = engine::model_as<engine::QuantilePredictor>(*found.model)
                              .predict_quantiles(test.features, Values{0.05, 0.95});
  double covered = 0;
  for (size_t e = 0; e < test.size(); ++e) {
    const double y = test.targets[e];
    if (predicted.column("q0.05").numbers[e] <= y && y <= predicted.column("q0.95").numbers[e]) {
      ++covered;
    }
  }
  covered /= static_cast<double>(test.size());
  EXPECT_NEAR(covered, 0.9, 0.03);
  EXPECT_NEAR(engine::value_of(found.model->score(test), "coverage_90"), covered, 1e-9);
  EXPECT_NEAR(diagnose_column(engine::model_as<engine::PosteriorSample>(*found.model).draws(),
                              "noise_scale")
                  .mean,
              kNoise, 0.04);
}

// The figures are from 32,000 draws of NumPyro 0.22's NUTS, with the model of
// tools/comparison/samplers/nuts.py. Their Monte Carlo errors are at most 0.003, and 0.002 for
// widths.
TEST_P(Posteriors, AHiddenLayerPredictsAsInNumpyro) {
  Values x(30);
  Values y(30);
  for (int i = 0; i < 30; ++i) {
    x[i] = i;
    y[i] = std::sin(i / 3.0) + std::sin(i * i) / 2;
  }
  for (Values* values : {&x, &y}) {
    const engine::Scaling scaling = engine::Scaling::fit(*values);
    for (double& value : *values) value = scaling.apply(value);
  }
  Changes settings = run_of(8, 300, 5000);
  settings.push_back({"sampler.target_acceptance", 0.9});
  const Sampled found = sample(regression_of({x}, y),
                               {{"hidden", search::Layers{5}}, {"noise", "constant"}}, settings);
  const double own_error = engine::value_of(found.evaluation.metrics, "mc_error");
  EXPECT_LT(own_error, 0.01);
  const Table predicted = found.model->predict({{{.name = "x0", .numbers = {-2.5, 0, 1}}}});
  const auto expect = [&](const char* column, const Values& right, double error) {
    EXPECT_THAT(predicted.column(column).numbers,
                testing::Pointwise(testing::DoubleNear(4 * std::hypot(own_error, error)), right))
        << column;
  };
  expect("prediction", {0.4489, -0.4175, 0.1020}, 0.003);
  expect("sd_model", {0.4462, 0.3570, 0.2828}, 0.002);
  expect("sd", {1.0338, 0.9985, 0.9745}, 0.002);
}

TEST_P(Posteriors, WeightsAreCountsOrRelativeAsAsked) {
  engine::Events events = regression_of({normals(100, 0)}, normals(100, 1));
  std::ranges::fill(events.train.weights, 4);
  for (const auto& [policy, count] : {std::pair{"counts", 400}, {"relative", 100}}) {
    Changes settings = run_of(8, 100, 500);
    settings.push_back({"event_weights", policy});
    const Sampled found =
        sample(events, {{"hidden", search::Layers{}}, {"noise_scale", 1.0}, {"bias_scale", 1e3}},
               settings);
    const double unit = engine::Scaling::fit(events.train.targets).unit;
    const double width =
        unit * diagnose_column(engine::model_as<engine::PosteriorSample>(*found.model).draws(),
                               "bias_out.1")
                   .sd;
    // That is four errors, for 1,250 draws.
    EXPECT_NEAR(width * std::sqrt(count), 1, 0.08) << policy;
  }
}

// Sums in float32 would be off by about 1 in each energy.
TEST_P(Posteriors, TheMeanOfTenMillionEventsHasItsAnalyticWidth) {
  constexpr size_t kCount = 10000000;
  const Values pool = normals(1000003, 0);
  Values y(kCount);
  for (size_t e = 0; e < kCount; ++e) y[e] = 5 + pool[e % pool.size()];
  const double unit = engine::Scaling::fit(y).unit;
  // The standardised mean is 0, with this width.
  const double width = 1 / std::sqrt(kCount) / unit;
  const search::Config config = bnn_config({{"hidden", search::Layers{}}, {"noise_scale", 1.0}});
  const engine::bnn::DeviceDataset dataset(regression_of({Values(kCount)}, std::move(y)), *device_,
                                           options(config));

  engine::hmc::Sampling sampling(
      {2, 2, kernels::make_key(kSeed), 0, Values(4), {1, width, 1, width}, {1.2, 1}}, {0, 150, 300},
      dataset.probes_for(dataset.spec_of({config}).posterior.shape));
  engine::hmc::SegmentRunner(*device_).run({{&sampling, 0, 1}}, chains_of(dataset, config),
                                           kernels::NeverStop());
  const engine::hmc::Draws draws = sampling.kept();
  Values squares;
  Values remainders;
  for (size_t i = 0; i < draws.size(); ++i) {
    const double weight = draws.positions[2 * i];
    squares.push_back(std::pow(draws.positions[2 * i + 1] / width, 2));
    remainders.push_back(draws.transitions[i].log_density + (squares.back() + weight * weight) / 2);
  }
  const engine::hmc::Diagnostics variance = engine::hmc::diagnose(squares, 2);
  EXPECT_NEAR(variance.mean, 1, 4 * variance.mc_error);
  EXPECT_LT(variance.mc_error, 0.15);
  EXPECT_LT(engine::hmc::diagnose(remainders, 2).sd, 0.02);
}

class Posteriordb : public Posteriors {
 protected:
  void SetUp() override {
    Posteriors::SetUp();
    if (IsSkipped() || std::filesystem::exists(folder())) return;
    GTEST_SKIP() << "there is no " << folder()
                 << ". Set LOCKSTEP_SHARED to the folder that holds data/.";
  }

  static std::filesystem::path folder() { return shared_folder() / "data/posteriordb"; }

  static Json read(const std::string& name) {
    return Json::parse(std::ifstream(folder() / (name + ".json")));
  }

  static void expect_within_four_errors(const Json& reference, const std::string& statistic,
                                        size_t index, double found, double error) {
    const double right = reference.at(statistic).at(index);
    const double right_error = reference.at("mcse_mean").at(index);
    EXPECT_NEAR(found, right, 4 * std::hypot(error, right_error))
        << statistic << " of " << reference.at("names").at(index);
    EXPECT_LT(error, 2 * right_error);
  }

  // Very wide priors stand for flat ones.
  void expect_regression(const std::string& name, const engine::Events& events,
                         double noise_prior) const {
    const Sampled found = sample(events,
                                 {{"hidden", search::Layers{}},
                                  {"weight_scale", 1e4},
                                  {"bias_scale", 1e4},
                                  {"noise_prior_scale", noise_prior}},
                                 run_of(8, 300, 2500));
    const std::vector<Table> chains =
        engine::model_as<engine::PosteriorSample>(*found.model).draws();
    Names columns{"intercept"};
    while (columns.size() <= events.train.features.columns.size()) {
      columns.push_back(fmt::format("slope.{}", columns.size()));
    }
    columns.emplace_back("noise_scale");
    for (const auto& [statistic, power] : {std::pair{"mean_value", 1}, {"mean_squared_value", 2}}) {
      const Json reference = read(name + "." + statistic);
      ASSERT_EQ(reference.at("names").size(), columns.size());
      for (size_t i = 0; i < columns.size(); ++i) {
        const engine::hmc::Diagnostics moment = diagnose_column(chains, columns[i], power);
        expect_within_four_errors(reference, statistic, i, moment.mean, moment.mc_error);
      }
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, Posteriordb, testing::ValuesIn(fastest_backends()),
                         testing::PrintToStringParamName());

TEST_P(Posteriordb, ChildrensScoresOnTheirMothers) {
  const Json data = read("kidiq");
  const auto column = [&](const char* name) { return data.at(name).get<Values>(); };
  expect_regression("kidiq-kidscore_momiq", regression_of({column("mom_iq")}, column("kid_score")),
                    2.5);
  expect_regression("kidiq-kidscore_momhsiq",
                    regression_of({column("mom_hs"), column("mom_iq")}, column("kid_score")), 2.5);
}

TEST_P(Posteriordb, EarningsOnHeight) {
  const Json data = read("earnings");
  Values logarithms = data.at("earn");
  for (double& value : logarithms) value = std::log(value);
  expect_regression("earnings-logearn_height",
                    regression_of({data.at("height").get<Values>()}, logarithms), 1e6);
}

TEST_P(Posteriordb, EightSchoolsAsTheExampleSamplesThem) {
  const Workspace workspace;
  const Exit example = Process(workspace, {GetParam().device}, "eight_schools").wait();
  ASSERT_EQ(example.status, 0) << example.err;
  const Json means = read("eight_schools-eight_schools_noncentered.mean_value");
  const Json squares = read("eight_schools-eight_schools_noncentered.mean_squared_value");
  std::istringstream lines(example.out.substr(example.out.find('\n')));
  for (size_t i = 0; i < means.at("names").size(); ++i) {
    std::string name;
    double mean = NAN;
    double sd = NAN;
    double error = NAN;
    char comma = 0;
    std::getline(lines >> std::ws, name, ',') >> mean >> comma >> sd >> comma >> error;
    lines.ignore(INT_MAX, '\n');
    EXPECT_EQ(Json(name), means.at("names").at(i));
    expect_within_four_errors(means, "mean_value", i, mean, error);
    // The example prints no error for this, so the reference's alone must do.
    expect_within_four_errors(squares, "mean_squared_value", i, mean * mean + sd * sd, 0);
  }
}

}  // namespace
}  // namespace lockstep::test
