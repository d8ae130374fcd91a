// This file computes a tensor-core network's weight gradients and updates, for one EpochSlice.
//
// A warpgroup computes the gradient of each of its quads over the whole chunk. Each warp then
// updates its tile's float32 master weights in the accumulator's layout, and stores a float16 copy.
#pragma once

#include "kernels/cuda/mlp/tensor_core/biases.cuh"
#include "kernels/cuda/mlp/tensor_core/optimizer_state.cuh"
#include "kernels/cuda/mlp/tensor_core/warpgroup_gemm.cuh"

namespace lockstep::kernels::cuda {

// This says what to do with a chunk's gradient. It is read before the barrier.
struct UpdateParams {
  OptimizerStep step;  // It applies if the chunk ends its batch.
  bool starts_batch, ends_batch;
  uint32_t tasks;  // This is the address of the warp's tasks.
  GradientTask first;
};

template <TensorCoreKind kKind>
class TensorCoreOptimizer {
 public:
  // Shared memory must be zero.
  __device__ __forceinline__ TensorCoreOptimizer(const TensorCoreBlock<kKind>& block, int warp)
      : block_(block),
        tiles_(block),
        rows_(block),
        biases_(block, warp),
        warp_(warp),
        slots_(ptx::uniform(divide_up(tiles_.tiles() - warp, block.warps()))),
        tasks_(ptx::uniform(block.address(block.plan.tasks)) + warp * sizeof(GradientTask)),
        task_bytes_(ptx::uniform(block.plan.task_bytes)) {
    biases_.import();
    for_slots_from(
        0, [&](int slot) { tiles_.import(tile_in(slot)).write(tiles_.state(tile_in(slot))); });
#pragma unroll
    for (int slot = 0; slot < kInRegisters; ++slot) {
      own_[slot] = slot < slots_ ? TileState::read(tiles_.state(tile_in(slot))) : TileState{};
    }
  }

  // Writes the state back to the job. A barrier must have followed the last step.
  __device__ __forceinline__ void finish() {
#pragma unroll
    for (int slot = 0; slot < kInRegisters; ++slot) {
      if (slot < slots_) own_[slot].write(tiles_.state(tile_in(slot)));
    }
    for_slots_from(0, [&](int slot) {
      const int tile = tile_in(slot);
      tiles_.write_to_job(tiles_.locate(tile), TileState::read(tiles_.state(tile)));
    });
    biases_.export_to_job();
  }

  __device__ __forceinline__ UpdateParams params_of(int parity) const {
    const ChunkInfo chunk = block_.chunks[parity];
    const StepConfig config = block_.config;
    const uint32_t tasks = ptx::uniform(tasks_ + parity * task_bytes_);
    return {
        {config.beta1, config.beta2, chunk.size, config.keep, chunk.gradient_scale, config.rule},
        chunk.earlier_rows == 0,
        chunk.later_rows == 0,
        tasks,
        task(tasks, 0)};
  }

  // Adds the chunk to the batch's gradient and, if the batch ends with it, takes the step.
  __device__ __forceinline__ void accumulate(const UpdateParams& params) {
    static_assert(kUpdateRules == 2,
                  "Give the new rule a branch here, and its moments in TileState.");
    const auto& [step, starts_batch, ends_batch, tasks, first] = params;
    if (!ends_batch) {
      for_gradients(0, slots_, tasks, [&](int slot, Gradient& gradient) {
        if (finish(gradient, slot, starts_batch))
          tiles_.partial_gradient(tile_in(slot)).write(gradient.sum[0]);
      });
      biases_.accumulate(starts_batch, [](BiasState& /*bias*/) {});
    } else if (step.rule == UpdateRule::kAdam) {
      starts_batch ? take_step<UpdateRule::kAdam, true>(step, tasks, first)
                   : take_step<UpdateRule::kAdam, false>(step, tasks, first);
    } else {
      starts_batch ? take_step<UpdateRule::kSgd, true>(step, tasks, first)
                   : take_step<UpdateRule::kSgd, false>(step, tasks, first);
    }
  }

  // This is accumulate() for a chunk that is a whole batch under Adam.
  __device__ __forceinline__ void take_adam_step(const UpdateParams& params) {
    take_step<UpdateRule::kAdam, true>(params.step, params.tasks, params.first);
  }

 private:
  static constexpr int kInRegisters = register_tiles(kKind);
  // Chained blocks have few warps to hide latency, so each GEMM overlaps the update before it.
  static constexpr bool kStartsEarly = kKind == TensorCoreKind::kChained;

  // This is one tile's gradient.
  struct Gradient {
    GradientTask task;
    Accumulator sum[1];

    __device__ bool is_valid() const { return task.weight_piece_bytes != 0; }
  };

  // A slot counts the warp's tiles from 0.
  __device__ int tile_in(int slot) const { return warp_ + slot * block_.warps(); }

  // Reading up to three slots past the last is safe, and gives a meaningless task.
  __device__ GradientTask task(uint32_t tasks, int slot) const {
    return *ptx::at_address<GradientTask>(tasks + slot * block_.warps() * sizeof(GradientTask));
  }

  template <class Visit>
  __device__ __forceinline__ void for_slots_from(int first, Visit visit) const {
#pragma unroll 1
    for (int slot = first; slot < slots_; ++slot) visit(slot);
  }

