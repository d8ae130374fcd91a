// The method is balanced repeated replication (McCarthy, 1969), with Fay's factors. The clusters
// are assigned to blocks. Each replicate raises the weights of half of the blocks and lowers the
// others, as a row of a Hadamard matrix says, which gives each block's influence on the score. All
// events take part in every replicate, so a far tail or a heavy event counts as it does in the
// score.
#include "studies/final/interval.hpp"

#include <bit>
#include <numeric>

#include "base/statistics.hpp"
#include "base/system/parallel.hpp"
#include "engine/evaluation/supervised_metrics.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kMinEvents = 20;
constexpr size_t kMinCount = 5;  // This applies to clusters, classes and tails alike.
// There is one replicate more than there are blocks. Fewer of them keep to the work's limit.
constexpr size_t kMinReplicates = 16;
constexpr size_t kMaxReplicates = 64;
constexpr size_t kMaxWeighedValues = 16000000;
constexpr float kFayStep = 0.9F;
constexpr size_t kWorkPerWeight = 64;  // in bytes of equivalent work

// A working point fixes one class's efficiency. This counts the effective events on its rarer side.
double events_beyond_working_point(const std::string& metric, const ScoredEvents& events) {
  const bool fixes_signal = metric == engine::name_of(kernels::kBackgroundRejection);
  if (!fixes_signal && metric != engine::name_of(kernels::kSignalEfficiency)) return HUGE_VAL;
  const auto& [target, sample, clusters] = events;
  double sum = 0;
  double squares = 0;
  for (size_t e = 0; e < sample.size(); ++e) {
    if ((sample.targets[e] == target.signal) != fixes_signal) continue;
    sum += sample.weights[e];
    squares += sample.weights[e] * sample.weights[e];
  }
  const double efficiency =
      fixes_signal ? target.cuts.signal_efficiency : target.cuts.background_efficiency;
  return std::min(efficiency, 1 - efficiency) * sum * sum / squares;
}

bool are_enough(const std::string& metric, const ScoredEvents& events) {
  return events.sample.size() >= kMinEvents &&
         (!events.target.is_binary() ||
          std::ranges::min(events.sample.class_counts(2)) >= kMinCount) &&
         events_beyond_working_point(metric, events) >= kMinCount;
}

struct Blocks {
  size_t count;
  std::vector<uint8_t> of_event;
};

Blocks assign_blocks(const ScoredEvents& events, size_t max_blocks, uint64_t seed) {
  const size_t size = events.sample.size();
  std::vector<uint64_t> distinct(events.clusters.begin(), events.clusters.end());
  std::ranges::sort(distinct);
  distinct.erase(std::ranges::unique(distinct).begin(), distinct.end());
  std::vector<uint8_t> of_cluster(distinct.empty() ? size : distinct.size());
  const size_t count = std::min(of_cluster.size(), max_blocks);
  for (size_t i = 0; i < of_cluster.size(); ++i) of_cluster[i] = i % count;
  kernels::RandomSequence(seed, kernels::Stream::kBootstrap).shuffle(of_cluster);
  if (distinct.empty()) return {count, std::move(of_cluster)};
  Blocks blocks{count};
  for (const uint64_t cluster : events.clusters) {
    blocks.of_event.push_back(
        of_cluster[std::ranges::lower_bound(distinct, cluster) - distinct.begin()]);
  }
  return blocks;
}

// Returns an entry of Sylvester's matrix, without its column of ones.
float hadamard(size_t replicate, size_t block) {
  return std::popcount(replicate & (block + 1)) % 2 == 0 ? 1 : -1;
}

std::vector<double> influences_of(const Blocks& blocks, const engine::Scorer::Measure& measure) {
  std::vector<double> scores(std::bit_ceil(blocks.count + 1));
  const size_t events = blocks.of_event.size();
  in_parallel(scores.size(), scores.size() * events * kWorkPerWeight, [&](size_t replicate) {
    std::vector<float> factors(events);
    for (size_t e = 0; e < events; ++e) {
      factors[e] = 1 + kFayStep * hadamard(replicate, blocks.of_event[e]);
    }
    scores[replicate] = measure(factors);
  });
  std::vector<double> influences(blocks.count);
  for (size_t block = 0; block < blocks.count; ++block) {
    for (size_t replicate = 0; replicate < scores.size(); ++replicate) {
      influences[block] += hadamard(replicate, block) * (scores[replicate] - scores[0]);
    }
    influences[block] /= kFayStep * static_cast<double>(scores.size());
  }
  return influences;
}

// The margin follows Student's t, with fewer degrees of freedom where a few blocks carry the
// variance (Satterthwaite, 1946).
double margin_of(std::span<const double> influences) {
  constexpr double kUpperTail = 0.975;
  const auto blocks = static_cast<double>(influences.size());
  const double variance =
      std::inner_product(influences.begin(), influences.end(), influences.begin(), 0.0);
  if (!(variance > 0)) return 0;
  double unevenness = -1 / blocks;
  for (const double influence : influences) {
    unevenness += std::pow(influence * influence / variance, 2);
  }
  const double degrees = std::min(blocks - 1, 2 / std::max(unevenness, 1 / blocks));
  return student_quantile(kUpperTail, degrees) * std::sqrt(variance * blocks / (blocks - 1));
}

// The margin applies on a logarithmic or logistic scale, so it stays within the metric's range.
results::Interval around(double score, double margin, const engine::MetricInfo& metric) {
  const double below = score - metric.low;
  const double above = metric.high - score;
  const bool is_inside = below > 0 && above > 0;
  if (!is_inside || (std::isinf(below) && std::isinf(above))) {
    return {score - margin, score + margin};
  }
  const double factor = std::exp(margin * (1 / below + 1 / above));
  if (std::isinf(above)) return {metric.low + below / factor, metric.low + below * factor};
  if (std::isinf(below)) return {metric.high - above * factor, metric.high - above / factor};
  return {metric.low + (below + above) / (1 + above / below * factor),
          metric.low + (below + above) / (1 + above / below / factor)};
}

}  // namespace

std::optional<results::Interval> interval_of(const engine::MetricInfo& metric,
                                             const engine::Scorer::Measure& measure,
                                             const ScoredEvents& events, uint64_t seed) {
  constexpr double kRounding = 1e-7;  // The weights are float32.
  if (!are_enough(metric.name, events)) return std::nullopt;
  const bool ranks_each_class =
      events.target.classes.size() > 2 &&
      kernels::needs_ranking(engine::find_metric(metric.name).value_or(kernels::kLogLoss));
  const size_t values =
      events.sample.size() * (ranks_each_class ? events.target.classes.size() : 1);
  const size_t replicates =
      std::clamp(std::bit_floor(kMaxWeighedValues / values), kMinReplicates, kMaxReplicates);
  const Blocks blocks = assign_blocks(events, replicates - 1, seed);
  if (blocks.count < kMinCount) return std::nullopt;
  const double score = measure({});
  const double margin = margin_of(influences_of(blocks, measure));
  if (!(margin > kRounding * std::abs(score))) return std::nullopt;
  const results::Interval found = around(score, margin, metric);
  return std::isfinite(found.high - found.low) ? std::optional(found) : std::nullopt;
}

}  // namespace lockstep::studies
