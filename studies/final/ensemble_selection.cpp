#include "studies/final/ensemble_selection.hpp"

#include <cfloat>
#include <numeric>

#include "base/system/parallel.hpp"
#include "kernels/common/ensemble/kernels.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kHalves = 8;
constexpr size_t kSteps = 10;

void keep_heaviest(std::vector<double>& weights, size_t max_members) {
  const std::vector<size_t> order = heaviest_first(weights);
  for (size_t rank = max_members; rank < order.size(); ++rank) weights[order[rank]] = 0;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
}

// This is the selection on one half of the events.
struct GreedySelection {
  std::vector<double> picks;  // Each candidate has joined so often.
  std::vector<double> best;   // These are the weights after the best step so far.
  float best_loss = INFINITY;
  size_t steps = 0;

  // Takes the loss with each candidate added, and returns the one that joins.
  size_t step(std::span<float> losses, std::span<const uint8_t> is_unusable, size_t max_members) {
    const bool is_full = picks.size() - std::ranges::count(picks, 0) == max_members;
    for (size_t i = 0; i < losses.size(); ++i) {
      if (is_unusable[i] != 0 || !std::isfinite(losses[i])) losses[i] = FLT_MAX;
      if (is_full && picks[i] == 0) losses[i] = INFINITY;
    }
    const size_t pick = std::ranges::min_element(losses) - losses.begin();
    ++picks[pick];
    ++steps;
    if (losses[pick] < best_loss) {
      best_loss = losses[pick];
      best = picks;
      for (double& weight : best) weight /= static_cast<double>(steps);
    }
    return pick;
  }
};

}  // namespace

HeldOutValues held_out_values(const engine::Target& target, const engine::Sample& labels,
                              const engine::Predictions& predictions) {
  HeldOutValues values(labels.targets.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const double truth = labels.targets[i];
    values[i] = static_cast<float>(target.task == engine::Task::kRegression
                                       ? predictions.values[i] - truth
                                       : predictions.row(i)[static_cast<size_t>(truth)]);
  }
  return values;
}

std::vector<size_t> heaviest_first(std::span<const double> weights) {
  std::vector<size_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return weights[i] == 0; });
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return weights[i]; });
  return order;
}

EnsembleSelector::EnsembleSelector(const engine::Target& target, engine::Sample labels,
                                   kernels::Device& device)
    : labels_(std::move(labels)),
      target_(target),
      device_(device),
      stride_(kernels::round_up<size_t>(labels_.targets.size(), kernels::kPadding)),
      factors_(kHalves * stride_),
      scales_(values_per_event(), 1),
      targets_(stride_) {
  const size_t width = values_per_event();
  if (target.task == engine::Task::kRegression) {
    const std::vector<engine::Scaling> scalings =
        engine::Encoding::fit_targets(target, labels_).output_scalings();
    for (size_t k = 0; k < width; ++k) scales_[k] = static_cast<float>(1 / scalings[k].unit);
    const bool reads_targets = target.regression.loss >= kernels::LossKind::kPoisson;
    for (size_t k = 0; reads_targets && k < width; ++k) {
      for (size_t i = k; i < labels_.targets.size(); i += width) {
        targets_[i] = static_cast<float>(scalings[k].apply(labels_.targets[i]));
      }
    }
  }
  double largest = std::numeric_limits<double>::min();
  for (const double weight : labels_.weights) largest = std::max(largest, std::abs(weight));
  // Each two halves are the ends of one shuffle, so all events count equally.
  kernels::RandomSequence random(0, kernels::Stream::kBagging);
  std::vector<size_t> order(labels_.size());
  std::iota(order.begin(), order.end(), 0);
  const size_t size = (order.size() + 1) / 2;
  for (size_t half = 0; half < kHalves; ++half) {
    if (half % 2 == 0) random.shuffle(order);
    for (const size_t event : std::span(order).subspan(half % 2 * (order.size() - size), size)) {
      std::fill_n(&factors_[half * stride_ + event * width], width,
                  static_cast<float>(labels_.weights[event] / largest));
    }
  }
}

std::vector<double> EnsembleSelector::weights(std::span<const std::span<const float>> candidates,
                                              size_t max_members) const {
  const size_t count = candidates.size();
  const bool is_regression = target_.task == engine::Task::kRegression;
  std::vector<float> values(count * stride_);
  std::vector<uint8_t> is_unusable(count);
  in_parallel(count, values.size() * sizeof(float), [&](size_t i) {
    for (size_t first = 0; first < candidates[i].size(); first += scales_.size()) {
      for (size_t k = 0; k < scales_.size(); ++k) {
        const float value = values[i * stride_ + first + k] = candidates[i][first + k] * scales_[k];
        if (!std::isfinite(value)) is_unusable[i] = 1;
      }
    }
  });
  std::vector<float> sums(factors_.size());
  const engine::RegressionGoal& goal = target_.regression;
  const auto selection = kernels::make_selection_kernels(
      device_, kernels::SelectionStep{
                   .values = values.data(),
                   .factors = factors_.data(),
                   .sums = sums.data(),
                   .targets = targets_.data(),
                   .candidates = static_cast<int>(count),
                   .subsets = kHalves,
                   .count = static_cast<int>(stride_),
                   .kind = is_regression ? goal.loss : kernels::LossKind::kCrossEntropy,
                   .regression = {.quantile = static_cast<float>(goal.quantile.value_or(0.5))}});
  std::vector halves(kHalves, GreedySelection{std::vector<double>(count)});
  for (size_t step = 1; step <= kSteps; ++step) {
    std::vector<float> losses = selection->losses(1 / static_cast<float>(step));
    for (size_t half = 0; half < kHalves; ++half) {
      const size_t pick = halves[half].step(std::span(losses).subspan(half * count, count),
                                            is_unusable, max_members);
      for (size_t i = 0; i < stride_; ++i) sums[half * stride_ + i] += values[pick * stride_ + i];
    }
  }
  std::vector<double> weights(count);
  for (const GreedySelection& half : halves) {
    for (size_t i = 0; i < count; ++i) weights[i] += half.best[i];
  }
  keep_heaviest(weights, max_members);
  return weights;
}

}  // namespace lockstep::studies
