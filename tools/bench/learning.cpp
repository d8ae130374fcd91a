#include "tools/bench/learning.hpp"

namespace lockstep::bench {

double relative_loss(const Evaluation& evaluation, const Target& target) {
  if (evaluation.state != Evaluation::State::kComplete) return HUGE_VAL;
  if (target.task == Task::kRegression) return 1 - value_of(evaluation.metrics, "r2");
  return value_of(evaluation.metrics, "log_loss") / std::log(target.classes.size());
}

void require_learning(std::string_view what, std::span<const double> losses,
                      std::span<const Bar> bars) {
  for (const Bar& bar : bars) {
    const auto passed = std::ranges::count_if(losses, [&](double loss) { return loss < bar.loss; });
    const double needed = std::ceil(bar.share * static_cast<double>(losses.size()));
    if (static_cast<double>(passed) >= needed) continue;
    throw std::runtime_error(fmt::format(
        "{} did not learn: {} of {} came below {} times the loss of guessing, and {} must. The "
        "best has {:.4g}, and the worst {:.4g}.",
        what, passed, counted(losses.size(), "network"), bar.loss, needed, std::ranges::min(losses),
        std::ranges::max(losses)));
  }
}

}  // namespace lockstep::bench
