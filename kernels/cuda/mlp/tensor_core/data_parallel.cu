// This kernel shares each batch of a tensor-core network among a group of blocks.
//
// Mapping:    in a round, the blocks take turns at the chunks, and write each chunk's sums to the
//             job's scratch. After a barrier, the group's warps take turns at the tiles: they add
//             those sums and update the job's own arrays. After another, each block loads the new
//             float16 weights. Every block updates its own copy of the biases.
// Invariants: the chunks are added in order, as network.cuh adds them, and the blocks have the size
//             of that kernel's. So a job's results are the same to the last bit in both kernels,
//             and in a group of any size.
#include "kernels/common/mlp/chunk.hpp"
#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/block_group.cuh"
#include "kernels/cuda/mlp/tensor_core/biases.cuh"
#include "kernels/cuda/mlp/tensor_core/dropout.cuh"
#include "kernels/cuda/mlp/tensor_core/optimizer_state.cuh"
#include "kernels/cuda/mlp/tensor_core/validation.cuh"

namespace lockstep::kernels::cuda {
namespace {

constexpr TensorCoreKind kKind = TensorCoreKind::kWholeChunks;

class DataParallelNetwork {
 public:
  __device__ DataParallelNetwork(const MlpLaunch& launch, TensorCoreBlock<kKind>& block,
                                 BlockGroup& group)
      : launch_(launch),
        block_(block),
        group_(group),
        tiles_(block),
        warp_(ptx::uniform(warp_index())) {}

  // All blocks of the group call this, for the segment that the leader has announced. The
  // training loss is added to the job's carried losses.
  __device__ __forceinline__ void run_segment() const {
    const auto [first, end] = group_.segment().slice.positions;
    const int batch_size = block_.job.config.batch_size;
    const int rank = ptx::uniform(group_.rank());
    const int size = ptx::uniform(group_.size());
    begin();
    const BiasOptimizer<kKind> biases(block_, warp_);
    const RecordLoader<kKind> loader(launch_, block_, warp_);
    const auto fetch = [&](const Chunk& round, int chunk) {
      const int row = chunk * kMaxChunkRows;
      if (row < round.rows()) loader.fetch_training_at(round.start + row);
    };
    Chunk round = Chunk::at(first, end, batch_size, kRoundChunks * kMaxChunkRows);
    fetch(round, rank);
    biases.import();
    for (int tile = warp_; tile < tiles_.tiles(); tile += warp_count()) tiles_.import(tile);

    StepCount steps = group_.segment().steps;
    for (int chunks = 0; (chunks = ptx::uniform(divide_up(round.rows(), kMaxChunkRows))) > 0;) {
#pragma unroll 1
      for (int chunk = rank; chunk < chunks; chunk += size) {
        write_sums(round, chunk);
        if (chunk + size >= chunks) break;
        __syncthreads();
        fetch(round, chunk + size);
      }
      const Chunk next = round.next(end, batch_size);
      group_.arrive();
      fetch(next, rank);
      StepCount after = steps;
      const OptimizerStep step =
          block_.config.next_step(after, round.batch_rows(), launch_.delta_scale);
      group_.wait();
      step.rule == UpdateRule::kAdam ? add_sums<UpdateRule::kAdam>(round, chunks, step)
                                     : add_sums<UpdateRule::kSgd>(round, chunks, step);
      group_.sync();
      if (round.ends_batch()) {
        steps = after;
        load_weights();
      }
      round = next;
    }
    sync_tiles();
    validate_chunks(launch_, block_, warp_, launch_.window.validation, rank, size);
    group_.sync();
    if (rank != 0) return;
    biases.export_to_job();
    if (BlockTeam::leads()) block_.job.progress->steps = steps;
  }

 private:
  __device__ __forceinline__ void begin() const {
    BlockTeam::for_each(block_.plan.partials / 16, [](int i) { shared_at<uint4>(0)[i] = {}; });
    if (BlockTeam::leads()) {
      const EpochSlice& slice = block_.slice = group_.segment().slice;
      block_.dropout = Dropout::of_epoch(block_.job.config, slice.epoch);
      block_.config = StepConfig::of(block_.job.config, slice);
    }
    __syncthreads();
    write_layer_gemms(block_);
    __syncthreads();
  }

  __device__ TileCells gradient_of(int chunk, int tile) const {
    return TileCells(block_.scratch(kScratchBytesPerTile,
                                    chunk * block_.plan.chunk_sums_bytes() + tile * kCellsBytes));
  }

