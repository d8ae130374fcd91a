// This file holds what a block knows of its network, and reads its float32 arrays by strips.
#pragma once

#include "kernels/common/mlp/chunk.hpp"
#include "kernels/common/mlp/dropout.hpp"
#include "kernels/cuda/mlp/layerwise/block_group.cuh"
#include "kernels/cuda/mlp/layerwise/product.cuh"

namespace lockstep::kernels::cuda::layerwise {

// Its multiples spread evenly over the 16-bit integers, however few are taken.
constexpr uint32_t kGoldenRatio = 40503;

// In mixed precision, Adam rounds both moments of a weight to bfloat16 at every step. Within a
// window they then share the first moment's place, which saves a third of the state's bytes.
struct MomentFormat {
  bool is_rounded, reads_pairs, writes_pairs;
  // It is added to the bits that are cut off. Over the steps it takes all values evenly, so a
  // change far below a moment's last bit still counts.
  uint32_t dither;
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
  float rate;
  int area_bytes;

  __device__ __forceinline__ static State& own() {
    static_assert(sizeof(State) <= kLayerwiseStateBytes);
    return *shared_at<State>(state_start(kIsHalf<T>));
  }

  template <class Value>
  __device__ Value* array(size_t offset) const {
    return reinterpret_cast<Value*>(reinterpret_cast<std::byte*>(working_memory(job)) + offset);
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

  __device__ const float* parameters() const { return group.segment().parameters; }
  __device__ const float* event_inputs() const {
    return trains() ? launch.problem.train.inputs : launch.problem.validation.inputs;
  }
  __device__ bool trains() const { return group.segment().kind == Segment::Kind::kTrain; }
  // Rows past the chunk's end repeat its first event, and have deltas of 0.
  __device__ int rows() const { return whole_strips(chunk.rows()); }
  __device__ int* events() const { return array<int>(layout.events); }

  // Returns where a strip's rows leave their sums for a layer's biases. The layer after the last
  // stands for the embedding.
  __device__ float* vector_sums(int l, Strip strip) const {
    return row_of(array<float>(layout.vector_sums), strip.top / kStripRows, layout.vector_size) +
           layout.vector_starts[l];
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
class WeightRows {
 public:
  __device__ __forceinline__ WeightRows(const MlpLayer& layer, WeightStrip strip)
      : first_(layer.offset + strip.row(0) * layer.stride() + strip.column()),
        step_(WeightStrip::kRowStep * layer.stride()),
        rows_left_(strip.column() < layer.stride() ? layer.inputs - strip.row(0) : 0) {}

  // A cell that the layer does not have reads as 0.
  __device__ __forceinline__ Cells load(const float* array) const {
    Cells cells{};
    unrolled<4>([&](int j) {
      if (!has(j)) return;
      const float4 four = __ldcg(reinterpret_cast<const float4*>(array + first_ + j * step_));
      cells.row[j] = {{four.x, four.y, four.z, four.w}};
    });
    return cells;
  }

  __device__ __forceinline__ void store(float* array, const Cells& cells) const {
    unrolled<4>([&](int j) {
      if (has(j)) four_at(array, first_ + j * step_) = cells.row[j];
    });
  }

  __device__ __forceinline__ void clear_missing(Cells& cells) const {
    for_each_cell([&](int j, int i) { cells.row[j].at[i] = has(j) ? cells.row[j].at[i] : 0; });
  }

 private:
  __device__ bool has(int j) const { return WeightStrip::kRowStep * j < rows_left_; }

  int first_, step_, rows_left_;
};

}  // namespace lockstep::kernels::cuda::layerwise