  // Calls visit(slot, gradient) for a range of slots, with the gradient's GEMM in flight.
  template <class Visit>
  __device__ __forceinline__ void for_gradients(int begin, int end, uint32_t tasks,
                                                Visit visit) const {
    if (begin >= end) return;
    GradientTask next_task = task(tasks, begin);
#pragma unroll 1
    for (int slot = begin; slot < end; ++slot) {
      Gradient gradient{.task = next_task};
      next_task = task(tasks, slot + 1);
      start(gradient);
      visit(slot, gradient);
    }
  }

  // No other GEMM may be in flight.
  __device__ __forceinline__ void start(Gradient& gradient) const {
    fence_sums(gradient.sum);
    start_warpgroup_gemm<Read::kLeftTransposed, Read::kRight>(
        gradient.sum, rows_.at(gradient.task.left), rows_.at(gradient.task.right),
        rows_.row_tiles(), gradient.is_valid());
  }

  // Waits for the GEMM, and then adds the batch's earlier chunks. A group of blocks can make the
  // same sum, which it could not if the GEMM started from those. Returns whether the warp has a
  // tile.
  __device__ __forceinline__ bool finish(Gradient& gradient, int slot, bool starts_batch) const {
    finish_warpgroup_gemm(gradient.sum);
    if (!starts_batch) gradient.sum[0] += tiles_.partial_gradient(tile_in(slot)).read();
    return gradient.is_valid();
  }

  __device__ __forceinline__ void update(const OptimizerStep& step, TileState& state,
                                         const Gradient& gradient) const {
    state.apply(step, gradient.sum[0]);
    tiles_.store_fp16(gradient.task, pack(state.weights));
  }

  // As template arguments, the rule and the start of the batch are chosen once for all tiles.
  template <UpdateRule kRule, bool kStartsBatch>
  __device__ __forceinline__ void take_step(const OptimizerStep& any, uint32_t tasks,
                                            GradientTask first) {
    const OptimizerStep step{any.beta1, any.beta2, any.size, any.keep, any.gradient_scale, kRule};
    const GradientTask second = kStartsEarly ? task(tasks, lesser(1, slots_ - 1)) : GradientTask{};
    const auto update_biases = [&] {
      biases_.accumulate(kStartsBatch, [&](BiasState& bias) {
        step.for_biases().apply<FastMath>(bias.value, bias.first, bias.second, bias.gradient);
      });
    };
    if (!kStartsEarly && slots_ == 0) {
      update_biases();
    } else {
      if (kStartsEarly) update_biases();
      Gradient gradient{.task = first};
      start(gradient);
      if (!kStartsEarly) update_biases();
      update_from<0, kStartsBatch>(step, tasks, gradient, second);
    }
    if (slots_ <= kInRegisters) return;
    // Each kind of memory has its own loop, so that the compiler knows the address space.
    const int on_chip = kInRegisters + ptx::uniform(tiles_.spilled_tiles(warp_));
    update_stored<kStartsBatch>(step, tasks, kInRegisters, on_chip,
                                tiles_.spilled_state(tile_in(kInRegisters)));
    update_stored<kStartsBatch>(step, tasks, on_chip, slots_,
                                tiles_.scratch_state(tile_in(on_chip)));
  }

  // The GEMM of the warp's slot kSlot is in flight. Under kStartsEarly, `next_task` is the task of
  // the slot after it.
  template <int kSlot, bool kStartsBatch>
  __device__ __forceinline__ void update_from(const OptimizerStep& step, uint32_t tasks,
                                              Gradient& gradient, const GradientTask& next_task) {
    const bool valid = finish(gradient, kSlot, kStartsBatch);
    if constexpr (kSlot + 1 == kInRegisters) {
      if (kStartsEarly || valid) update(step, own_[kSlot], gradient);
    } else if constexpr (kStartsEarly) {
      // After the last slot, its GEMM is repeated, so that the code up to there has no jump.
      Gradient next{.task = next_task};
      const GradientTask later = task(tasks, lesser(kSlot + 2, slots_ - 1));
      start(next);
      update(step, own_[kSlot], gradient);
      finish_warpgroup_gemm(next.sum);
      if (kSlot + 1 < slots_) update_from<kSlot + 1, kStartsBatch>(step, tasks, next, later);
    } else {
      Gradient next{.task = task(tasks, kSlot + 1)};
      if (valid) update(step, own_[kSlot], gradient);
      if (kSlot + 1 >= slots_) return;
      start(next);
      update_from<kSlot + 1, kStartsBatch>(step, tasks, next, next.task);
    }
  }

  template <bool kStartsBatch>
  __device__ __forceinline__ void update_stored(const OptimizerStep& step, uint32_t tasks,
                                                int begin, int end, TileCells stored) const {
    for_gradients(begin, end, tasks, [&](int slot, Gradient& gradient) {
      // The registers have no room for the state beside the earlier chunks' gradient.
      TileState state = kStartsBatch ? TileState::read(stored, step.rule) : TileState{};
      if (finish(gradient, slot, kStartsBatch)) {
        if (!kStartsBatch) state = TileState::read(stored, step.rule);
        update(step, state, gradient);
        state.write(stored, step.rule);
      }
      stored.skip(block_.warps() * kStateBytes);
    });
  }

  const TensorCoreBlock<kKind>& block_;
  WarpTiles<kKind> tiles_;
  ChunkRows<kKind> rows_;
  BiasOptimizer<kKind> biases_;
  int warp_, slots_;
  uint32_t tasks_;  // This is the address of the warp's first task for the first buffer.
  int task_bytes_;
  TileState own_[kInRegisters];
};

}  // namespace lockstep::kernels::cuda
