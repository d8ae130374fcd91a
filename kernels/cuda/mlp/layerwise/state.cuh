// This file holds what a block knows of its network, and reads its float32 arrays by strips.
#pragma once

#include "kernels/common/mlp/chunk.hpp"
#include "kernels/common/mlp/dropout.hpp"
#include "kernels/cuda/mlp/block_group.cuh"
#include "kernels/cuda/mlp/layerwise/fused/tiles.cuh"
#include "kernels/cuda/mlp/layerwise/launch.hpp"
#include "kernels/cuda/mlp/layerwise/product.cuh"

namespace lockstep::kernels::cuda::layerwise {

// Its multiples spread evenly over the 16-bit integers, however few are taken.
constexpr uint32_t kGoldenRatio = 40503;

// In mixed precision, Adam and Muon round a weight's moments to bfloat16 at every step. Within a
// window, two of them then share a word: Adam's two, or Muon's of two rows.
struct MomentFormat {
  bool is_rounded, reads_pairs, writes_pairs;
  // It is added to the bits that are cut off. Over the steps it takes all values evenly, so a
  // change far below a moment's last bit still counts.
  uint32_t dither;

  __device__ bool stays_in_pairs() const { return reads_pairs && writes_pairs; }
};

// This says whether the resident patches' state is in shared memory before a step, and after it.
struct Residence {
  bool before, after;
};

// These are some tiles of a chunk's events.
struct RowTiles {
  int first, count;
};

// A block's tasks are for chunks of this kind.
struct TaskList {
  Segment::Kind kind;
  int blocks, rows;
  bool ends_batch;

  __device__ bool operator==(const TaskList& other) const {
    return kind == other.kind && blocks == other.blocks && rows == other.rows &&
           ends_batch == other.ends_batch;
  }
};

// Each block has its own in shared memory. The first thread changes it between barriers.
template <class T>
struct State {
  MlpJob job;
  MlpLaunch launch;
  LayerwiseLayout layout;
  BlockGroup group;
  TaskList tasks;
  Chunk chunk;
  Dropout dropout;
  StepCount steps;
  OptimizerStep step;
  MomentFormat moments;
  IndexRange window_batches;
  Residence residence;
  FusedPlan plan;
  RowTiles row_tiles;  // The fused passes are taking these.
  float rate;
  int area_bytes;
  bool is_fused;

  __device__ __forceinline__ static State& own() {
    static_assert(sizeof(State) <= kLayerwiseStateBytes);
    return *shared_at<State>(state_start(kIsHalf<T>));
  }

  template <class Value>
  __device__ Value* array(size_t offset) const {
    return ptx::in_device_memory(
        reinterpret_cast<Value*>(reinterpret_cast<std::byte*>(working_memory(job)) + offset));
  }
  __device__ Matrix<T> matrix(size_t offset, int rows) const {
    return {array<T>(offset), whole_strips(rows)};
  }
  __device__ const MlpLayer& layer(int l) const { return job.shape.layers[l]; }
  __device__ Matrix<T> inputs(int l) const { return matrix(layout.layers[l].inputs, layout.rows); }
  __device__ Matrix<T> weights(int l) const {
    return matrix(layout.layers[l].weights, layer(l).inputs);
  }
  __device__ Matrix<T> deltas(int l) const {
    return matrix(layout.layers[l].deltas, layout.trained_rows);
  }
  // Muon's direction is laid out like the weights. Its Gram matrix is that of its shorter side.
  __device__ Matrix<T> direction(int l, int round) const {
    return matrix(layout.layers[l].directions[round % 2], layer(l).inputs);
  }
  __device__ Matrix<T> gram(int l) const {
    return matrix(layout.layers[l].gram, lesser(layer(l).inputs, layer(l).outputs));
  }
  __device__ Matrix<T> factor(int l) const {
    return matrix(layout.layers[l].factor, lesser(layer(l).inputs, layer(l).outputs));
  }
  __device__ float* gradient() const { return array<float>(layout.gradient); }

