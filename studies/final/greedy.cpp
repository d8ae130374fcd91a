#include "studies/final/greedy.hpp"

#include "base/parallel.hpp"

namespace lockstep {
namespace {

constexpr size_t kStepsPerMember = 4;
constexpr size_t kMostSteps = 100;
constexpr size_t kWorkPerValue = 64;  // in bytes' worth

// All that the loss needs: each event's probability of its own class, or its standard errors.
class Residues {
 public:
  Residues(const Target& target, const Sample& sample)
      : sample_(sample), scalings_(Encoding::fit_targets(target, sample).target_scalings) {}

  std::vector<double> of(const Predictions& predictions) const {
    std::vector<double> found(sample_.targets.size());
    for (size_t i = 0; i < found.size(); ++i) {
      if (scalings_.empty()) {
        found[i] =
            predictions.values[i * predictions.width + static_cast<size_t>(sample_.targets[i])];
      } else {
        const Scaling& scaling = scalings_[i % scalings_.size()];
        found[i] = scaling.apply(predictions.values[i]) - scaling.apply(sample_.targets[i]);
      }
    }
    return found;
  }

  // Of the mean of `count` candidates: those in `sum`, and one more.
  double loss(std::span<const double> sum, std::span<const double> more, size_t count) const {
    constexpr double kLeastProbability = 1e-15;
    const size_t width = sum.size() / sample_.size();
    const double share = 1 / static_cast<double>(count);
    double total = 0;
    for (size_t e = 0; e < sample_.size(); ++e) {
      for (size_t i = e * width; i < (e + 1) * width; ++i) {
        const double mean = (sum[i] + more[i]) * share;
        total += sample_.weights[e] *
                 (scalings_.empty() ? -std::log(std::max(mean, kLeastProbability)) : mean * mean);
      }
    }
    return std::isnan(total) ? HUGE_VAL : total;
  }

 private:
  const Sample& sample_;
  std::vector<Scaling> scalings_;
};

}  // namespace

std::vector<double> greedy_weights(const Target& target, const Sample& sample,
                                   std::span<const Predictions> candidates, size_t most) {
  const Residues measure(target, sample);
  std::vector<std::vector<double>> residues;
  for (const Predictions& candidate : candidates) residues.push_back(measure.of(candidate));
  most = std::min(most, candidates.size());

  std::vector<double> sum(sample.targets.size());
  std::vector<double> picks(candidates.size());
  std::vector<double> best;
  double least = HUGE_VAL;
  size_t members = 0;
  for (size_t step = 1; step <= std::min(kStepsPerMember * most, kMostSteps); ++step) {
    std::vector<double> losses(candidates.size(), HUGE_VAL);
    in_parallel(losses.size(), losses.size() * sum.size() * kWorkPerValue, [&](size_t c) {
      if (members < most || picks[c] > 0) losses[c] = measure.loss(sum, residues[c], step);
    });
    const size_t pick = std::ranges::min_element(losses) - losses.begin();
    if (picks[pick]++ == 0) ++members;
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += residues[pick][i];
    if (step > 1 && losses[pick] >= least) continue;
    least = losses[pick];
    best = picks;
    for (double& weight : best) weight /= static_cast<double>(step);
  }
  return best;
}

}  // namespace lockstep