  // The biases' gradients follow these.
  __device__ float* losses_of(int chunk) const {
    return reinterpret_cast<float*>(
        block_.scratch(kScratchBytesPerTile + kCellsBytes, chunk * block_.plan.chunk_sums_bytes()));
  }

  __device__ Fragment& new_weights(int tile) const {
    return reinterpret_cast<Fragment*>(block_.scratch(0, tile * kTileBytes))[lane_index()];
  }

  __device__ GradientTask task_of(int tile) const {
    return shared_at<GradientTask>(block_.plan.tasks)[tile];
  }

  // The chunk's records must be on their way.
  __device__ __forceinline__ void write_sums(const Chunk& round, int chunk) const {
    const int row = chunk * kMaxChunkRows;
    const ChunkInfo info{.start = round.start + row,
                         .rows = lesser(round.rows() - row, int{kMaxChunkRows})};
    const bool has_dropout = ptx::uniform(block_.dropout.threshold) > 0;
    ptx::wait_for_copies();
    sync_tiles();
    if (has_dropout) [[unlikely]] {
      draw_dropout_masks(block_, info);
      __syncthreads();
    }
    double loss = 0;
    LayeredPasses<kKind>(launch_, block_, warp_).train({info, 0, has_dropout, loss}, [] {});
    if (BlockTeam::rank() < kLossThreads) {
      losses_of(chunk)[BlockTeam::rank()] = static_cast<float>(loss);
    }
    sync_tiles();
    BiasOptimizer<kKind>(block_, warp_).write_gradients(losses_of(chunk) + kLossThreads);
    const int tiles = ptx::uniform(tiles_.tiles());
#pragma unroll 1
    for (int tile = warp_; tile < tiles; tile += warp_count()) {
      const GradientTask task = task_of(tile);
      const bool is_valid = task.weight_piece_bytes != 0;
      const ChunkRows<kKind> rows(block_);
      Accumulator sum[1];
      clear(sum);
      start_warpgroup_gemm<Read::kLeftTransposed, Read::kRight>(
          sum, rows.at(task.left), rows.at(task.right), kMaxRowTiles, is_valid);
      finish_warpgroup_gemm(sum);
      if (is_valid) gradient_of(chunk, tile).write(sum[0]);
    }
  }

  // Adds read(chunk) for each chunk in order. So many reads are in flight at once.
  template <int kAtOnce, class Sum, class ReadChunk>
  __device__ __forceinline__ static void add_chunks(Sum& sum, int chunks, ReadChunk read) {
#pragma unroll 1
    for (int first = 0; first < chunks; first += kAtOnce) {
      decltype(read(0)) terms[kAtOnce];
      unrolled<kAtOnce>([&](int i) { terms[i] = read(lesser(first + i, chunks - 1)); });
      unrolled<kAtOnce>([&](int i) {
        if (first + i < chunks) sum += terms[i];
      });
    }
  }

  // Adds the round to the batch's gradient and, if the batch ends with it, takes the step.
  template <UpdateRule kRule>
  __device__ __forceinline__ void add_sums(const Chunk& round, int chunks,
                                           OptimizerStep step) const {
    static_assert(kUpdateRules == 2, "Give the new rule a branch in run_segment.");
    step.rule = kRule;
    // The warps take the threads' losses as if those were further tiles.
#pragma unroll 1
    for (int tile = warp_ * group_.size() + group_.rank();
         tile < tiles_.tiles() + kLossThreads / kWarpSize; tile += warp_count() * group_.size()) {
      if (tile < tiles_.tiles()) {
        add_tile(tile, round, chunks, step);
      } else {
        const int thread = (tile - tiles_.tiles()) * kWarpSize + lane_index();
        double loss = carried_losses(block_.job)[thread];
        add_chunks<kRoundChunks>(loss, chunks, [&](int chunk) { return losses_of(chunk)[thread]; });
        carried_losses(block_.job)[thread] = loss;
      }
    }
    BiasOptimizer<kKind>(block_, warp_).change_each([&](BiasState& bias, int slot) {
      if (round.starts_batch()) bias.gradient = 0;
      add_chunks<kRoundChunks>(bias.gradient, chunks,
                               [&](int chunk) { return losses_of(chunk)[kLossThreads + slot]; });
      if (!round.ends_batch()) return;
      step.for_biases().apply<FastMath>(bias.value, bias.first, bias.second, bias.gradient);
    });
  }

