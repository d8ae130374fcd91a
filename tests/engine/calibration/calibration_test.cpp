// These tests give each calibration predictions whose true distribution is known.
#include "engine/calibration/calibration.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "base/statistics.hpp"
#include "engine/calibration/thresholds.hpp"
#include "engine/evaluation/scorer.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::test {
namespace {

using engine::ConditionalQuantiles;

class Calibrations : public testing::Test {
 protected:
  void add_event(bool is_signal, double logit, double weight = 1) {
    const double probability = 1 / (1 + std::exp(-logit));
    labels_.targets.push_back(is_signal ? 1 : 0);
    labels_.weights.push_back(weight);
    predictions_.values.insert(predictions_.values.end(), {1 - probability, probability});
  }

  // The signal is a tenth of the events. Each logit is the true one, plus `shift`.
  void add_classifier(double shift) {
    for (int e = 0; e < 20000; ++e) {
      const bool is_signal = e % 10 == 0;
      const double x = random_.normal() + (is_signal ? 2 : 0);
      add_event(is_signal, 2 * x - 2 - std::log(9) + shift);
    }
  }

  double threshold_for(const std::string& metric) const {
    return choose_decision(target_, metric, labels_, predictions_, {}).threshold.value_or(NAN);
  }

  engine::Target target_{.columns = {"y"}, .classes = {"b", "s"}};
  engine::Sample labels_;
  engine::Predictions predictions_{2};
  kernels::RandomSequence random_{5, kernels::Stream::kToy};
};

// A decile's window holds about 10,000 events, which know it to 0.02 of the deviation.
TEST_F(Calibrations, QuantilesFollowTheConditionAndTheWeights) {
  std::vector<ConditionalQuantiles::Observation> observations;
  for (int e = 0; e < 120000; ++e) {
    const double condition = random_.uniform();
    const double value = 2 * condition + (1 + condition) * random_.normal();
    observations.push_back({condition, value, 1});
    observations.push_back({condition, 100, e % 2 == 0 ? 1e-3 : -1e-3});
  }
  const auto fitted = ConditionalQuantiles::fit(observations, 1, 0);
  for (const double level : {0.1, 0.5, 0.9}) {
    for (const double condition : {0.2, 0.5, 0.8}) {
      EXPECT_NEAR(engine::Position::among(fitted.knots, condition).in(fitted.curve(level)),
                  2 * condition + (1 + condition) * normal_quantile(level), 0.1 * (1 + condition));
    }
  }
  EXPECT_EQ(ConditionalQuantiles::from_json(fitted.json()).rows, fitted.rows);
}

TEST_F(Calibrations, QuantilesOfFewOrEqualObservationsStillRise) {
  for (const size_t count : {1, 2, 500}) {
    const auto row = ConditionalQuantiles::fit({count, {3, 7, 1}}, 1, 0.01).at(-5);
    EXPECT_EQ(row[ConditionalQuantiles::kMedian], 7);
    EXPECT_EQ(std::ranges::adjacent_find(row, std::greater_equal{}), row.end());
  }
}

TEST_F(Calibrations, CalibratedProbabilitiesKeepTheThresholdOfTheory) {
  add_classifier(0);
  EXPECT_EQ(threshold_for("accuracy"), 0.5);
  EXPECT_NEAR(threshold_for("balanced_accuracy"), 0.1, 1e-12);
  const engine::Decision decision{threshold_for("f1")};
  EXPECT_NEAR(engine::Scorer(target_, labels_, predictions_, decision).score("f1") / 2,
              threshold_for("f1"), 0.005);
}

// The metrics are flat at their best, so the events know its logit only to about 0.3.
TEST_F(Calibrations, TheThresholdFollowsProbabilitiesThatAreOff) {
  add_classifier(2);
  const auto logit = [](double p) { return std::log(p / (1 - p)); };
  EXPECT_NEAR(logit(threshold_for("accuracy")), 2, 0.5);
  EXPECT_NEAR(logit(threshold_for("balanced_accuracy")), 2 - std::log(9), 0.5);
}

TEST_F(Calibrations, AWorkingPointKeepsItsFractionOfTheWeight) {
  for (int e = 0; e < 100; ++e) add_event(false, -e, e < 10 ? 11 : 1);
  add_event(true, 1);
  target_.cuts.background_efficiency = 0.1;
  const double threshold = threshold_for("signal_efficiency");
  EXPECT_GT(predictions_.row(1)[1], threshold);
  EXPECT_LT(predictions_.row(2)[1], threshold);
}

TEST_F(Calibrations, AnEventThatFailsTheCutIsItsLikeliestBackground) {
  const engine::Target target{.classes = {"a", "s", "z"}, .has_backgrounds = true};
  const std::vector<double> probabilities{0.1, 0.6, 0.3};
  EXPECT_EQ(engine::Decision{0.6}.class_of(target, probabilities), 1);
  EXPECT_EQ(engine::Decision{0.7}.class_of(target, probabilities), 2);
  EXPECT_EQ((engine::Decision{.factors = {7, 1, 1}}).class_of(target, probabilities), 0);
}

// A fifth has 4,000 events, so its coverage has an error of 0.005.
TEST_F(Calibrations, IntervalsCoverSkewedErrorsThatGrowWithThePrediction) {
  const auto draw = [&](engine::Sample& labels, engine::Predictions& predictions) {
    for (int e = 0; e < 20000; ++e) {
      const double mean = std::exp(e / 5000.0);
      predictions.values.push_back(mean);
      labels.targets.push_back(-mean * std::log(1 - random_.uniform()));
      labels.weights.push_back(1);
    }
  };
  predictions_.width = 1;
  draw(labels_, predictions_);
  const engine::Intervals intervals = engine::IntervalFitter(labels_, predictions_).fit({});
  engine::Sample fresh;
  engine::Predictions predicted{1};
  draw(fresh, predicted);
  for (const double level : {0.05, 0.5, 0.95}) {
    const engine::Predictions quantiles = intervals.quantiles(predicted, {}, level);
    std::array<double, 5> below{};
    for (size_t e = 0; e < fresh.size(); ++e) {
      if (fresh.targets[e] <= quantiles.values[e]) below.at(e / 4000) += 1.0 / 4000;
    }
    EXPECT_THAT(below, testing::Each(testing::DoubleNear(level, 0.03)));
  }
}

// The cut keeps 1,000 events of each quarter, so their fraction has an error of 0.003.
TEST_F(Calibrations, IndependentScoresKeepOneFractionOfTheBackgroundAtEveryMass) {
  Column masses{"mass"};
  for (int e = 0; e < 50000; ++e) {
    const bool is_signal = e >= 40000;
    const double mass = e % 10000 / 10000.0;
    masses.numbers.push_back(e < 10000 ? NAN : mass);
    add_event(is_signal,
              3 * std::sin(6 * mass) + (1 + mass) * (random_.normal() + (is_signal ? 2 : 0)));
  }
  labels_.spectators.columns = {masses};
  target_.independent_of = "mass";
  const auto independence =
      engine::Independence::fit(engine::Selection::of(target_, labels_, predictions_));
  engine::Independence::from_json(independence.json(), target_)
      .apply(target_, labels_.spectators, predictions_);
  const auto events = engine::Selection::of(target_, labels_, predictions_);
  const double cut = events.cut_keeping(0.1, false);
  std::array<double, 4> kept{};
  for (size_t e = 0; e < 40000; ++e) {
    if (events.probability(e) >= cut) kept.at(e < 10000 ? 3 : e % 10000 * 3 / 10000) += 1e-4;
  }
  EXPECT_THAT(kept, testing::Each(testing::DoubleNear(0.1, 0.01)));
  // At each mass the classes lie two deviations apart, which gives an AUC of 0.921.
  EXPECT_GT(engine::Scorer(target_, labels_, predictions_).score("auc"), 0.88);
}

// Each fold's logits have their own noise, which grows with the mass. Their mean has less of it.
TEST_F(Calibrations, TheMeanOverFoldsIsIndependentToo) {
  constexpr size_t kEvents = 40000;
  constexpr size_t kFolds = 3;
  Column masses{"mass"};
  std::vector<engine::Predictions> by_fold(kFolds, engine::Predictions{2});
  for (size_t e = 0; e < kEvents; ++e) {
    const bool is_signal = e % 5 == 0;
    const double mass = static_cast<double>(e) / kEvents;
    const double logit = random_.normal() + (is_signal ? 1 : -3);
    masses.numbers.push_back(mass);
    for (engine::Predictions& fold : by_fold) {
      const double probability = 1 / (1 + std::exp(-logit - 2 * mass * random_.normal()));
      fold.values.insert(fold.values.end(), {1 - probability, probability});
    }
    const double held_out = by_fold[e % kFolds].values.back();
    add_event(is_signal, std::log(held_out / (1 - held_out)));
  }
  engine::Predictions mean;
  for (const engine::Predictions& fold : by_fold) mean.add(fold, 1.0 / kFolds);
  labels_.spectators.columns = {masses};
  target_.independent_of = "mass";
  auto independence =
      engine::Independence::fit(engine::Selection::of(target_, labels_, predictions_));
  // It returns the fraction that the lower half of the masses has of the background after a cut.
  const auto lower_fraction = [&](engine::Predictions found, std::span<const int> folds) {
    engine::Independence::from_json(independence.json(), target_)
        .apply(target_, labels_.spectators, found, folds);
    const auto events = engine::Selection::of(target_, labels_, found);
    const double cut = events.cut_keeping(0.5, false);
    std::array<double, 2> kept{};
    for (size_t e = 0; e < kEvents; ++e) {
      if (!events.is_signal(e) && events.probability(e) >= cut) ++kept.at(2 * e / kEvents);
    }
    return kept[0] / (kept[0] + kept[1]);
  };
  EXPECT_LT(lower_fraction(mean, {}), 0.45);
  independence.fit_mean(target_, labels_, by_fold, mean);
  EXPECT_NEAR(lower_fraction(mean, {}), 0.5, 0.01);
  EXPECT_NEAR(lower_fraction(predictions_, std::vector(kEvents, 0)), 0.5, 0.01);
}

}  // namespace
}  // namespace lockstep::test
