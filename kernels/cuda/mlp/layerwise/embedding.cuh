// This file computes the first layer's inputs from a chunk's events, and trains the embedding.
//
// Several events of a batch may share a row of the table. Their gradients are added as integers,
// which gives the same sum in any order.
#pragma once

#include "kernels/cuda/mlp/layerwise/state.cuh"

namespace lockstep::kernels::cuda::layerwise {

constexpr float kFixedPointUnit = 0x1p-32F;

// It holds what a lane needs for its four inputs of the first layer.
template <class T>
class InputColumns {
 public:
  __device__ __forceinline__ explicit InputColumns(Strip strip) {
    const State<T>& state = State<T>::own();
    const MlpEmbedding embedding = state.job.shape.embedding;
    const int first = strip.column();
    events_ = state.event_inputs();
    row_size_ = state.job.shape.row_size();
    table_ = state.parameters() + embedding.table_at();
    width_ = embedding.width;
    periodic_ = embedding.periodic() - first;
    if (embedding.exists()) gains = four_at(state.parameters(), embedding.gains_at() + first);
    if (periodic_ > 0) {
      frequencies_ = four_at(state.parameters(), embedding.frequencies_at() + first);
      phases_ = four_at(state.parameters(), embedding.phases_at() + first);
    }
    unrolled<4>([&](int i) {
      const bool exists = first + i < state.layer(0).inputs;
      const int beyond = first + i - embedding.first_category();
      if (!exists) gains.at[i] = 0;
      positions_[i] = exists ? first + i : 0;
      parts[i] = -1;
      if (!exists || !embedding.exists()) return;
      positions_[i] = embedding.source_of(first + i);
      if (beyond >= 0) parts[i] = beyond % embedding.width;
    });
    is_aligned_ = !embedding.exists() && row_size_ % 4 == 0;
  }

  // Each lane knows the event of one of the strip's rows.
  __device__ __forceinline__ Cells read(int own_event) const {
    Cells cells;
    unrolled<4>([&](int j) {
      const int event = __shfl_sync(kFullMask, own_event, lane_index() / 4 + 8 * j);
      const float* row = row_of(events_, event, row_size_);
      if (is_aligned_) {
        cells.row[j] = four_at(row, positions_[0]);
      } else {
        unrolled<4>([&](int i) { cells.row[j].at[i] = row[positions_[i]]; });
      }
    });
    return cells;
  }

  __device__ int entry(int i, float level) const {
    return static_cast<int>(level) * width_ + parts[i];
  }

  // The sine is the input before its gain. The cosine is 0 unless the input is periodic.
  __device__ __forceinline__ SineAndCosine<float> at(int i, float x) const {
    if (parts[i] >= 0) return {table_[entry(i, x)], 0};
    const float turns = frequencies_.at[i] * x + phases_.at[i];
    SineAndCosine<float> wave{};
    if constexpr (kIsHalf<T>) {
      const float angle = kTwoPi * (turns - rintf(turns));
      wave = {ptx::sine(angle), ptx::cosine(angle)};
    } else {
      wave = of_turns(turns);
    }
    return i < periodic_ ? wave : SineAndCosine<float>{x, 0};
  }

  int parts[4];  // An input is this part of the table's vectors, or else it is -1.
  Four gains{{1, 1, 1, 1}};

