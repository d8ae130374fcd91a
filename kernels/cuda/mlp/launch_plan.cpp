#include "kernels/cuda/mlp/launch_plan.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kernels/common/mlp/cublas_threshold.hpp"
#include "kernels/common/mlp/kernels.hpp"
#include "kernels/cuda/mlp/fp32/layout.hpp"

namespace lockstep::kernels {
namespace {

// With fewer warps than this to a multiprocessor, online training is slower than a block's.
constexpr int kFewestOnlineBlocks = 4;

bool holds(const OnlineVariant& kind, const MlpJob& job) {
  const Layer& first = job.shape.layers[0];
  if (kind.units == 0) return true;
  return !needs_moments(job) && job.shape.depth > 1 && first.inputs <= kind.inputs &&
         first.outputs <= kind.lanes * kind.units &&
         (kind.jobs_per_warp() == 1 || has_single_output(job.shape));
}

// Others have only the float32 block kernels.
bool is_ordinary(const Shape& shape, int batch_size) {
  return shape.neuron_input == NeuronInput::kSum && batch_size != kDescentBatch;
}

// A layer takes a block about a microsecond for each chunk, as does a round of quads. Those whose
// state is in device memory take twice that.
double pace_of(const MlpJob& job, const TensorCorePlan& plan) {
  const int tiles = plan.quads * kWarpgroupWarps;
  const int far = std::max(0, tiles - plan.warps * register_tiles(plan.kind) - plan.spill_tiles);
  const int batch_size = job.recipe.batch_size;
  const double chunks = divide_up(batch_size, plan.row_tiles * kTileSide);
  const double rounds = (tiles + far) * (1 + (chunks - 1) / 2) / plan.warps;
  return (chunks * job.shape.depth + rounds) / batch_size;
}

}  // namespace

// Blocks that can share a launch. The heaviest kind sorts first.
struct Scheduler::BlockKind {
  enum Path { kDense, kTiles, kOnline };

  int per_multiprocessor;  // one block's appetite would otherwise thin out its whole launch
  Path path;
  int variant;  // whether it descends, a TensorCoreKind, or the index of an OnlineVariant
  int warps;

  auto operator<=>(const BlockKind&) const = default;

  int jobs_per_warp() const {
    return path == kOnline ? kOnlineVariants[variant].jobs_per_warp() : 1;
  }

  MlpKernel kernel() const {
    if (path == kDense) return variant == 0 ? fp32_kernel() : lbfgs_kernel();
    if (path == kOnline) return online_kernel(variant);
    const auto kind = static_cast<TensorCoreKind>(variant);
    return kind == TensorCoreKind::kChained ? chained_kernel() : layered_kernel(kind);
  }
};

struct Scheduler::Block {
  BlockKind kind;
  int shared_bytes;
  const MlpJob* job;
  double pace;                          // in microseconds an event, to within a factor of two
  size_t plan;                          // for tiles
  std::pair<Activation, double> place;  // in its launch

