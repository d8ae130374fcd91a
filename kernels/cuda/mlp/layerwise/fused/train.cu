// This kernel trains networks of middle size in mixed precision. A step has three phases, with the
// group's barrier after each: the passes, the update, and Muon's rounds if there are any.
#include "kernels/cuda/mlp/layerwise/fused/momentum.cuh"
#include "kernels/cuda/mlp/layerwise/fused/passes.cuh"
#include "kernels/cuda/mlp/layerwise/fused/patches.cuh"
#include "kernels/cuda/mlp/layerwise/job_loop.cuh"
#include "kernels/cuda/mlp/layerwise/newton_schulz.cuh"

namespace lockstep::kernels::cuda {
namespace layerwise {
namespace {

__device__ __noinline__ void cast_all_weights() {
  const State<Half>& state = State<Half>::own();
  for (int l = state.group.rank(); l < state.job.shape.depth; l += state.group.size()) {
    for_each_wide_tile(state.layer(l).inputs, state.layer(l).stride(),
                       [&](const Tile& tile) { cast_weights<Half>(l, tile); });
  }
}

__device__ __noinline__ void update_beside_muon() { update_beside_hidden_layers(); }

// The rounds go from the last layer, which is still in the L2 cache, to the one that is next
// needed.
__device__ __forceinline__ void update_by_muon() {
  State<Half>& state = State<Half>::own();
  update_beside_muon();
#pragma unroll 1
  for (int l = 0; l < ptx::uniform(state.job.shape.last()); ++l) update_own_momentum(l);
  state.group.sync();
#pragma unroll 1
  for (int l = ptx::uniform(state.job.shape.last() - 1 - state.group.rank()); l >= 0;
       l -= ptx::uniform(state.group.size())) {
    orthogonalise_and_move(l);
  }
}

__device__ __forceinline__ void update() {
  State<Half>& state = State<Half>::own();
  state.group.arrive();
  state.group.wait();
  if (ptx::uniform(state.job.config.uses_muon)) return update_by_muon();
  ptx::uniform(state.moments.stays_in_pairs()) ? update_by_patches<true>()
                                               : update_by_patches<false>();
}

struct Fused {
  using Operand = Half;
  static constexpr bool kIsFused = true;

  __device__ static void plan() {
    State<Half>& state = State<Half>::own();
    if (BlockTeam::leads()) {
      state.plan = FusedPlan::of(state.job, state.rows(), state.group.rank(), state.group.size(),
                                 state.area_bytes);
    }
    if (const int l = lane_index(); warp_index() == 1 && l < state.job.shape.depth) {
      write_fused_layer(l);
    }
    __syncthreads();
    BlockTeam::for_each(state.job.config.uses_muon ? 0 : state.plan.own_parts, [&](int place) {
      Patch::list()[place] = Patch::at(state.plan.first_part + place);
    });
    __syncthreads();
  }

  __device__ __forceinline__ static void run_chunk() {
    State<Half>& state = State<Half>::own();
    if (ptx::uniform(state.group.segment().kind) == Segment::Kind::kCast) {
      cast_all_weights();
    } else {
      run_passes();
    }
    if (ptx::uniform(state.trains())) update();
    state.group.arrive();
  }
};

}  // namespace
}  // namespace layerwise

Kernel<LayerwiseLaunch> fused_kernel() { return ptx::entry(layerwise::train<layerwise::Fused>); }

}  // namespace lockstep::kernels::cuda
