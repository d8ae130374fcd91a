// A block does its tasks for a chunk. Most tiles are a product, whose sums a function then
// finishes.
//
// A wgmma must be inlined into its kernel, so all products share one call. The other functions are
// not inlined, so that each has the registers to itself.
#pragma once

#include "kernels/cuda/mlp/layerwise/newton_schulz.cuh"
#include "kernels/cuda/mlp/layerwise/tasks.cuh"
#include "kernels/cuda/mlp/layerwise/update.cuh"
#include "kernels/cuda/mlp/layerwise/vectors.cuh"

namespace lockstep::kernels::cuda::layerwise {

template <class T>
__device__ __forceinline__ void finish_outputs(int l, const Tile& tile) {
  const State<T>& state = State<T>::own();
  if (!state.trains()) return store_outputs<T>(l, tile);
  if (state.layer(l).outputs > kFewOutputs) return store_logits<T>(l, tile);
  differentiate_few_outputs<T>(l, tile);
}

template <class T>
__device__ __forceinline__ void finish_tile(Phase phase, int l, const Tile& tile) {
  const State<T>& state = State<T>::own();
  switch (phase.kind) {
    case Phase::kEmbed: return embed<T>(tile);
    case Phase::kForward:
      return l < state.job.shape.last() ? activate<T>(l, tile) : finish_outputs<T>(l, tile);
    case Phase::kManyOutputs: return differentiate_many_outputs<T>(l, tile);
    case Phase::kBackward:
      return l > 0 ? pass_deltas_back<T>(l, tile) : pass_deltas_to_embedding<T>(tile);
    case Phase::kCast: return cast_weights<T>(l, tile);
    case Phase::kUpdate: return update_weights<T>(l, tile);
    case Phase::kNormalise: return normalise_direction<T>(l, tile);
    case Phase::kGram: return store_gram<T>(l, tile);
    case Phase::kFactor: return store_factor<T>(l, phase.index, tile);
    default:
      if (phase.index + 1 == Muon::kRounds) return move_along_sums<T>(l, tile);
      return store_direction<T>(l, phase.index, tile);
  }
}

template <class T>
__device__ __forceinline__ void run_tile(const Task<T>& task, int index) {
  if constexpr (kIsHalf<T>) {
    if (ptx::uniform(task.phase.kind) == Phase::kOrthogonalise) {
      return orthogonalise_and_move(task.layer);
    }
  }
  const Tile tile = task.tile(index);
  if (ptx::uniform(task.product.depth) > 0) multiply(task.product, tile, task.staging);
  finish_tile<T>(task.phase, task.layer, tile);
}

template <class T>
__device__ __forceinline__ void run_tasks() {
#pragma unroll 1
  for (const Task<T>* task = Task<T>::list(); ptx::uniform(task->phase.kind) != Phase::kEnd;
       ++task) {
#pragma unroll 1
    for (int index = task->first; ptx::uniform(index < task->tiling.count); index += task->step) {
      run_tile(*task, index);
    }
    if (!ptx::uniform(task->ends_phase)) continue;
    if (task->phase.kind == Phase::kUpdate) update_vectors<T>();
    State<T>::own().group.sync();
  }
}

}  // namespace lockstep::kernels::cuda::layerwise
