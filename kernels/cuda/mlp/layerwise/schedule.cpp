#include "kernels/cuda/mlp/layerwise/schedule.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "kernels/common/mlp/kernels.hpp"

namespace lockstep::kernels::cuda {
namespace {

int small_tiles_in(int rows, int columns) {
  return divide_up(rows, kSmallTile) * divide_up(columns, kSmallTile);
}

}  // namespace

LayerwiseJob make_layerwise_job(const MlpJob& job, const MlpLaunch& launch) {
  // A layer of a step takes as long as so many multiply-adds, however small it is.
  constexpr double kWorkPerPhase = 1e6;
  constexpr int kMinTilesToShare = 3;
  const int events = std::max(launch.problem.train.count, launch.problem.validation.count);
  const int batch = std::min(job.config.batch_size, events);
  int weight_tiles = 0;
  int widest = 0;
  for (const MlpLayer& layer : std::span(job.shape.layers, job.shape.depth)) {
    weight_tiles += small_tiles_in(layer.inputs, layer.outputs);
    widest = std::max({widest, layer.inputs, layer.outputs});
  }
  const int tiles =
      std::max(weight_tiles, small_tiles_in(std::min(batch, kMaxLayerwiseRows), widest));
  const double per_event = work_per_event(job) + kWorkPerPhase * job.shape.depth / batch;
  const auto epoch_work = static_cast<float>(per_event * events);
  const int epochs = std::min(job.until_epoch, job.config.epochs);
  return {
      .control = {.remaining_work = epoch_work * static_cast<float>(epochs)},
      .job = job,
      .launch = launch,
      .epoch_work = epoch_work,
      .max_blocks = tiles < kMinTilesToShare ? 1 : std::min<int>(tiles, GroupControl::kSizes / 2)};
}

// The job with most work for each block gets one more, while blocks are idle or it would end last.
std::vector<int> assign_blocks(std::span<const LayerwiseJob> jobs, int blocks) {
  std::vector<int> counts(jobs.size(), 1);
  const auto work_of = [&](int job) { return double{jobs[job].control.remaining_work}; };
  std::vector<int> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::priority_queue<std::pair<double, int>> longest;
  double total = 0;
  for (const int job : order) {
    longest.emplace(work_of(job), job);
    total += work_of(job);
  }
  for (auto used = static_cast<int>(jobs.size()); !longest.empty();) {
    const auto [each, job] = longest.top();
    longest.pop();
    if (used >= blocks && (std::ssize(jobs) <= blocks || each <= total / blocks)) break;
    if (counts[job] >= jobs[job].max_blocks) continue;
    ++used;
    longest.emplace(work_of(job) / ++counts[job], job);
  }
  std::ranges::stable_sort(order, std::greater{}, work_of);
  std::vector<int> assignments;
  for (const int job : order) assignments.insert(assignments.end(), counts[job], job);
  return assignments;
}

}  // namespace lockstep::kernels::cuda