  __device__ __forceinline__ void add_tile(int tile, const Chunk& round, int chunks,
                                           const OptimizerStep& step) const {
    const TileLocation location = tiles_.locate(tile);
    if (!location.valid) return;
    TileState state = tiles_.read_from_job(location);
    Accumulator gradient =
        round.starts_batch() ? Accumulator{} : tiles_.partial_gradient(tile).read();
    add_chunks<4>(gradient, chunks, [&](int chunk) { return gradient_of(chunk, tile).read(); });
    if (!round.ends_batch()) return tiles_.partial_gradient(tile).write(gradient);
    state.apply(step, gradient);
    new_weights(tile) = pack(state.weights);
    tiles_.write_to_job(location, state);
  }

  __device__ __forceinline__ void load_weights() const {
    constexpr int kAtOnce = 8;
    const int tiles = tiles_.tiles();
#pragma unroll 1
    for (int first = warp_; first < tiles; first += kAtOnce * warp_count()) {
      Fragment weights[kAtOnce];
      unrolled<kAtOnce>(
          [&](int i) { weights[i] = new_weights(lesser(first + i * warp_count(), tiles - 1)); });
      unrolled<kAtOnce>([&](int i) {
        const int tile = first + i * warp_count();
        if (tile < tiles) tiles_.store_fp16(task_of(tile), weights[i]);
      });
    }
  }

  const MlpLaunch& launch_;
  TensorCoreBlock<kKind>& block_;
  BlockGroup& group_;
  WarpTiles<kKind> tiles_;
  int warp_;
};

// The leader's first announcement would find none of the blocks that are about to start.
__device__ void await_blocks(const GroupControl& control, int blocks) {
  constexpr double kSeconds = 20e-6;
  const double end = BlockTeam::clock() + kSeconds;
  while (ptx::load_acquire(&control.joined) < blocks && BlockTeam::clock() < end) ptx::pause();
}

// Ends the window that the last segment took, if there was one. Then announces the next, or returns
// false if the job is over for this launch.
__device__ __noinline__ bool lead(const MlpLaunch& launch, const MlpJob& job, BlockGroup& group,
                                  bool is_first) {
  const BlockTeam team(launch.stop);
  const Window& window = launch.window;
  double& loss = carried_losses(job)[team.rank()];
  team.sync();
  if (!is_first && window.ends_epoch) finish_block_epoch(launch.problem, job, loss);
  if (!is_first && team.leads()) job.progress->seconds += team.clock();
  if (!__syncthreads_or(needs_epoch(job)) || (window.repeats ? team.stop_requested() : !is_first)) {
    group.dismiss();
    return false;
  }
  if (team.leads()) job.progress->seconds -= team.clock();
  if (window.starts_epoch) loss = 0;
  group.announce({.kind = Segment::Kind::kTrain,
                  .slice = window.slice_of(job, launch.problem.train.count),
                  .steps = job.progress->steps});
  return true;
}

__global__ void __launch_bounds__(kMaxWarps* kWarpSize, 1)
    train_in_groups([[maybe_unused]] const __grid_constant__ MlpLaunch launch) {
#if __CUDA_ARCH__ >= 800
  auto& block = ptx::block_variable<TensorCoreBlock<kKind>>();
  auto& group = ptx::block_variable<BlockGroup>();
  static_assert(sizeof block + sizeof group + 256 <= kStaticSharedBytes);
  const int job = blockIdx.x / launch.blocks_per_job;
  if (BlockTeam::leads()) {
    block.job = launch.jobs[job];
    block.plan = launch.plans[job];
  }
  group.join(launch.groups[job], launch.blocks_per_job);
  const bool leads = ptx::uniform(group.rank()) == 0;
  if (leads && BlockTeam::leads()) await_blocks(launch.groups[job], launch.blocks_per_job);
  const DataParallelNetwork network(launch, block, group);
  for (bool is_first = true;
       ptx::uniform(leads ? lead(launch, block.job, group, is_first) : group.await_segment());
       is_first = false) {
    network.run_segment();
  }
#else
  __trap();  // The host checks the kernel's version before it offers mixed precision.
#endif
}

}  // namespace

MlpKernel data_parallel_kernel() { return ptx::entry(train_in_groups); }

}  // namespace lockstep::kernels::cuda
