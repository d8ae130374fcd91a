#include "engine/families/likelihood/fitting/hypothesis_test.hpp"

#include "base/statistics.hpp"
#include "engine/families/likelihood/fitting/asymptotic_limit.hpp"

namespace lockstep::engine::likelihood {

HypothesisTest::HypothesisTest(Kind kind, size_t parameter, Fitter& fitter, const Minimum& minimum,
                               const Profiler& profiler, const Requests& requests, uint64_t seed)
    : kind_(kind),
      statistic_(fitter, minimum, parameter, profiler.unit_of(parameter)),
      level_(requests.limit_level),
      count_(requests.test_toys) {
  std::vector<double> values;
  if (kind == Kind::kLimit) {
    const double error = profiler.first_guess(parameter);
    const double guess =
        error > 0 ? error : fitter.description().parameters[parameter].scale() / 100;
    asymptotic_ = asymptotic_limit(statistic_, level_, guess);
    values = ToyTests::values_around(asymptotic_.limits, error);
    if (values.empty()) refuse("the events exclude no value of it.");
  }
  if (count_ > 0) toys_ = std::make_unique<ToyTests>(statistic_, std::move(values), count_, seed);
}

Json HypothesisTest::result() const {
  const std::span<const FitParameter> parameters = statistic_.fitter().description().free();
  Json result{{"parameter", parameters[statistic_.parameter()].name()},
              {"method", toys_ ? "toys" : "asymptotic"},
              {"held", Json::array()}};
  for (const size_t i : statistic_.held()) result["held"].push_back(parameters[i].name());
  if (toys_) result.update({{"toys", count_}, {"failed", toys_->failed()}});
  kind_ == Kind::kLimit ? add_limit(result) : add_significance(result);
  return result;
}

// The data count as one more toy, so that a p-value is never 0.
void HypothesisTest::add_significance(Json& result) const {
  const double q = statistic_.for_discovery(statistic_.null(), statistic_.best());
  double z = std::sqrt(q);
  double p = normal_cdf(-z);
  if (toys_) {
    const auto toys = static_cast<double>(toys_->background_toys() + 1);
    p = static_cast<double>(toys_->as_high_as_observed() + 1) / toys;
    z = p < 0.5 ? -normal_quantile(p) : 0;
    result["p_value_error"] = std::sqrt(p * (1 - p) / toys);
    result["is_bound"] = toys_->as_high_as_observed() == 0;
  }
  result.update({{"q0", q}, {"p_value", p}, {"z", z}, {"is_local", !statistic_.held().empty()}});
}

void HypothesisTest::add_limit(Json& result) const {
  const UpperLimit found = toys_ ? toys_->limit(level_) : asymptotic_;
  const auto at = [&](size_t i) {
    return std::isnan(found.limits.at(i)) ? Json() : Json(found.limits.at(i));
  };
  result.update({{"level", level_},
                 {"observed", at(kBands.size())},
                 {"expected", at(2)},
                 {"band_1_sigma", Json::array({at(1), at(3)})},
                 {"band_2_sigma", Json::array({at(0), at(4)})},
                 {"scan", {{"values", found.values}, {"cls", found.cls}}}});
}

Names HypothesisTest::warnings() const {
  const std::span<const FitParameter> parameters = statistic_.fitter().description().free();
  const std::string& name = parameters[statistic_.parameter()].name();
  Names found;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const double value = statistic_.null().point[i];
    if (i == statistic_.parameter() || value == statistic_.best().point[i] ||
        (value > parameters[i].low && value < parameters[i].high)) {
      continue;
    }
    found.push_back(
        fmt::format("With {} at 0, {} ends at its limit, {:.6g}, which changes the test. Widen its "
                    "range if it can go further.",
                    name, parameters[i].name(), value));
  }
  if (toys_ && toys_->failed() > 0) {
    found.push_back(fmt::format(
        "In the test of {}, the fits of {} did not converge. They are left out, which may bias it.",
        name, counted(toys_->failed(), "toy")));
  }
  return found;
}

}  // namespace lockstep::engine::likelihood
