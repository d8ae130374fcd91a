#include "studies/final/ensemble_selection.hpp"

#include <numeric>

#include "base/system/parallel.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kStepsPerMember = 4;
constexpr size_t kMaxSteps = 100;
constexpr size_t kEnoughEvents = 2000;  // With so many events, there is no bagging.
constexpr size_t kBags = 12;
constexpr size_t kMinBagSize = 4;
constexpr size_t kWorkPerValue = 64;  // in bytes of equivalent work

// The loss needs only each event's probability of its own class, or its standardised residuals.
class EnsembleLoss {
 public:
  EnsembleLoss(const engine::Target& target, const engine::Sample& sample)
      : sample_(sample), scalings_(engine::Encoding::fit_targets(target, sample).target_scalings) {}

  std::vector<double> of(const engine::Predictions& predictions) const {
    std::vector<double> found(sample_.targets.size());
    for (size_t i = 0; i < found.size(); ++i) {
      if (scalings_.empty()) {
        found[i] =
            predictions.values[i * predictions.width + static_cast<size_t>(sample_.targets[i])];
      } else {
        const engine::Scaling& scaling = scalings_[i % scalings_.size()];
        found[i] = scaling.apply(predictions.values[i]) - scaling.apply(sample_.targets[i]);
      }
    }
    return found;
  }

  // Returns the loss of the mean of `count` candidates: those in `sum`, and one more.
  double loss(std::span<const double> sum, std::span<const double> more, size_t count) const {
    constexpr double kMinProbability = 1e-15;
    const size_t width = sum.size() / sample_.size();
    const double scale = 1 / static_cast<double>(count);
    double total = 0;
    for (size_t e = 0; e < sample_.size(); ++e) {
      for (size_t i = e * width; i < (e + 1) * width; ++i) {
        const double mean = (sum[i] + more[i]) * scale;
        total += sample_.weights[e] *
                 (scalings_.empty() ? -std::log(std::max(mean, kMinProbability)) : mean * mean);
      }
    }
    return std::isnan(total) ? HUGE_VAL : total;
  }

 private:
  const engine::Sample& sample_;
  std::vector<engine::Scaling> scalings_;
};

// Returns the weights of a greedy selection among the candidates in `bag`.
std::vector<double> select_greedily(const EnsembleLoss& measure,
                                    std::span<const std::vector<double>> terms,
                                    std::span<const size_t> bag, size_t max_members) {
  std::vector<double> sum(terms.front().size());
  std::vector<double> picks(terms.size());
  std::vector<double> best;
  double best_loss = HUGE_VAL;
  size_t members = 0;
  const size_t steps = std::min(kStepsPerMember * std::min(max_members, bag.size()), kMaxSteps);
  for (size_t step = 1; step <= steps; ++step) {
    std::vector<double> losses(bag.size(), HUGE_VAL);
    in_parallel(bag.size(), bag.size() * sum.size() * kWorkPerValue, [&](size_t i) {
      if (members < max_members || picks[bag[i]] > 0) {
        losses[i] = measure.loss(sum, terms[bag[i]], step);
      }
    });
    const auto lowest = std::ranges::min_element(losses);
    const size_t pick = bag[lowest - losses.begin()];
    if (picks[pick]++ == 0) ++members;
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += terms[pick][i];
    if (step > 1 && *lowest >= best_loss) continue;
    best_loss = *lowest;
    best = picks;
    for (double& weight : best) weight /= static_cast<double>(step);
  }
  return best;
}

void keep_heaviest(std::vector<double>& weights, size_t max_members) {
  std::vector<size_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return weights[i]; });
  for (size_t rank = max_members; rank < order.size(); ++rank) weights[order[rank]] = 0;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
}

}  // namespace

std::vector<double> greedy_weights(const engine::Target& target, const engine::Sample& sample,
                                   std::span<const engine::Predictions> candidates,
                                   size_t max_members) {
  const EnsembleLoss measure(target, sample);
  std::vector<std::vector<double>> terms;
  for (const engine::Predictions& candidate : candidates) terms.push_back(measure.of(candidate));

  const size_t count = candidates.size();
  const bool is_bagged = sample.size() < kEnoughEvents && count > kMinBagSize;
  const size_t bags = is_bagged ? kBags : 1;
  const size_t in_each = is_bagged ? std::max((count + 1) / 2, kMinBagSize) : count;
  std::vector<size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  kernels::RandomSequence random(0, kernels::Stream::kBagging);
  std::vector<double> weights(count);
  // Two bags that follow each other are the two ends of one shuffle, so no candidate is left out.
  for (size_t bag = 0; bag < bags; ++bag) {
    if (bag % 2 == 0 && is_bagged) random.shuffle(order);
    if (bag % 2 == 1) std::ranges::reverse(order);
    const std::vector<double> found =
        select_greedily(measure, terms, std::span(order).first(in_each), max_members);
    for (size_t i = 0; i < count; ++i) weights[i] += found[i];
  }
  keep_heaviest(weights, max_members);
  return weights;
}

}  // namespace lockstep::studies
