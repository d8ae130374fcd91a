// These tests run fANOVA on functions whose main effects are known.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <numbers>

#include "kernels/common/random/random_sequence.hpp"
#include "results/analysis/parameter_importance.hpp"

namespace lockstep::test {
namespace {

class Importance : public testing::Test {
 protected:
  double uniform(double low, double high) { return std::lerp(low, high, random_.uniform()); }

  void add(const Json& config, double score) {
    results::Trial& trial = trials_.emplace_back(
        results::Trial{.number = std::ssize(trials_), .state = results::TrialState::kFailed});
    trial.config = search::Config::from_json(config);
    if (std::isnan(score)) return;
    trial.state = results::TrialState::kComplete;
    trial.score = score;
  }

  // Returns each parameter's fraction of the variance.
  std::map<std::string, double> fractions(const std::string& space) {
    const results::TrialTable table = results::TrialTable::of(trials_);
    const results::ParameterImportance found =
        results::rank_parameters({.definition = R"({"space":)" + space + "}",
                                  .objectives = {{"f", engine::Direction::kMinimise}}},
                                 table);
    why_none_ = found.empty_reason;
    std::map<std::string, double> all;
    for (const auto& [axis, effect] : found.ranking) all[axis.column->name] = effect.fraction;
    return all;
  }

  kernels::RandomSequence random_{1, kernels::Stream::kBootstrap};
  std::vector<results::Trial> trials_;
  std::string why_none_;
};

// Its first-order Sobol indices are 0.3139, 0.4424 and 0. The third argument matters only together
// with the first. The fractions lack what the trees cannot follow, so they rise to these values.
TEST_F(Importance, IshigamisFunctionApproachesItsKnownIndices) {
  const auto fractions_at = [&](size_t count) {
    constexpr double kPi = std::numbers::pi;
    while (trials_.size() < count) {
      const std::array x{uniform(-kPi, kPi), uniform(-kPi, kPi), uniform(-kPi, kPi)};
      add({{"a", x[0]}, {"b", x[1]}, {"c", x[2]}},
          std::sin(x[0]) * (1 + 0.1 * std::pow(x[2], 4)) + 7 * std::pow(std::sin(x[1]), 2));
    }
    return fractions(R"({"a":{},"b":{},"c":{}})");
  };
  const auto rough = fractions_at(1000);
  EXPECT_GT(rough.at("b"), rough.at("a"));
  EXPECT_GT(rough.at("a"), 10 * rough.at("c"));
  const auto found = fractions_at(20000);
  EXPECT_NEAR(found.at("a"), 0.3139, 0.02);
  EXPECT_NEAR(found.at("b"), 0.4424, 0.02);
  EXPECT_NEAR(found.at("c"), 0, 0.002);
}

// The terms' variances are 4²/12 and 2/3, and a search that crowds into a corner leaves them so.
TEST_F(Importance, FractionsReferToTheSpaceOnItsOwnScalesHoweverItWasSampled) {
  for (int i = 0; i < 3000; ++i) {
    const double power = i % 3 == 0 ? uniform(-4, -3) : uniform(-4, 0);
    const int kind = i % 5 < 3 ? i % 5 : 0;
    add({{"rate", std::pow(10, power)},
         {"kind", Names{"b", "a", "c"}[kind]},
         {"idle", uniform(0, 1)},
         {"fixed", 1}},
        1e6 + power + kind);
  }
  const auto found = fractions(R"({"rate":{"log":true},"kind":["a","b","c"],"idle":{},"fixed":1})");
  EXPECT_EQ(found.size(), 3);
  EXPECT_NEAR(found.at("rate"), 2.0 / 3, 0.02);
  EXPECT_NEAR(found.at("kind"), 1.0 / 3, 0.02);
  EXPECT_NEAR(found.at("idle"), 0, 0.001);
}

TEST_F(Importance, AParameterDoesNotStandInForItsCondition) {
  for (int i = 0; i < 400; ++i) {
    Json config{{"optimizer", i % 2 == 0 ? "sgd" : "adam"}};
    if (i % 2 == 0) config["momentum"] = uniform(0, 1);
    add(config, i % 2);
  }
  const auto found = fractions(R"({"optimizer":["sgd","adam"],"momentum":{}})");
  EXPECT_NEAR(found.at("optimizer"), 1, 1e-9);
  EXPECT_NEAR(found.at("momentum"), 0, 1e-9);
}

TEST_F(Importance, FailuresCountAsBadAndOneOutlierDoesNotDecide) {
  for (int i = 0; i < 400; ++i) {
    const double rate = uniform(0, 1);
    add({{"rate", rate}, {"idle", uniform(0, 1)}}, rate > 0.5 ? NAN : uniform(0, 1));
  }
  add({{"rate", 0.1}, {"idle", 0.99}}, 1e30);
  const auto found = fractions(R"({"rate":{},"idle":{}})");
  EXPECT_GT(found.at("rate"), 0.5);
  EXPECT_LT(found.at("idle"), 0.1);
}

TEST_F(Importance, WithNothingToRankItSaysWhy) {
  const auto why = [&] { return fractions(R"({"x":{}})").empty() ? why_none_ : "ranked"; };
  add({{"x", 0.5}}, 1);
  EXPECT_THAT(why(), testing::HasSubstr("No hyperparameter differs"));
  add({{"x", 0.6}}, 1);
  EXPECT_THAT(why(), testing::HasSubstr("takes 12 trials"));
  for (int i = 0; i < 20; ++i) add({{"x", uniform(0, 1)}}, 1);
  EXPECT_THAT(why(), testing::HasSubstr("scores do not differ"));
}

}  // namespace
}  // namespace lockstep::test
