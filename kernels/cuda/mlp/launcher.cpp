#include "kernels/cuda/mlp/launcher.hpp"

#include <algorithm>
#include <chrono>

#include "kernels/cuda/mlp/layerwise/schedule.hpp"

namespace lockstep::kernels::cuda {
namespace {

// An event takes at least so many times as long to train on as to validate.
constexpr double kTrainingCost = 3;

int length_of(IndexRange range) { return range.end - range.begin; }

double cost_of(const Window& window) {
  return kTrainingCost * length_of(window.train) + length_of(window.validation);
}

// The two numbers are fractions of the window's cost, of which training has the first part.
MlpLaunch part_of(MlpLaunch launch, double from, double to) {
  const Window whole = launch.window;
  const auto position = [&](IndexRange range, double fraction, double cost_before, double each) {
    const double events = std::max((fraction * cost_of(whole) - cost_before) / each, 0.0);
    if (fraction == 1 || events >= length_of(range)) return range.end;
    return range.begin + static_cast<int>(events) / kWindowStep * kWindowStep;
  };
  const double training = kTrainingCost * length_of(whole.train);
  launch.window = {.train = {position(whole.train, from, 0, kTrainingCost),
                             position(whole.train, to, 0, kTrainingCost)},
                   .validation = {position(whole.validation, from, training, 1),
                                  position(whole.validation, to, training, 1)},
                   .first_sent = whole.first_sent,
                   .starts_epoch = whole.starts_epoch && from == 0,
                   .ends_epoch = whole.ends_epoch && to == 1};
  const int skipped = launch.window.validation.begin - whole.validation.begin;
  EventView& validation = launch.problem.validation;
  validation.inputs = row_of(validation.inputs, skipped, validation.input_count);
  if (launch.validation_records != nullptr) {
    launch.validation_records = row_of(launch.validation_records, skipped, launch.record.stride);
  }
  return launch;
}

// Everything is uploaded before any kernel starts, as a copy to the device waits for those.
void launch_and_wait(std::span<const LoadedJobs> all, const StopSignal& stop) {
  std::map<LayerwiseKind, std::vector<LayerwiseJob>> layerwise;
  std::vector<BlockTrainer*> trainers;
  for (const LoadedJobs& loaded : all) {
    trainers.push_back(loaded.blocks);
    for (const MlpJob& job : loaded.plan->layerwise_jobs) {
      const LayerwiseJob made = make_layerwise_job(job, loaded.launch);
      layerwise[made.kind].push_back(made);
    }
  }
  for (auto& [kind, jobs] : layerwise) trainers.back()->load_layerwise(kind, jobs);
  for (const LoadedJobs& loaded : all) loaded.blocks->start(loaded.launch);
  BlockTrainer::wait(trainers, stop);
}

}  // namespace

void Launcher::run(std::span<const LoadedJobs> all, const StopSignal& stop) {
  constexpr double kMaxGrowth = 4;
  if (!is_limited()) {
    launch_and_wait(all, stop);
    return;
  }
  const Window& longest = std::ranges::max_element(all, {}, [](const LoadedJobs& one) {
                            return cost_of(one.launch.window);
                          })->launch.window;
  const double cost = cost_of(longest);
  const double shortest = kTrainingCost * kWindowStep;
  for (double from = 0; from < 1;) {
    part_cost_ = std::max(part_cost_, shortest);
    const double to = std::min(from + part_cost_ / cost, 1.0);
    std::vector<LoadedJobs> parts(all.begin(), all.end());
    for (LoadedJobs& part : parts) part.launch = part_of(part.launch, from, to);
    const auto start = std::chrono::steady_clock::now();
    launch_and_wait(parts, stop);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    // Validation may be much quicker, so only a part that begins an epoch or lies within its
    // training shows how long the next may be.
    const bool shows_training =
        length_of(longest.train) > 0 &&
        (from == 0 || to * cost <= kTrainingCost * length_of(longest.train));
    const double factor = max_seconds_ / taken.count();
    part_cost_ = std::min(part_cost_ * std::min(factor, shows_training ? kMaxGrowth : 1),
                          std::max(part_cost_, cost));
    from = to;
  }
}

}  // namespace lockstep::kernels::cuda
