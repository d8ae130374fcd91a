#include "studies/final/ensemble_selection.hpp"

#include <Eigen/Core>
#include <cfloat>
#include <numeric>

#include "base/system/parallel.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kHalves = 8;
constexpr size_t kSteps = 10;
constexpr size_t kWorkPerValue = 64;  // in bytes of equivalent work

void keep_heaviest(std::vector<double>& weights, size_t max_members) {
  const std::vector<size_t> order = heaviest_first(weights);
  for (size_t rank = max_members; rank < order.size(); ++rank) weights[order[rank]] = 0;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
}

// Returns the weighted sum of kernels::Regression::loss, up to a factor and the terms that no
// prediction changes.
float regression_loss(const engine::RegressionGoal& goal, const Eigen::ArrayXf& factors,
                      const Eigen::ArrayXf& targets, const Eigen::ArrayXf& errors) {
  using enum kernels::LossKind;
  const auto predictions = (targets + errors).max(1e-15F);
  if (goal.loss == kPoisson) return (factors * (predictions - targets * predictions.log())).sum();
  if (goal.loss == kTweedie) return (factors * (predictions + targets) * predictions.rsqrt()).sum();
  if (goal.loss == kSquaredError) return (factors * errors.square()).sum();
  const auto level = static_cast<float>(goal.loss == kQuantile ? goal.quantile.value_or(0.5) : 0.5);
  return (factors * (errors.max(0.0F) - level * errors)).sum();
}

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

EnsembleSelector::EnsembleSelector(const engine::Target& target, engine::Sample labels)
    : labels_(std::move(labels)),
      target_(target),
      is_regression_(target.task == engine::Task::kRegression) {
  const std::vector<engine::Scaling> scalings =
      engine::Encoding::fit_targets(target, labels_).output_scalings();
  double largest = std::numeric_limits<double>::min();
  for (const double weight : labels_.weights) largest = std::max(largest, std::abs(weight));
  for (size_t i = 0; i < labels_.targets.size(); ++i) {
    factors_.push_back(static_cast<float>(labels_.weights[i / values_per_event()] / largest));
    if (is_regression_) {
      scales_.push_back(static_cast<float>(1 / scalings[i % scalings.size()].unit));
      scaled_targets_.push_back(
          static_cast<float>(scalings[i % scalings.size()].apply(labels_.targets[i])));
    }
  }
}

std::vector<double> EnsembleSelector::select_on(std::span<const size_t> events,
                                                std::span<const HeldOutValues> candidates,
                                                size_t max_members) const {
  constexpr float kMinProbability = 1e-15F;
  const size_t width = values_per_event();
  const auto gather = [&](const std::vector<float>& all) {
    Eigen::ArrayXf own(events.size() * width);
    for (Eigen::Index next = 0; const size_t event : events) {
      for (size_t k = 0; k < width; ++k) own[next++] = all[event * width + k];
    }
    return own;
  };
  const Eigen::ArrayXf factors = gather(factors_);
  const Eigen::ArrayXf scales = is_regression_ ? gather(scales_) : Eigen::ArrayXf();
  const Eigen::ArrayXf targets = is_regression_ ? gather(scaled_targets_) : Eigen::ArrayXf();
  std::vector<Eigen::ArrayXf> values;
  for (const HeldOutValues& candidate : candidates) {
    Eigen::ArrayXf& own = values.emplace_back(gather(candidate));
    if (is_regression_) own *= scales;
  }

  const auto loss_of = [&](const auto& mean) {
    const float loss = is_regression_ ? regression_loss(target_.regression, factors, targets, mean)
                                      : -(factors * mean.max(kMinProbability).log()).sum();
    return std::fmin(loss, FLT_MAX);  // This replaces NaN too.
  };
  Eigen::ArrayXf sum = Eigen::ArrayXf::Zero(factors.size());
  std::vector<double> picks(candidates.size());
  std::vector<double> best;
  float best_loss = INFINITY;
  size_t members = 0;
  for (size_t step = 1; step <= kSteps; ++step) {
    std::vector<float> losses(values.size(), INFINITY);
    for (size_t i = 0; i < values.size(); ++i) {
      if (members == max_members && picks[i] == 0) continue;
      losses[i] = loss_of((sum + values[i]) * (1 / static_cast<float>(step)));
    }
    const auto lowest = std::ranges::min_element(losses);
    const size_t pick = lowest - losses.begin();
    if (picks[pick]++ == 0) ++members;
    sum += values[pick];
    if (*lowest >= best_loss) continue;
    best_loss = *lowest;
    best = picks;
    for (double& weight : best) weight /= static_cast<double>(step);
  }
  return best;
}

std::vector<double> EnsembleSelector::weights(std::span<const HeldOutValues> candidates,
                                              size_t max_members) const {
  // Each two halves are the ends of one shuffle, so all events count equally.
  kernels::RandomSequence random(0, kernels::Stream::kBagging);
  std::vector<size_t> order(labels_.size());
  std::iota(order.begin(), order.end(), 0);
  const auto size = (std::ssize(order) + 1) / 2;
  std::vector<std::vector<size_t>> halves;
  while (halves.size() < kHalves) {
    random.shuffle(order);
    halves.emplace_back(order.begin(), order.begin() + size);
    halves.emplace_back(order.end() - size, order.end());
  }
  std::vector<std::vector<double>> found(kHalves);
  in_parallel(kHalves, kHalves * candidates.size() * factors_.size() * kWorkPerValue,
              [&](size_t i) {
                std::ranges::sort(halves[i]);
                found[i] = select_on(halves[i], candidates, max_members);
              });
  std::vector<double> weights(candidates.size());
  for (const std::vector<double>& of_half : found) {
    for (size_t i = 0; i < weights.size(); ++i) weights[i] += of_half[i];
  }
  keep_heaviest(weights, max_members);
  return weights;
}

}  // namespace lockstep::studies
