#include "engine/hmc/diagnostics.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numeric>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "base/statistics.hpp"

namespace lockstep::engine::hmc {
namespace {

using Values = std::vector<double>;

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / static_cast<double>(values.size() - 1);
}

bool is_constant(std::span<const double> values) {
  return std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end();
}

// A group's variance is that between its chains' means, plus the mean of that within them.
double nested_r_hat(std::span<const double> draws, size_t chains) {
  const size_t groups = chains < 8 ? 2 : 4;
  const size_t each = chains / groups;
  const size_t length = draws.size() / chains;
  if (each == 0) return NAN;
  Values group_means(groups);
  double within = 0;
  for (size_t group = 0; group < groups; ++group) {
    Values means(each);
    for (size_t i = 0; i < each; ++i) {
      const auto chain = draws.subspan((group * each + i) * length, length);
      means[i] = mean_of(chain);
      within += variance_of(chain) / static_cast<double>(each);
    }
    if (each > 1) within += variance_of(means);
    group_means[group] = mean_of(means);
  }
  return std::sqrt(1 + variance_of(group_means) * static_cast<double>(groups) / within);
}

// Each chain is split in two. The middle draw of an odd number is left out.
struct Halves {
  size_t length;
  Values values;

  static Halves of(std::span<const double> draws, size_t chains) {
    const size_t whole = draws.size() / chains;
    Halves halves{whole / 2};
    for (size_t start = 0; start < draws.size(); start += whole) {
      for (const size_t from : {start, start + whole - halves.length}) {
        std::ranges::copy(draws.subspan(from, halves.length), std::back_inserter(halves.values));
      }
    }
    return halves;
  }

  size_t count() const { return values.size() / length; }
  std::span<const double> operator[](size_t i) const { return {&values[i * length], length}; }

  template <class Change>
  Halves changed(Change change) const {
    Halves result = *this;
    for (double& value : result.values) value = change(value);
    return result;
  }
};

// These are the mean variance within a half, and an estimate of the whole distribution's variance.
struct Variances {
  double within, total;

  static Variances of(const Halves& halves) {
    Values means;
    Values variances;
    for (size_t i = 0; i < halves.count(); ++i) {
      means.push_back(mean_of(halves[i]));
      variances.push_back(variance_of(halves[i]));
    }
    const double within = mean_of(variances);
    return {within, within * (1 - 1 / static_cast<double>(halves.length)) + variance_of(means)};
  }

  double r_hat() const { return std::sqrt(total / within); }
};

// Equal values share their mean rank.
Halves normal_scores(Halves halves) {
  std::vector<std::pair<double, size_t>> order;
  order.reserve(halves.values.size());
  for (const double value : halves.values) order.emplace_back(value, order.size());
  std::ranges::sort(order);
  for (size_t first = 0, end = 0; first < order.size(); first = end) {
    end = first + 1;
    while (end < order.size() && order[end].first == order[first].first) ++end;
    const double rank = static_cast<double>(first + end + 1) / 2;
    const double score =
        normal_quantile((rank - 0.375) / (static_cast<double>(order.size()) + 0.25));
    for (size_t i = first; i < end; ++i) halves.values[order[i].second] = score;
  }
  return halves;
}

// Returns the autocovariance at each lag, averaged over the halves.
Values autocovariances(const Halves& halves) {
  thread_local Eigen::FFT<double> fft;  // It keeps its tables between calls.
  Values padded(std::bit_ceil(2 * halves.length));
  std::vector<std::complex<double>> spectrum;
  std::vector<std::complex<double>> power(padded.size());
  for (size_t i = 0; i < halves.count(); ++i) {
    const double mean = mean_of(halves[i]);
    for (size_t t = 0; t < halves.length; ++t) padded[t] = halves[i][t] - mean;
    fft.fwd(spectrum, padded);
    for (size_t f = 0; f < power.size(); ++f) power[f] += std::norm(spectrum[f]);
  }
  fft.inv(padded, power);
  for (double& sum : padded) sum /= static_cast<double>(halves.values.size());
  return padded;
}

// Geyer's estimator sums correlations in pairs while those are positive, and makes them monotone.
double effective_size(const Halves& halves) {
  const auto size = static_cast<double>(halves.values.size());
  if (is_constant(halves.values)) return size;
  const Values covariances = autocovariances(halves);
  const Variances variances = Variances::of(halves);
  const auto correlation = [&](size_t lag) {
    return lag == 0 ? 1 : 1 - (variances.within - covariances[lag]) / variances.total;
  };
  const auto pair_at = [&](size_t lag) { return correlation(lag) + correlation(lag + 1); };
  double time = -1;
  double lowest = HUGE_VAL;
  size_t lag = 0;
  for (; lag + 4 < halves.length && pair_at(lag) > 0; lag += 2) {
    lowest = std::min(lowest, pair_at(lag));
    time += 2 * lowest;
  }
  if (correlation(lag) > 0 || pair_at(lag) >= 0) time += correlation(lag);
  return size / std::max(time, 1 / std::log10(size));
}

Values centred(std::span<const double> draws, size_t length) {
  Values all;
  for (; !draws.empty(); draws = draws.subspan(length)) {
    const double mean = mean_of(draws.first(length));
    for (const double value : draws.first(length)) all.push_back(value - mean);
  }
  return all;
}

Values in_order(std::span<const double> values) {
  Values sorted(values.begin(), values.end());
  std::ranges::sort(sorted);
  return sorted;
}

}  // namespace

Diagnostics diagnose(std::span<const double> draws, size_t chains) {
  Diagnostics found{mean_of(draws), std::sqrt(variance_of(draws)), HUGE_VAL, 0, 0, HUGE_VAL};
  found.nested_r_hat = nested_r_hat(draws, chains);
  const size_t length = draws.size() / chains;
  if (length < kMinDraws || !std::isfinite(found.sd)) return found;
  for (size_t start = 0; start < draws.size(); start += length) {
    if (is_constant(draws.subspan(start, length))) return found;
  }
  const Halves halves = Halves::of(draws, chains);
  const Halves scores = normal_scores(halves);
  const Values middle = in_order(halves.values);
  const double median = (middle[middle.size() / 2 - 1] + middle[middle.size() / 2]) / 2;
  const Halves folded = halves.changed([&](double value) { return std::abs(value - median); });
  found.r_hat =
      std::fmax(Variances::of(scores).r_hat(), Variances::of(normal_scores(folded)).r_hat());
  found.ess_bulk = effective_size(scores);
  const Values sorted = in_order(draws);
  const auto size_below = [&](double level) {
    const double limit = quantile_of(sorted, level);
    return effective_size(halves.changed([&](double value) { return value <= limit ? 1 : 0; }));
  };
  found.ess_tail = std::min(size_below(0.05), size_below(0.95));
  found.mc_error = found.sd / std::sqrt(effective_size(halves));
  found.ess_within = effective_size(normal_scores(Halves::of(centred(draws, length), chains)));
  return found;
}

}  // namespace lockstep::engine::hmc