  double duration() const { return pace * job->until_epoch; }
};

Scheduler::Scheduler(const cudaDeviceProp& properties, const MlpProblem& problem)
    : problem_(problem),
      memory_{static_cast<int>(properties.sharedMemPerMultiprocessor),
              static_cast<int>(properties.sharedMemPerBlockOptin) - kStaticSharedBytes} {}

bool Scheduler::is_large(const Shape& shape, int batch_size) const {
  if (!is_ordinary(shape, batch_size)) return false;
  int units = shape.layers[0].inputs;
  for (int l = 0; l < shape.depth; ++l) units += shape.layers[l].outputs;
  if (units > kMostUnitsInABlock) return true;
  const int64_t step = int64_t{shape.size()} * std::min(batch_size, problem_.train.count);
  if (!problem_.mixed_precision) return step >= kLargeFloat32Step;
  const bool surely_fits = 2 * units < kMostUnitsInABlock && 2 * shape.size() < memory_.per_block;
  if (surely_fits && step < kLargeOffChipStep) return false;
  const std::optional<TensorCorePlan> plan = tile_plan(shape, batch_size);
  return !plan ||
         step >= (plan->kind == TensorCoreKind::kOffChip ? kLargeOffChipStep : kLargeOnChipStep);
}

std::optional<TensorCorePlan> Scheduler::tile_plan(const Shape& shape, int batch_size) const {
  if (!problem_.mixed_precision || !is_ordinary(shape, batch_size)) return std::nullopt;
  return plan_tensor_cores(shape, batch_size, RecordLayout::of(problem_.train), memory_);
}

std::optional<Scheduler::Block> Scheduler::online_block(const MlpJob& job) const {
  if (job.recipe.batch_size != 1) return std::nullopt;
  const OnlineVariant* kind =
      std::ranges::find_if(kOnlineVariants, [&](const OnlineVariant& k) { return holds(k, job); });
  const int floats = OnlineLayout::of(job, problem_.train, *kind).floats;
  if (floats > memory_.available_to_each(kFewestOnlineBlocks) / 4) return std::nullopt;
  int blocks = kFewestOnlineBlocks;
  while (blocks < kind->blocks() && 4 * floats <= memory_.available_to_each(2 * blocks))
    blocks *= 2;
  return Block{{blocks, BlockKind::kOnline, static_cast<int>(kind - kOnlineVariants), 1},
               std::max(4 * floats, sort_bytes(1)),
               &job,
               0.2 * job.shape.depth + 2e-4 * job.shape.size()};
}

Scheduler::Block Scheduler::block_of(const MlpJob& job, std::vector<TensorCorePlan>& plans) const {
  if (const std::optional<Block> online = online_block(job)) return *online;
  if (const std::optional<TensorCorePlan> plan = tile_plan(job.shape, job.recipe.batch_size)) {
    plans.push_back(*plan);
    const BlockKind kind{resident_warps(plan->kind) / plan->warps, BlockKind::kTiles,
                         static_cast<int>(plan->kind), plan->warps};
    return {kind, plan->bytes, &job, pace_of(job, *plan), plans.size() - 1};
  }
  const int bytes = Fp32Offsets::of(job.shape, memory_.per_block).bytes;
  const int blocks = bytes <= memory_.available_to_each(kFp32BlocksPerSm) ? kFp32BlocksPerSm : 1;
  return {{blocks, BlockKind::kDense, job.recipe.descends() ? 1 : 0, kFp32Warps},
          bytes,
          &job,
          2e-4 * work_per_event(job)};
}

LaunchPlan Scheduler::timetable(std::span<const MlpJob* const> jobs) const {
  std::vector<TensorCorePlan> plans;
  std::vector<Block> all;
  all.reserve(jobs.size());
  double longest = 0;
  for (const MlpJob* job : jobs) {
    longest = std::max(longest, all.emplace_back(block_of(*job, plans)).duration());
  }
  // A launch's blocks wait for all those of earlier launches to start. So the long blocks of every
  // kind go first, in tiers that halve in duration.
  std::map<std::pair<int, BlockKind>, std::vector<Block>> groups;
  for (const Block& block : all) {
    int tier = 0;
    while (tier + 1 < LaunchPlan::kTiers && std::ldexp(block.duration(), tier + 1) < longest)
      ++tier;
    groups[{tier, block.kind}].push_back(block);
  }

  LaunchPlan table;
  table.jobs.reserve(jobs.size());
  for (auto& [place, blocks] : groups) {
    const BlockKind& kind = place.second;
    const size_t jobs = kind.jobs_per_warp();
    // Jobs that share a warp need the same activation.
    const auto company = [&](const MlpJob& job) {
      return jobs > 1 ? job.shape.activation : Activation{};
    };
    for (Block& block : blocks) block.place = {company(*block.job), -block.duration()};
    std::ranges::stable_sort(blocks, {}, &Block::place);
    const size_t first_job = table.jobs.size();
    const size_t first_plan = table.plans.size();
    const auto fill_block = [&] {
      while ((table.jobs.size() - first_job) % jobs != 0) {
        table.jobs.push_back(table.jobs.back());
        table.jobs.back().until_epoch = 0;
      }
    };
    int shared_bytes = 0;
    for (const Block& block : blocks) {
      if (!table.jobs.empty() && company(table.jobs.back()) != company(*block.job)) fill_block();
      table.jobs.push_back(*block.job);
      if (kind.path == BlockKind::kTiles) table.plans.push_back(plans[block.plan]);
      shared_bytes = std::max(shared_bytes, block.shared_bytes);
    }
    fill_block();
    const LaunchConfig grid{(table.jobs.size() - first_job) / jobs, kind.warps * kWarpSize,
                            shared_bytes};
    table.launches.push_back({kind.kernel(), grid, first_job, first_plan, place.first});
  }
  return table;
}

}  // namespace lockstep::kernels
