#include "kernels/cuda/mlp/layerwise/schedule.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <queue>

#include "kernels/common/mlp/kernels.hpp"

namespace lockstep::kernels::cuda {
namespace {

int small_tiles_in(int rows, int columns) {
  return divide_up(rows, kSmallTile) * divide_up(columns, kSmallTile);
}

// With so many blocks, much of a network's state stays on the chip, and the passes find more
// of their operands in the L2 cache, since fewer networks train at once.
int preferred_blocks(const MlpJob& job, int batch) {
  constexpr int kPatchesPerBlock = 20;
  if (!FusedPlan::keeps_state(job.config)) return 1;
  const int most =
      std::min(FusedPlan::patches_of(job.shape) / kPatchesPerBlock, batch / kStripRows);
  return static_cast<int>(std::bit_floor<unsigned>(std::max(most, 1)));
}

}  // namespace

// In wider layers or longer steps, the tiled kernel's larger products win.
bool is_fused(const MlpJob& job, const MlpProblem& problem, int shared_bytes) {
  constexpr int kMaxUnits = 512;
  constexpr int64_t kMaxStep = 1 << 28;
  const int batch = std::min(job.config.batch_size, problem.train.count);
  const auto is_narrow = [](const MlpLayer& layer) { return layer.outputs <= kMaxUnits; };
  return problem.mixed_precision && int64_t{job.shape.size_without_table()} * batch <= kMaxStep &&
         std::ranges::all_of(std::span(job.shape.layers, job.shape.depth), is_narrow) &&
         FusedPlan::patches_of(job.shape) <= kMaxPatches &&
         FusedPlan::max_rows(job, work_area_bytes(LayerwiseKind::kFused, shared_bytes)) > 0 &&
         LayerwiseLayout::of(job, problem).muon_in_phases == 0;
}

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
      .min_blocks =
          is_fused(job, launch.problem, launch.shared_capacity) ? preferred_blocks(job, batch) : 1,
      .max_blocks = tiles < kMinTilesToShare ? 1 : std::min<int>(tiles, GroupControl::kSizes / 2)};
}

// The job with most work for each block gets one more, while blocks are idle or it would end last.
std::vector<int> assign_blocks(std::span<const LayerwiseJob> jobs, int blocks) {
  std::vector<int> counts;
  for (const LayerwiseJob& job : jobs) counts.push_back(std::min(job.min_blocks, job.max_blocks));
  // A second turn that is mostly empty would cost more than the larger groups gain.
  if (2 * std::reduce(counts.begin(), counts.end()) < 3 * blocks) std::ranges::fill(counts, 1);
  const int least = std::reduce(counts.begin(), counts.end());
  const auto work_of = [&](int job) { return double{jobs[job].control.remaining_work}; };
  std::vector<int> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  std::priority_queue<std::pair<double, int>> longest;
  double total = 0;
  for (const int job : order) {
    longest.emplace(work_of(job) / counts[job], job);
    total += work_of(job);
  }
  for (int used = least; !longest.empty();) {
    const auto [each, job] = longest.top();
    longest.pop();
    if (used >= blocks && (least <= blocks || each <= total / blocks)) break;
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
