#include "kernels/cuda/mlp/launch_plan.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "kernels/common/mlp/kernels.hpp"
#include "kernels/cuda/mlp/fp32/layout.hpp"
#include "kernels/cuda/mlp/select_kernel.hpp"
#include "kernels/cuda/mlp/tensor_core/plan.hpp"

namespace lockstep::kernels::cuda {
namespace {

// Blocks of one kind can share a launch. The heaviest kind sorts first.
struct BlockKind {
  int blocks_per_sm;  // One large block would otherwise lower the occupancy of its whole launch.
  size_t plan_type;
  int variant, warps;
  int blocks_per_job = 1;
  bool is_plain = false;

  auto operator<=>(const BlockKind&) const = default;
};

struct BlockJob {
  BlockKind kind;
  MlpKernel kernel;
  int shared_bytes;
  double event_microseconds;  // This estimate holds to within a factor of two.
  const MlpJob* job;
  const TensorCorePlan* plan = nullptr;
  size_t jobs_per_block = 1;
  std::pair<Activation, double> order;  // Its launch is sorted by this.

  double duration() const { return event_microseconds * job->until_epoch; }
  // Jobs that share a warp need the same activation.
  Activation activation() const {
    return jobs_per_block > 1 ? job->shape.activation : Activation{};
  }
};

// A block takes about a microsecond for a layer of a chunk, and as long to update one tile in each
// warp. Tiles whose state is in device memory take twice that.
double event_microseconds(const MlpJob& job, const TensorCorePlan& plan) {
  const int tiles = plan.tiles();
  const int off_chip = plan.tiles_beyond_registers() - plan.spill_tiles;
  const double chunks = divide_up(job.config.batch_size, plan.row_tiles * kTileSide);
  const double rounds = (tiles + off_chip) * (1 + (chunks - 1) / 2) / plan.warps;
  return (chunks * job.shape.depth + rounds) / job.config.batch_size;
}

// Returns how many blocks should share each batch, if the job may have so many multiprocessors.
int data_parallel_blocks(const MlpJob& job, const TensorCorePlan& plan, int events,
                         double multiprocessors) {
  const int chunks = data_parallel_chunks(std::min(job.config.batch_size, events), plan);
  // Only the smallest blocks gain from sharing a multiprocessor.
  const int room = static_cast<int>(multiprocessors * (plan.warps == kWarpgroupWarps ? 2 : 1));
  const int blocks = std::min(chunks, room);
  // A step's two barriers take about as long as two chunks, which a small group saves only in a
  // long batch.
  if (blocks < 2 || blocks * chunks < kMinDataParallelChunks * kMinDataParallelChunks) return 1;
  return divide_up(chunks, divide_up(chunks, blocks));
}

// A tensor-core plan is large, so only those are kept, in `plans`.
BlockJob block_job(const MlpJob& job, const KernelPlan& any, int events, double multiprocessors,
                   std::deque<TensorCorePlan>& plans) {
  if (const auto* plan = std::get_if<OnlinePlan>(&any)) {
    return {.kind = {plan->blocks_per_sm, any.index(), plan->variant, 1},
            .kernel = online_kernel(plan->variant),
            .shared_bytes = plan->shared_bytes,
            .event_microseconds = 0.2 * job.shape.depth + 2e-4 * job.shape.size(),
            .job = &job,
            .jobs_per_block = static_cast<size_t>(kOnlineVariants[plan->variant].jobs_per_warp())};
  }
  if (const auto* plan = std::get_if<TensorCorePlan>(&any)) {
    const int blocks = data_parallel_blocks(job, *plan, events, multiprocessors);
    const TensorCorePlan& own = plans.emplace_back(blocks > 1 ? without_state(*plan) : *plan);
    return {.kind = {own.blocks_per_sm(), any.index(), static_cast<int>(own.kind), own.warps,
                     blocks, own.is_plain},
            .kernel = blocks > 1 ? data_parallel_kernel() : tensor_core_kernel(own),
            .shared_bytes = own.bytes,
            .event_microseconds = event_microseconds(job, *plan) / blocks,
            .job = &job,
            .plan = &own};
  }
  const auto& plan = std::get<Fp32Plan>(any);
  const BlockKind kind{plan.blocks_per_sm, any.index(), plan.lbfgs ? 1 : 0, kFp32Warps};
  return {kind, fp32_kernel(plan.lbfgs), plan.shared_bytes, 2e-4 * work_per_event(job), &job};
}

void add_launch(LaunchPlan& all, int tier, std::span<BlockJob> blocks) {
  for (BlockJob& block : blocks) block.order = {block.activation(), -block.duration()};
  std::ranges::stable_sort(blocks, {}, &BlockJob::order);
  const BlockJob& first = blocks.front();
  LaunchPlan::Launch launch{first.kernel,     {0, first.kind.warps * kWarpSize}, all.jobs.size(),
                            all.plans.size(), first.kind.blocks_per_job,         tier};
  for (size_t i = 0; i < blocks.size(); ++i) {
    all.jobs.push_back(*blocks[i].job);
    if (blocks[i].plan != nullptr) all.plans.push_back(*blocks[i].plan);
    launch.grid.shared_bytes = std::max(launch.grid.shared_bytes, blocks[i].shared_bytes);
    if (i + 1 < blocks.size() && blocks[i + 1].activation() == blocks[i].activation()) continue;
    // Idle jobs pad the block.
    while ((all.jobs.size() - launch.first_job) % first.jobs_per_block != 0) {
      all.jobs.emplace_back(*blocks[i].job).until_epoch = 0;
    }
  }
  launch.grid.blocks =
      (all.jobs.size() - launch.first_job) / first.jobs_per_block * launch.blocks_per_job;
  all.launches.push_back(launch);
}

}  // namespace

LaunchPlan plan_launches(std::span<const MlpJob> jobs, const MlpProblem& problem,
                         const cudaDeviceProp& gpu, size_t concurrent) {
  const double multiprocessors = gpu.multiProcessorCount / static_cast<double>(concurrent);
  LaunchPlan all;
  all.jobs.reserve(jobs.size());
  std::deque<TensorCorePlan> plans;
  std::vector<BlockJob> blocks;
  blocks.reserve(jobs.size());
  double longest = 0;
  for (const MlpJob& job : jobs) {
    const KernelPlan plan = select_kernel(job.shape, job.config, problem, gpu);
    if (std::holds_alternative<CublasPlan>(plan)) {
      all.cublas_jobs.push_back(job);
    } else if (std::holds_alternative<LayerwisePlan>(plan)) {
      all.layerwise_jobs.push_back(job);
    } else {
      blocks.push_back(block_job(job, plan, problem.train.count, multiprocessors, plans));
      longest = std::max(longest, blocks.back().duration());
    }
  }
  // A launch's blocks wait for all those of earlier launches to start. So the long blocks of every
  // kind go first, in tiers that halve in duration.
  std::map<std::pair<int, BlockKind>, std::vector<BlockJob>> groups;
  for (const BlockJob& block : blocks) {
    int tier = 0;
    while (tier + 1 < LaunchPlan::kTiers && std::ldexp(block.duration(), tier + 1) < longest) {
      ++tier;
    }
    groups[{tier, block.kind}].push_back(block);
  }
  for (auto& [key, group] : groups) add_launch(all, key.first, group);
  return all;
}

}  // namespace lockstep::kernels::cuda
