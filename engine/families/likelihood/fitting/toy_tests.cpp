#include "engine/families/likelihood/fitting/toy_tests.hpp"

#include "base/statistics.hpp"

namespace lockstep::engine::likelihood {
namespace {

// Toys with the same few events tie with the data, as far as their fits can tell.
size_t count_at_least(std::span<const double> statistics, double observed) {
  constexpr double kTie = 1e-4;
  return std::ranges::count_if(statistics, [&](double one) { return one >= observed - kTie; });
}

}  // namespace

ToyTests::ToyTests(const TestStatistic& statistic, std::vector<double> values, int count,
                   uint64_t seed)
    : statistic_(statistic),
      values_(std::move(values)),
      count_(count),
      seed_(seed),
      background_(std::max<size_t>(values_.size(), 1)),
      signal_(values_.size()) {
  if (ResampledEvents::are_needed(statistic.fitter())) {
    refuse(
        "toys cannot be drawn from the model for events of unequal weights. Remove fit.test_toys.");
  }
  std::vector<TestStatistic::Request> requests;
  requests.reserve(values_.size());
  for (const double value : values_) requests.push_back({&statistic.fitter().data(), value});
  on_data_ = statistic.fit(requests);
}

// Few events can put the true limits well above the formulae's.
std::vector<double> ToyTests::values_around(const ByBand& limits, double error) {
  const double observed = limits.back();
  const double step = std::fmax(error, limits[kBands.size() / 2] / 2) / 2;
  std::vector<double> wanted{0.6 * limits.front(), 1.5 * limits[kBands.size() - 1], observed - step,
                             observed + step, observed + 3 * step};
  wanted.insert(wanted.end(), limits.begin(), limits.end());
  std::erase_if(wanted, [](double value) { return !(value > 0); });
  std::ranges::sort(wanted);
  std::vector<double> values;
  for (const double value : wanted) {
    if (values.empty() || value > values.back() + step / 3) values.push_back(value);
  }
  return values;
}

// The other parameters are those that fit the data best under each hypothesis.
void ToyTests::run_batch() {
  const bool is_background = hypothesis_ == 0;
  if (!fits_) {
    const kernels::Words words =
        draw(kernels::make_key(seed_), kernels::Stream::kToy, static_cast<uint32_t>(hypothesis_));
    ToyFits::Hypothesis hypothesis{
        (is_background ? statistic_.null() : on_data_[hypothesis_ - 1]).point,
        uint64_t{words.word[0]} << 32 | words.word[1],
        is_background ? values_ : std::vector{values_[hypothesis_ - 1]}};
    if (values_.empty()) hypothesis.tested = {0};
    fits_ = std::make_unique<ToyFits>(statistic_.fitter(), statistic_.minimum(), &statistic_,
                                      std::move(hypothesis), count_);
  }
  const std::vector<double> rows = fits_->next_rows();
  for (size_t start = 0; start < rows.size(); start += fits_->row_size()) {
    if (std::isnan(rows[start])) {
      ++failed_;
      continue;
    }
    for (size_t i = 0; i < fits_->row_size(); ++i) {
      (is_background ? background_[i] : signal_[hypothesis_ - 1]).push_back(rows[start + i]);
    }
  }
  if (!fits_->is_over()) return;
  if ((is_background ? background_[0] : signal_[hypothesis_ - 1]).empty()) {
    refuse("no toy's fits converged.");
  }
  fits_.reset();
  ++hypothesis_;
}

size_t ToyTests::as_high_as_observed() const {
  return count_at_least(background_.front(),
                        statistic_.for_discovery(statistic_.null(), statistic_.best()));
}

// Between two values, the logarithm of CLs is taken to be linear.
UpperLimit ToyTests::limit(double level) const {
  UpperLimit found{.values = values_};
  found.limits.fill(NAN);
  for (size_t v = 0; v < values_.size(); ++v) {
    std::vector<double> background = background_[v];
    std::ranges::sort(background);
    const auto tail = [](std::span<const double> statistics, double from) {
      return std::max(static_cast<double>(count_at_least(statistics, from)), 0.5) /
             static_cast<double>(statistics.size());
    };
    ByBand& cls = found.cls.emplace_back();
    for (size_t i = 0; i < cls.size(); ++i) {
      const double from = i < kBands.size() ? quantile_of(background, normal_cdf(-kBands.at(i)))
                                            : statistic_.for_limit(on_data_[v], statistic_.best());
      cls.at(i) = std::min(tail(signal_[v], from) / tail(background, from), 1.0);
      if (cls.at(i) >= 1 - level || !std::isnan(found.limits.at(i))) continue;
      const double before = v == 0 ? 1 : found.cls[v - 1].at(i);
      found.limits.at(i) = std::lerp(v == 0 ? 0 : values_[v - 1], values_[v],
                                     std::log(before / (1 - level)) / std::log(before / cls.at(i)));
    }
  }
  return found;
}

}  // namespace lockstep::engine::likelihood
