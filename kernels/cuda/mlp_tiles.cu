// Trains MLPs on tensor cores: float16 operands, float32 sums and master weights.
//
// Mapping:    block b owns job b from its first epoch to its last. While warps 0 and 1 compute a
//             chunk's outputs and loss, warps 2 and 3 fetch the next chunk into the other buffer.
// Invariants: the job's arrays are current between epochs, when scoring reuses the shared memory.
//             The block's size follows from the shape, so a job's arithmetic is its own.
#include "kernels/common/mlp/epochs.hpp"
#include "kernels/cuda/tile_optimizer.cuh"
#include "kernels/cuda/tile_passes.cuh"

namespace lockstep::kernels {
namespace {

__device__ void convert(const EventView& events, uint16_t* halves) {
  const int stride = padded(events.input_count);
  const size_t count = static_cast<size_t>(events.count) * stride;
  const size_t threads = static_cast<size_t>(gridDim.x) * blockDim.x;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) {
    const int input = i % stride;
    const float value =
        input < events.input_count ? events.inputs[i / stride * events.input_count + input] : 0;
    halves[i] = ptx::pack(value, 0);
  }
}

__global__ void convert_to_halves(const __grid_constant__ MlpLaunch launch) {
  convert(launch.problem.train, launch.train_halves);
  convert(launch.problem.validation, launch.validation_halves);
}

#if __CUDA_ARCH__ >= 800

class TileNetwork {
 public:
  __device__ TileNetwork(const MlpLaunch& launch, TileBlock& block)
      : launch_(launch), block_(block) {}

  __device__ __forceinline__ double train_epoch(int epoch) {
    begin_epoch(epoch);
    const int count = launch_.problem.train.count;
    auto chunk = TileChunk::first(count, block_.job.recipe.batch_size);
    if (fetches()) fetch_training(chunk, 0);
    TileOptimizer optimizer(block_);

    for (int buffer = 0; chunk.rows() > 0; buffer ^= 1) {
      await_copies();
      __syncthreads();
      const TilePasses passes(launch_, block_, buffer, chunk.rows());
      passes.forward_hidden<true>(chunk.start);
      if (passes.computes_outputs()) {
        passes.differentiate_loss(passes.forward_outputs(), chunk.rows());
      } else if (fetches()) {
        fetch_training(chunk.next(count, block_.job.recipe.batch_size), buffer ^ 1);
        if (fetched_row() == 0 && chunk.ends_batch()) plan_step(chunk);
      }
      __syncthreads();
      passes.backward();
      optimizer.learn(chunk, buffer);
      chunk = chunk.next(count, block_.job.recipe.batch_size);
    }
    __syncthreads();
    optimizer.finish();
    if (BlockTeam::leads()) block_.job.progress->steps = block_.steps;
    return BlockTeam::sum(threadIdx.x < kStripRows ? block_.loss[threadIdx.x] : 0);
  }

  __device__ __forceinline__ void validate() const {
    const EventView& events = launch_.problem.validation;
    const auto fetch = [&](int start, int buffer) {
      if (!fetches() || start >= events.count) return;
      fetch_inputs(launch_.validation_halves, lesser(start + fetched_row(), events.count - 1),
                   buffer);
    };
    fetch(0, 0);
    for (int start = 0, buffer = 0; start < events.count; start += kStripRows, buffer ^= 1) {
      await_copies();
      __syncthreads();
      fetch(start + kStripRows, buffer ^ 1);
      const TilePasses passes(launch_, block_, buffer, events.count - start);
      passes.forward_hidden<false>(start);
      if (!passes.computes_outputs()) continue;
      const Outputs z = passes.forward_outputs();
      if (const int event = start + threadIdx.x; event < events.count) {
        for (int k = 0; k < z.count; ++k) row_of(block_.job.outputs, event, z.count)[k] = z[k];
      }
    }
    __syncthreads();
  }

 private:
  __device__ static bool fetches() { return warp_index() / 2 == 1; }
  __device__ static int fetched_row() { return threadIdx.x % kStripRows; }

  __device__ __forceinline__ void begin_epoch(int epoch) const {
    BlockTeam::for_each(block_.plan.spill / 16, [](int i) { on_chip<uint4>(0)[i] = {}; });
    if (threadIdx.x < kStripRows) block_.loss[threadIdx.x] = 0;
    if (BlockTeam::leads()) {
      const Recipe& recipe = block_.job.recipe;
      block_.shuffle = Shuffle::of_epoch(recipe.key, epoch, launch_.problem.train.count);
      block_.dropout = Dropout::of_epoch(recipe, epoch);
      block_.rate = recipe.optimizer.rate_in(epoch, recipe.epochs);
      block_.steps = block_.job.progress->steps;
    }
    __syncthreads();
  }

  __device__ __forceinline__ void plan_step(const TileChunk& chunk) const {
    const float scale = __fdividef(1, launch_.delta_scale * static_cast<float>(chunk.batch_rows()));
    block_.step = block_.steps.next(block_.job.recipe.optimizer, block_.rate, scale);
  }

  __device__ __forceinline__ void fetch_inputs(const uint16_t* halves, int event,
                                               int buffer) const {
    const int strips = block_.plan.layers[0].input_tiles;
    const uint16_t* from = row_of(halves, event, strips * kTileSide);
    int to = buffer * block_.plan.input_bytes + strip_offset(fetched_row(), 0);
#pragma unroll 1
    for (int strip = 0; strip < strips; ++strip, from += kTileSide, to += kStripBytes) {
      copy_async<16>(to, from);
      copy_async<16>(to + strip_offset(0, 8), from + 8);
    }
  }

  // Rows past the chunk's end repeat its last event, and the loss gives them no weight.
  __device__ __forceinline__ void fetch_training(const TileChunk& chunk, int buffer) const {
    if (fetched_row() / kWarpSize * kWarpSize >= chunk.rows()) return;
    const EventView& train = launch_.problem.train;
    const int event =
        block_.shuffle.event_at(chunk.start + lesser(fetched_row(), chunk.rows() - 1));
    fetch_inputs(launch_.train_halves, event, buffer);
    const int label = block_.plan.labels + buffer * block_.plan.label_bytes +
                      fetched_row() * (1 + train.target_count) * 4;
    copy_async<4>(label, train.weights + event);
#pragma unroll 1
    for (int k = 0; k < train.target_count; ++k) {
      copy_async<4>(label + 4 + 4 * k, row_of(train.targets, event, train.target_count) + k);
    }
  }

  const MlpLaunch& launch_;
  TileBlock& block_;
};

#endif

__global__ void __launch_bounds__(kMaxWarps* kWarpSize, 1)
    train([[maybe_unused]] const __grid_constant__ MlpLaunch launch) {
#if __CUDA_ARCH__ >= 800
  __shared__ TileBlock block;
  BlockTeam team(launch.stop);
  if (team.leads()) {
    block.job = launch.jobs[blockIdx.x];
    block.plan =
        TilePlan::of(block.job.shape, launch.problem.train.target_count, launch.shared_capacity);
  }
  team.sync();
  TileNetwork network(launch, block);
  run_epochs(team, network, launch.problem, block.job);
#else
  __trap();  // the host checks the kernel's version before it offers mixed precision
#endif
}

}  // namespace

MlpKernel halves_kernel() { return convert_to_halves; }
MlpKernel tile_training_kernel() { return train; }

}  // namespace lockstep::kernels
