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

// With so many blocks, fewer networks train at once, so more of their operands are in the L2 cache.
// The fused kernel also keeps more of their state on the chip.
int preferred_blocks(const MlpJob& job, int batch, LayerwiseKind kind) {
  constexpr int kPatchesPerBlock = 20;
  constexpr int kRowsPerBlock = 128;  // A block with more would take them in turns.
  constexpr int64_t kTiledStepPerBlock = 1 << 26;
  constexpr int64_t kMaxTiledBlocks = 8;
  int64_t most = 1;
  if (kind == LayerwiseKind::kTiled && !job.config.uses_muon) {
    const int64_t step = int64_t{job.shape.size_without_table()} * batch;
    most = std::min(step / kTiledStepPerBlock, kMaxTiledBlocks);
  } else if (kind == LayerwiseKind::kFused && FusedPlan::keeps_state(job.config)) {
    const int for_state = FusedPlan::patches_of(job.shape) / kPatchesPerBlock;
    most =
        std::min(std::clamp(batch / kRowsPerBlock, for_state, 2 * for_state), batch / kStripRows);
  }
  return static_cast<int>(std::bit_floor<uint64_t>(std::max<int64_t>(most, 1)));
}

}  // namespace

// In wider layers or longer steps, the tiled kernel's larger products win.
LayerwiseKind layerwise_kind(const MlpJob& job, const MlpProblem& problem, int shared_bytes) {
  if (!problem.mixed_precision) return LayerwiseKind::kFloat32;
  constexpr int kMaxUnits = 512;
  constexpr int64_t kMaxStep = 1 << 28;
  const int batch = std::min(job.config.batch_size, problem.train.count);
  const auto is_narrow = [](const MlpLayer& layer) { return layer.outputs <= kMaxUnits; };
  const int area_bytes = work_area_bytes(LayerwiseKind::kFused, shared_bytes);
  const bool is_fused =
      int64_t{job.shape.size_without_table()} * batch <= kMaxStep &&
      std::ranges::all_of(std::span(job.shape.layers, job.shape.depth), is_narrow) &&
      FusedPlan::patches_of(job.shape) <= kMaxPatches && FusedPlan::max_rows(job, area_bytes) > 0 &&
      (!job.config.uses_muon ||
       FusedPlan::max_bands(whole_strips(greater(batch, 1)), area_bytes) > 0) &&
      LayerwiseLayout::of(job, problem).muon_in_phases == 0;
  return is_fused ? LayerwiseKind::kFused : LayerwiseKind::kTiled;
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
  const LayerwiseKind kind = layerwise_kind(job, launch.problem, launch.shared_capacity);
  const int epochs = std::min(job.until_epoch, job.config.epochs);
  return {
      .control = {.remaining_work = epoch_work * static_cast<float>(epochs)},
      .job = job,
      .launch = launch,
      .kind = kind,
      .epoch_work = epoch_work,
      .preferred_blocks = preferred_blocks(job, batch, kind),
      .max_blocks = tiles < kMinTilesToShare ? 1 : std::min<int>(tiles, GroupControl::kSizes / 2)};
}

// The job with most work for each block gets one more, while blocks are idle or it would end last.
std::vector<int> assign_blocks(std::span<const LayerwiseJob> jobs, int blocks) {
  std::vector<int> counts;
  for (const LayerwiseJob& job : jobs) {
    counts.push_back(std::min(job.preferred_blocks, job.max_blocks));
  }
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
