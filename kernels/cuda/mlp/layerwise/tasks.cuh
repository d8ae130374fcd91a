// A block lists its tasks for a chunk, and keeps the list while the chunks and its group stay
// alike. A task is the tiles that it takes of one matrix. No result depends on the tiles' size, or
// on which block takes them, so a rough model of their time chooses both.
#pragma once

#include "kernels/cuda/mlp/layerwise/phases.cuh"

namespace lockstep::kernels::cuda::layerwise {

// It cuts a matrix into tiles of about equal size. Of a symmetric one, it leaves out those below
// the diagonal.
struct Tiling {
  int height, width, across, count;

  __device__ __forceinline__ static Tiling of(int rows, int columns, int max_height, int max_width,
                                              bool is_symmetric) {
    const auto down = static_cast<int>(divide_up<unsigned>(rows, max_height));
    const int height = whole_strips(divide_up<unsigned>(rows, down));
    if (is_symmetric) return {height, height, 0, down * (down + 1) / 2};
    const auto across = static_cast<int>(divide_up<unsigned>(columns, max_width));
    return {height, whole_strips(divide_up<unsigned>(columns, across)), across, down * across};
  }
};

template <class T>
struct alignas(16) Task {
  Product<T> product;
  Staging staging;
  Tiling tiling;
  Phase phase;
  int layer;
  int first, step;  // The block takes every so many of the tiles.
  bool ends_phase;  // The group's barrier follows.

  __device__ __forceinline__ static Task* list() {
    constexpr int kMaxTasks = (4 + 3 * Muon::kRounds) * kMaxLayers;
    static_assert(kMaxTasks * sizeof(Task) <= kTasksBytes);
    return shared_at<Task>(0);
  }

  __device__ __forceinline__ Tile tile(int index) const {
    int row = index;
    int column = 0;
    if (tiling.across == 0) {
      while (row > column) row -= ++column;
    } else if (tiling.across > 1) {
      row = static_cast<unsigned>(index) / tiling.across;
      column = index - row * tiling.across;
    }
    const int top = row * tiling.height;
    const int left = column * tiling.width;
    return {top, left, lesser(tiling.height, product.rows - top),
            lesser(tiling.width, product.columns - left)};
  }
};

// Returns about how many cycles a tile takes.
template <class T>
__device__ __forceinline__ float cycles_of(Phase phase, int depth, const Tiling& tiling,
                                           const Staging& staging) {
  const auto cells = static_cast<float>(tiling.height * tiling.width);
  const int warps_down = warp_count() >> WarpStrips::column_bits(tiling.width);
  const auto strips = static_cast<float>(divide_up(tiling.height / kStripRows, warps_down));
  const float finish = (500 + 500 * strips + 0.1F * cells) * (phase.kind == Phase::kUpdate ? 2 : 1);
  if (depth == 0) return finish;
  const auto multiplied = static_cast<float>(round_up(tiling.height, kSmallTile) *
                                             round_up(tiling.width, staging.strips * kTileSide));
  const auto copied = static_cast<float>((tiling.height + tiling.width) * sizeof(T));
  const float each_term = kIsHalf<T> ? greater(multiplied / 2048, copied / 40) : 64;
  return finish + 2500 + static_cast<float>(depth) * each_term;
}

// Each lane of a warp plans a phase with its own largest tile.
template <class T>
class PhasePlan {
 public:
  __device__ explicit PhasePlan(Phase phase) : phase_(phase) {}

  // Returns the time of the slowest block, or infinity if the tile is too large.
  __device__ float cycles() const {
    const bool fits =
        kIsHalf<T>
            ? Staging::of(max_height(), max_width(), 1 << 30).strips <= Staging::kMaxStrips &&
                  max_height() * max_width() * static_cast<int>(sizeof(float)) <=
                      State<T>::own().area_bytes
            : max_height() == kSmallTile && max_width() == kSmallTile;
    if (!fits || (phase_.is_symmetric() && max_height() != max_width())) return INFINITY;
    float longest = 0;
    float of_first_block = 0;
    for_each_task(0, [&](const Task<T>& task) {
      const float each = cycles_of<T>(phase_, task.product.depth, task.tiling, task.staging);
      const unsigned tiles =
          divide_up<unsigned>(greater(task.tiling.count - task.first, 0), task.step);
      longest = greater(longest, each);
      of_first_block += static_cast<float>(tiles) * each;
    });
    return greater(longest, of_first_block);
  }

  __device__ void write(Task<T>* to) const {
    for_each_task(State<T>::own().group.rank(), [&](const Task<T>& task) { *to++ = task; });
    to[-1].ends_phase = true;
  }

 private:
  __device__ static int max_height() { return kSmallTile * (lane_index() / 8 + 1); }
  __device__ static int max_width() { return kMaxTile / 8 * (lane_index() % 8 + 1); }

  // The blocks take turns at the tiles of all layers.
  template <class Visit>
  __device__ __forceinline__ void for_each_task(int rank, Visit visit) const {
    const State<T>& state = State<T>::own();
    const int blocks = state.group.size();
    int first = rank;
#pragma unroll 1
    for (unsigned layers = layers_of<T>(phase_); layers != 0; layers &= layers - 1) {
      const int l = __popc(~layers & (layers - 1));
      const Product<T> product = product_of<T>(phase_, l);
      const Tiling tiling = Tiling::of(product.rows, product.columns, max_height(), max_width(),
                                       phase_.is_symmetric());
      visit(Task<T>{product, Staging::of(tiling.height, tiling.width, state.area_bytes), tiling,
                    phase_, l, first, blocks});
      first = (first + blocks - tiling.count % blocks) % blocks;
    }
  }

  Phase phase_;
};

__device__ __forceinline__ float warp_min(float own) { return -WarpOutputs::max(-own); }

template <class T>
__device__ __forceinline__ void write_tasks(Phase phase, Task<T>* place) {
  const PhasePlan<T> plan(phase);
  const float cycles = plan.cycles();
  const auto lane = static_cast<float>(lane_index());
  if (lane == warp_min(cycles == warp_min(cycles) ? lane : INFINITY)) plan.write(place);
}

// The warps take turns at the phases. It ends with a barrier. All blocks of a group make the same
// choices.
template <class T>
__device__ __noinline__ void list_tasks() {
  Task<T>* place = Task<T>::list();
  int turn = warp_index();
#pragma unroll 1
  for (Phase phase = first_phase<T>(); phase.kind != Phase::kEnd; phase = phase_after<T>(phase)) {
    if ((turn-- & (warp_count() - 1)) == 0) write_tasks<T>(phase, place);
    place += __popc(layers_of<T>(phase));
  }
  if (BlockTeam::leads()) place->phase.kind = Phase::kEnd;
  __syncthreads();
}

}  // namespace lockstep::kernels::cuda::layerwise