 private:
  const float* events_;
  const float* table_;
  int row_size_, width_, periodic_;
  bool is_aligned_;
  int positions_[4];  // An input reads this float of an event.
  Four frequencies_{}, phases_{};
};

// It also notes the event of each row.
template <class T>
__device__ __noinline__ void embed(const Tile tile) {
  const State<T>& state = State<T>::own();
  const Matrix<T> inputs = state.inputs(0);
  const bool embeds = state.job.shape.embedding.exists();
  const WarpStrips strips(tile);
  const InputColumns<T> columns(strips.first());
  strips.for_each(
      [&](Strip strip) {
        const int row = strip.top + lane_index();
        const int event = state.group.segment().slice.order.event_at(
            state.chunk.start + (row < state.chunk.rows() ? row : 0));
        if (strip.left == 0) state.events()[row] = event;
        return columns.read(event);
      },
      [&](Strip strip, Cells cells) {
        if (embeds) {
          for_each_cell(
              [&](int j, int i) { cells.row[j].at[i] = columns.at(i, cells.row[j].at[i]).sine; });
        }
        for_each_cell([&](int j, int i) { cells.row[j].at[i] *= columns.gains.at[i]; });
        inputs.store(strip, cells);
      });
}

template <class T>
__device__ __forceinline__ void sum_embedding_gradient(const InputColumns<T>& columns, Strip strip,
                                                       const Cells& read, const Cells& deltas) {
  const State<T>& state = State<T>::own();
  const MlpEmbedding& embedding = state.job.shape.embedding;
  Four of_gains{};
  Four of_frequencies{};
  Four of_phases{};
  for_each_cell([&](int j, int i) {
    const float x = read.row[j].at[i];
    const float delta = deltas.row[j].at[i];
    const SineAndCosine<float> value = columns.at(i, x);
    of_gains.at[i] += delta * value.sine;
    of_phases.at[i] += delta * value.cosine;
    of_frequencies.at[i] += delta * value.cosine * x;
  });
  float* sums = state.vector_sums(state.job.shape.depth, strip);
  store_column_sums(sums, strip, of_gains);
  if (strip.left < embedding.periodic()) {
    unrolled<4>([&](int i) {
      of_frequencies.at[i] *= kTwoPi * columns.gains.at[i];
      of_phases.at[i] *= kTwoPi * columns.gains.at[i];
    });
    store_column_sums(sums + (embedding.frequencies_at() - embedding.offset), strip,
                      of_frequencies);
    store_column_sums(sums + (embedding.phases_at() - embedding.offset), strip, of_phases);
  }
  if (strip.left + kStripColumns <= embedding.first_category()) return;
  auto* table_sums = state.template array<unsigned long long>(state.layout.table_sums);
  for_each_cell([&](int j, int i) {
    if (columns.parts[i] < 0) return;
    const float term = columns.gains.at[i] * deltas.row[j].at[i] * (1 / kFixedPointUnit);
    atomicAdd(table_sums + columns.entry(i, read.row[j].at[i]),
              static_cast<unsigned long long>(llrintf(term)));
  });
}

// It only sums the gradient. The update applies it.
template <class T>
__device__ __noinline__ void pass_deltas_to_embedding(const Tile tile) {
  const State<T>& state = State<T>::own();
  const WarpStrips strips(tile);
  const InputColumns<T> columns(strips.first());
  strips.for_each(
      [&](Strip strip) { return columns.read(state.events()[strip.top + lane_index()]); },
      [&](Strip strip, const Cells& read) {
        sum_embedding_gradient(columns, strip, read, sums_of<T>(tile, strip));
      });
}

// Of the threads that come to one entry, the first takes its sum and leaves 0 for the others.
template <class T>
__device__ __noinline__ void update_table() {
  constexpr int kParts = 4;  // A thread has so many entries in flight.
  const State<T>& state = State<T>::own();
  const EventOrder order = state.group.segment().slice.order;
  const MlpJob& job = state.job;
  const MlpEmbedding& embedding = job.shape.embedding;
  const OptimizerStep step = state.step.faster(job.config.embedding_rate);
  auto* sums = state.template array<unsigned long long>(state.layout.table_sums);
  const int groups = divide_up(embedding.width, kParts);
  const int64_t per_event = int64_t{embedding.categories} * groups;
  for_each_in_group<T>(state.chunk.batch_rows() * per_event, [&](int64_t i) {
    const int event = order.event_at(state.chunk.batch_start + static_cast<int>(i / per_event));
    const auto group = static_cast<int>(i % per_event);
    const float level =
        row_of(state.event_inputs(), event, job.shape.row_size())[embedding.dense + group / groups];
    const int part = group % groups * kParts;
    const int entry = static_cast<int>(level) * embedding.width + part;
    const int index = embedding.table_at() + entry;
    long long sum[kParts] = {};
    Four weights{};
    Four first{};
    Four second{};
    unrolled<kParts>([&](int k) {
      if (part + k >= embedding.width) return;
      sum[k] = static_cast<long long>(atomicExch(sums + entry + k, 0ULL));
      weights.at[k] = job.weights[index + k];
      first.at[k] = job.first_moments[index + k];
      second.at[k] = job.second_moments[index + k];
    });
    unrolled<kParts>([&](int k) {
      if (sum[k] == 0) return;
      step.apply<MathOf<T>>(weights.at[k], first.at[k], second.at[k],
                            static_cast<float>(sum[k]) * kFixedPointUnit);
      job.weights[index + k] = weights.at[k];
      job.first_moments[index + k] = first.at[k];
      job.second_moments[index + k] = second.at[k];
    });
  });
}

}  // namespace lockstep::kernels::cuda::layerwise
