// A large class is stood in for by m of its n events. Each then has its weight raised by n / m, and
// its luck in a resample lowered by sqrt(m / n), which gives the score the variance of all n.
#include "studies/final/bootstrap.hpp"

#include "base/parallel.hpp"
#include "kernels/common/random_sequence.hpp"

namespace lockstep {
namespace {

constexpr size_t kResamples = 200;
constexpr size_t kMostResampled = 10000;
constexpr size_t kFewestOfClass = 100;
constexpr size_t kWorkPerDraw = 256;  // in bytes' worth
constexpr double kTail = 0.025;
constexpr size_t kFewestOfEither = 5;  // of two classes

struct StandIns {
  std::vector<size_t> rows;
  std::vector<double> shares;  // m / n of each one's class
};

StandIns choose_stand_ins(const Target& target, const Sample& sample) {
  std::vector<std::vector<size_t>> members(std::max<size_t>(target.classes.size(), 1));
  for (size_t row = 0; row < sample.size(); ++row) {
    members[target.classes.empty() ? 0 : static_cast<size_t>(sample.targets[row])].push_back(row);
  }
  const size_t most = sample.size() <= kMostResampled
                          ? kMostResampled
                          : std::max(kMostResampled / members.size(), kFewestOfClass);
  StandIns chosen;
  for (const std::vector<size_t>& rows : members) {
    const size_t count = std::min(rows.size(), most);
    for (size_t i = 0; i < count; ++i) {
      chosen.rows.push_back(rows[i * rows.size() / count]);
      chosen.shares.push_back(static_cast<double>(count) / static_cast<double>(rows.size()));
    }
  }
  return chosen;
}

double percentile(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() + 1) - 1;
  const auto below = static_cast<size_t>(place);
  return std::lerp(sorted[below], sorted[below + 1], place - static_cast<double>(below));
}

}  // namespace

std::optional<Interval> bootstrap_interval(const Target& target, const Sample& sample,
                                           const Predictions& predictions, const Measurement& score,
                                           uint64_t seed) {
  if (sample.size() < kFewestToResample ||
      (target.is_binary() && std::ranges::min(sample.class_counts(2)) < kFewestOfEither)) {
    return std::nullopt;
  }
  const StandIns chosen = choose_stand_ins(target, sample);
  const size_t count = chosen.rows.size();
  Sample few = sample.without_features().select(chosen.rows);
  for (size_t e = 0; e < count; ++e) few.weights[e] /= chosen.shares[e];
  const Scorer scorer(target, few, predictions.select(chosen.rows));
  const double shift = score.value - value_of(scorer.score(), score.name);

  std::vector<double> scores(kResamples);
  in_parallel(kResamples, kResamples * count * kWorkPerDraw, [&](size_t resample) {
    kernels::RandomSequence random(seed, kernels::Stream::kBootstrap, resample);
    std::vector<double> factors(count);
    for (size_t draw = 0; draw < count; ++draw) ++factors[random.below(count)];
    for (size_t e = 0; e < count; ++e) {
      factors[e] = 1 + (factors[e] - 1) * std::sqrt(chosen.shares[e]);
    }
    scores[resample] = value_of(scorer.score(factors), score.name) + shift;
  });
  std::erase_if(scores, [](double value) { return !std::isfinite(value); });
  if (scores.size() < kResamples / 2) return std::nullopt;
  std::ranges::sort(scores);
  const Interval found{percentile(scores, kTail), percentile(scores, 1 - kTail)};
  constexpr double kRounding = 1e-12;
  if (found.high - found.low <= kRounding * std::abs(found.high)) return std::nullopt;
  return found;
}

}  // namespace lockstep