  __device__ const float* parameters() const {
    return ptx::in_device_memory(group.segment().parameters);
  }
  __device__ const float* event_inputs() const {
    return ptx::in_device_memory(
        (trains() ? launch.problem.train : launch.problem.validation).inputs);
  }
  __device__ bool trains() const { return group.segment().kind == Segment::Kind::kTrain; }
  // Rows past the chunk's end repeat its first event, and have deltas of 0.
  __device__ int rows() const { return whole_strips(chunk.rows()); }
  __device__ int* events() const { return array<int>(layout.events); }

  __device__ int event_in(int row) const {
    return group.segment().slice.order.event_at(chunk.start + (row < chunk.rows() ? row : 0));
  }
  __device__ float* outputs_of(int row) const {
    return row_of(job.outputs, launch.window.validation.begin + chunk.start + row,
                  layer(job.shape.last()).outputs);
  }

  // Returns where a strip's rows leave their sums for a layer's biases. The layer after the last
  // stands for the embedding.
  __device__ float* vector_sums(int l, Strip strip) const {
    return row_of(array<float>(layout.vector_sums), strip.top / kStripRows, layout.vector_size) +
           layout.vector_starts[l];
  }

  // A fused network has this in the place of its weights.
  __device__ TileMatrix weight_tiles(int l) const {
    return {array<Fragment>(layout.layers[l].weights), 2 * patches_in(layer(l).inputs)};
  }

  // The passes read this copy.
  __device__ __forceinline__ void store_weights(int l, WeightStrip strip,
                                                const Cells& cells) const {
    if (kIsHalf<T> && is_fused) return weight_tiles(l).store(strip, cells);
    weights(l).store(strip, cells);
  }
};

// Calls visit(index) for each index below the count, on some thread of the group.
template <class T, class Visit>
__device__ __forceinline__ void for_each_in_group(int64_t count, Visit visit) {
  const BlockGroup& group = State<T>::own().group;
  const int step = group.size() * kThreads<T>;
  for (int64_t i = group.rank() * kThreads<T> + BlockTeam::rank(); i < count; i += step) visit(i);
}

// These are a lane's four rows of a layer's parameters, or of an array that is laid out like them.
// With kAreWhole, the layer is known to have all of them.
template <class AnyStrip, bool kAreWhole>
class WeightRowsOf {
 public:
  using Strip = AnyStrip;

  __device__ __forceinline__ WeightRowsOf(const MlpLayer& layer, AnyStrip strip)
      : step_(layer.stride()),
        first_(layer.offset + strip.row(0) * step_ + strip.column()),
        rows_left_(layer.inputs - strip.row(0)),
        columns_left_(step_ - strip.column()) {}

  // A cell that the layer does not have reads as 0.
  __device__ __forceinline__ Four load(const float* array, int j) const {
    return has(j) ? load_streaming(&four_at(at(array, j), 0)) : Four{};
  }

  __device__ __forceinline__ Cells load(const float* array) const {
    return {{load(array, 0), load(array, 1), load(array, 2), load(array, 3)}};
  }

  __device__ __forceinline__ void store(float* array, int j, const Four& row) const {
    if (has(j)) store_streaming(&four_at(at(array, j), 0), row);
  }

  __device__ __forceinline__ void store(float* array, const Cells& cells) const {
    unrolled<4>([&](int j) { store(array, j, cells.row[j]); });
  }

  __device__ bool has(int j) const {
    return kAreWhole || (row_offset(j) < rows_left_ && AnyStrip::column_offset(j) < columns_left_);
  }

  __device__ __forceinline__ void clear_missing(Cells& cells) const {
    for_each_cell([&](int j, int i) { cells.row[j].at[i] = has(j) ? cells.row[j].at[i] : 0; });
  }

 private:
  __device__ static int row_offset(int j) { return AnyStrip{}.row(j) - AnyStrip{}.row(0); }

  template <class Value>
  __device__ Value* at(Value* array, int j) const {
    return array + (first_ + row_offset(j) * step_) + AnyStrip::column_offset(j);
  }

  int step_, first_, rows_left_, columns_left_;
};

using WeightRows = WeightRowsOf<WeightStrip, false>;

}  // namespace lockstep::kernels::cuda::layerwise
