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
    const int inputs = state.layer(0).inputs;
    gains = embedding.exists() ? four_at(state.parameters(), embedding.gains_at() + first)
                               : Four{{1, 1, 1, 1}};
    unrolled<4>([&](int i) { gains.at[i] = first + i < inputs ? gains.at[i] : 0; });
    if (periodic_ > 0) {
      frequencies_ = four_at(state.parameters(), embedding.frequencies_at() + first);
      phases_ = four_at(state.parameters(), embedding.phases_at() + first);
    }
    const int end = strip.left + kStripColumns;
    is_periodic_ = end <= embedding.periodic();
    is_dense_ = strip.left >= embedding.periodic() &&
                (embedding.categories == 0 || end <= embedding.first_category());
    if (is_dense_) {
      unrolled<4>([&](int i) { positions_[i] = first + i < inputs ? i - periodic_ : 0; });
      if ((row_size_ | embedding.periodic()) % 4 == 0) sources_ = Sources::kAligned;
    } else if (is_periodic_ && embedding.frequencies % 4 == 0) {
      positions_[0] = embedding.source_of(first);
      sources_ = Sources::kOne;
    } else {
      unrolled<4>([&](int i) {
        if (first + i >= inputs) return;
        positions_[i] = embedding.source_of(first + i);
        const int beyond = first + i - embedding.first_category();
        if (beyond >= 0) parts[i] = beyond % embedding.width;
      });
    }
  }

  // event_in(row) gives the event in a row of the strip.
  template <class EventIn>
  __device__ __forceinline__ Cells read(EventIn event_in) const {
    Cells cells;
    const float* rows[4];
    unrolled<4>([&](int j) { rows[j] = row_of(events_, event_in(Strip{}.row(j)), row_size_); });
    if (sources_ == Sources::kOne) {
      for_each_cell([&](int j, int i) { cells.row[j].at[i] = rows[j][positions_[0]]; });
    } else if (sources_ == Sources::kAligned) {
      unrolled<4>([&](int j) { cells.row[j] = four_at(rows[j], positions_[0]); });
    } else {
      for_each_cell([&](int j, int i) { cells.row[j].at[i] = rows[j][positions_[i]]; });
    }
    return cells;
  }

  __device__ int entry(int i, float level) const {
    return static_cast<int>(level) * width_ + parts[i];
  }

  // Each lane knows the event of one of the strip's rows.
  __device__ __forceinline__ Cells read_among_lanes(int own_event) const {
    return read([&](int row) { return __shfl_sync(kFullMask, own_event, row); });
  }

  // Calls visit(row, column, value) for what was read. The value's sine is the input before its
  // gain. Its cosine is 0 unless the input is periodic.
  template <class Visit>
  __device__ __forceinline__ void for_each_value(const Cells& read, Visit visit) const {
    using Value = SineAndCosine<float>;
    if (is_dense_) {
      for_each_cell([&](int j, int i) { visit(j, i, Value{read.row[j].at[i], 0}); });
    } else if (is_periodic_) {
      for_each_cell([&](int j, int i) { visit(j, i, wave_at(i, read.row[j].at[i])); });
    } else {
      Cells plain = read;
      for_each_cell([&](int j, int i) {
        if (parts[i] >= 0) plain.row[j].at[i] = table_[entry(i, read.row[j].at[i])];
      });
      for_each_cell([&](int j, int i) {
        const Value wave = wave_at(i, read.row[j].at[i]);
        visit(j, i, i < periodic_ ? wave : Value{plain.row[j].at[i], 0});
      });
    }
  }

  // Turns what was read into the inputs.
  __device__ __forceinline__ void embed(Cells& cells) const {
    for_each_value(cells, [&](int j, int i, SineAndCosine<float> value) {
      cells.row[j].at[i] = gains.at[i] * value.sine;
    });
  }

  // An input is this part of the table's vectors, or else it is -1.
  int parts[4] = {-1, -1, -1, -1};
  Four gains;

 private:
  // A lane's inputs read any four floats of an event, an aligned run of them, or the same one.
  enum class Sources { kScattered, kAligned, kOne };

  // rintf would queue for the unit that the sine needs.
  __device__ static float beyond_whole(float turns) {
    constexpr float kRounder = 0x1.8p23F;
    return turns - ((turns + kRounder) - kRounder);
  }

  __device__ __forceinline__ SineAndCosine<float> wave_at(int i, float x) const {
    const float turns = frequencies_.at[i] * x + phases_.at[i];
    if constexpr (!kIsHalf<T>) return of_turns(turns);
    const float angle = kTwoPi * beyond_whole(turns);
    return {ptx::sine(angle), ptx::cosine(angle)};
  }

  const float* events_;
  const float* table_;
  int row_size_, width_, periodic_;
  // These three hold for all of the strip.
  Sources sources_ = Sources::kScattered;
  bool is_periodic_, is_dense_;
  int positions_[4] = {};  // An input reads this float of an event.
  Four frequencies_{}, phases_{};
};

// It also notes the event of each row.
template <class T>
__device__ __noinline__ void embed(const Tile tile) {
  const State<T>& state = State<T>::own();
  const Matrix<T> inputs = state.inputs(0);
  const WarpStrips strips(tile);
  const InputColumns<T> columns(strips.first());
  strips.for_each(
      [&](Strip strip) {
        const int row = strip.top + lane_index();
        const int event = state.event_in(row);
        if (strip.left == 0) state.events()[row] = event;
        return columns.read_among_lanes(event);
      },
      [&](Strip strip, Cells cells) {
        columns.embed(cells);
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
  columns.for_each_value(read, [&](int j, int i, SineAndCosine<float> value) {
    const float x = read.row[j].at[i];
    const float delta = deltas.row[j].at[i];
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
  if (embedding.categories == 0 || strip.left + kStripColumns <= embedding.first_category()) return;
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
      [&](Strip strip) {
        return columns.read_among_lanes(state.events()[strip.top + lane_index()]);
      },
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
