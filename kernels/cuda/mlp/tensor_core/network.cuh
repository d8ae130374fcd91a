// Trains an MLP on tensor cores: float16 operands, float32 sums and master weights.
//
// Mapping:    block b owns job b from its first epoch to its last. A chunk has two phases: the
//             passes share out its events and units, and the optimiser its weights.
// Invariants: the job's arrays are current between epochs, when scoring reuses the shared memory.
//             The plan follows from the shape and the batch size, so a job's arithmetic is its own.
#pragma once

#include <type_traits>

#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/tensor_core/chained_passes.cuh"
#include "kernels/cuda/mlp/tensor_core/dropout.cuh"
#include "kernels/cuda/mlp/tensor_core/layered_passes.cuh"
#include "kernels/cuda/mlp/tensor_core/optimizer.cuh"
#include "kernels/cuda/mlp/tensor_core/record_loader.cuh"

namespace lockstep::kernels {

template <TileKind kKind>
class TileNetwork {
 public:
  __device__ TileNetwork(const MlpLaunch& launch, TileBlock<kKind>& block)
      : launch_(launch), block_(block), warp_(ptx::uniform(warp_index())) {}

  __device__ __forceinline__ void train(const Lap& lap, double& loss) {
    begin(lap);
    const auto [first, end] = block_.lap.positions;
    const TileFeed<kKind> feed(launch_, block_, warp_);
    feed.begin(first);
    lay_out_legs(block_);
    __syncthreads();
    if (first < end) feed.fetch_training(first, 0);
    const Passes passes(launch_, block_, warp_);
    TileOptimizer<kKind> optimizer(block_, warp_);

    const int buffer_bytes = ptx::uniform(block_.plan.buffer_bytes);
    const bool drops = ptx::uniform(block_.dropout.threshold) > 0;
    int parity = 0;
    for (bool more = first < end; more; parity ^= 1) {
      ptx::await_copies();
      share_tiles();
      const Turn& turn = block_.turns[parity];
      if (drops) [[unlikely]] {
        draw_dropout_masks(block_, turn);
        __syncthreads();
      }
      passes.train({turn, parity * buffer_bytes, drops, loss}, [&] {
        const Turn now = turn;
        if (plans()) plan_turn(now, block_.pace, parity ^ 1);
        if (buffer_bytes != 0) feed.fetch_training(now.next(), (parity ^ 1) * buffer_bytes);
        feed.look_ahead(now.start, now.next());
      });
      parity = ptx::uniform(parity);  // and so the step, which then takes no lane's registers
      const Lesson lesson = optimizer.lesson_of(parity);
      more = turn.next() < block_.pace.end;
      share_tiles();
      optimizer.learn(lesson);
      if (buffer_bytes != 0) continue;
      __syncthreads();
      feed.fetch_training(turn.next(), 0);
    }
    ptx::await_copies();
    share_tiles();
    optimizer.finish();
    if (first < end && BlockTeam::leads()) {
      block_.job.progress->steps = block_.turns[parity ^ 1].steps;
    }
  }

  __device__ __forceinline__ void validate(Stretch events) const {
    if (events.begin == events.end) return;
    const TileFeed<kKind> feed(launch_, block_, warp_);
    const LayeredPasses<kKind> passes(launch_, block_, warp_);
    const int buffer_bytes = block_.plan.buffer_bytes;
    feed.fetch_validation(events.begin, events, 0);
    for (int start = events.begin, buffer = 0;; buffer ^= buffer_bytes) {
      ptx::await_copies();
      share_tiles();
      if (start >= events.end) return;
      const Stretch rest{start, events.end};
      start += block_.chunk_rows();
      if (buffer_bytes != 0) feed.fetch_validation(start, events, buffer ^ buffer_bytes);
      passes.validate(buffer, rest);
      if (buffer_bytes != 0) continue;
      __syncthreads();
      feed.fetch_validation(start, events, 0);
    }
  }

 private:
  static constexpr bool kChained = kKind == TileKind::kChained;
  using Passes = std::conditional_t<kChained, ChainedPasses, LayeredPasses<kKind>>;

  // In the largest blocks, its group neither finds the loss nor feeds.
  __device__ bool plans() const { return warp_ == block_.warps() / 2; }

  __device__ __forceinline__ void begin(const Lap& lap) const {
    BlockTeam::for_each(block_.plan.partials / 16, [](int i) { on_chip<uint4>(0)[i] = {}; });
    if (plans()) {
      const Recipe& recipe = block_.job.recipe;
      const Optimizer& optimizer = recipe.optimizer;
      const float rate = optimizer.rate_in(lap.epoch, recipe.epochs);
      const Pace pace{optimizer.rule,
                      optimizer.beta1,
                      optimizer.beta2,
                      optimizer.weight_decay,
                      rate,
                      StepCount{}.next(optimizer, rate, 1).keep,
                      recipe.batch_size,
                      lap.positions.end};
      plan_turn({.start = lap.positions.begin, .steps = block_.job.progress->steps}, pace, 0);
      if (lane_index() == 0) {
        block_.lap = lap;
        block_.dropout = Dropout::of_epoch(recipe, lap.epoch);
        block_.pace = pace;
      }
    }
    __syncthreads();
  }

  // Writes the turn that follows `last`.
  __device__ __forceinline__ void plan_turn(const Turn& last, const Pace pace, int parity) const {
    Turn turn{.start = last.next()};
    const bool goes_on = last.later_rows > 0;
    const int left = goes_on ? last.later_rows : lesser(pace.batch_size, pace.end - turn.start);
    turn.rows = lesser(left, block_.chunk_rows());
    turn.earlier_rows = goes_on ? last.earlier_rows + last.rows : 0;
    turn.later_rows = left - turn.rows;
    turn.gradient_scale =
        FastMath::divide(1, launch_.delta_scale * static_cast<float>(turn.earlier_rows + left));
    StepCount steps = last.steps;
    turn.size = steps.next<FastMath>(pace, pace.rate, turn.gradient_scale).size;
    turn.steps = turn.later_rows == 0 ? steps : last.steps;
    if (lane_index() == 0) block_.turns[parity] = turn;
  }

  const MlpLaunch& launch_;
  TileBlock<kKind>& block_;
  int warp_;
};

template <TileKind kKind>
constexpr int kMostThreads = (kKind == TileKind::kChained ? kGroupWarps : kMaxWarps) * kWarpSize;

template <TileKind kKind>
__global__ void __launch_bounds__(kMostThreads<kKind>, kKind == TileKind::kChained ? 2 : 1)
    train_on_tiles([[maybe_unused]] const __grid_constant__ MlpLaunch launch) {
#if __CUDA_ARCH__ >= 800
  __shared__ TileBlock<kKind> block;
  static_assert(sizeof block + 256 <= kStaticSharedBytes);
  if (BlockTeam::leads()) {
    block.job = launch.jobs[blockIdx.x];
    block.plan = launch.plans[blockIdx.x];
  }
  BlockTeam::sync();
  TileNetwork<kKind> network(launch, block);
  run_window<1>(network, launch, &block.job);
#else
  __trap();  // the host checks the kernel's version before it offers mixed precision
#endif
}

}  // namespace lockstep::kernels
