// These functions update what is not a layer's matrix: the biases, the embedding and the average.
#pragma once

#include "kernels/cuda/mlp/layerwise/embedding.cuh"

namespace lockstep::kernels::cuda::layerwise {

// It fetches the state of four biases, or of four of an embedding's parameters.
template <class T>
class VectorState {
 public:
  __device__ __forceinline__ explicit VectorState(int index)
      : index_(index),
        weights_(at(job().weights)),
        first_(at(job().first_moments)),
        second_(at(job().second_moments)) {}

  // Returns the new values.
  __device__ __forceinline__ Four move(const OptimizerStep step, const Four& gradient) {
    unrolled<4>([&](int i) {
      step.apply<MathOf<T>>(weights_.at[i], first_.at[i], second_.at[i], gradient.at[i]);
    });
    at(job().weights) = weights_;
    at(job().first_moments) = first_;
    at(job().second_moments) = second_;
    return weights_;
  }

 private:
  __device__ static const MlpJob& job() { return State<T>::own().job; }
  __device__ Four& at(float* array) const { return four_at(ptx::in_device_memory(array), index_); }

  int index_;
  Four weights_, first_, second_;
};

// Updates four floats of the vectors, from the sums of the chunk's strips.
template <class T>
__device__ __forceinline__ void update_four(int position) {
  const State<T>& state = State<T>::own();
  const MlpJob& job = state.job;
  const MlpShape& shape = job.shape;
  int l = 0;
  while (l < shape.depth && position >= state.layout.vector_starts[l + 1]) ++l;
  const int index = position - state.layout.vector_starts[l] +
                    (l < shape.depth ? state.layer(l).biases() : shape.embedding.offset);
  VectorState<T> vector(index);
  Four gradient = state.chunk.starts_batch() ? Four{} : four_at(state.gradient(), index);
  const int rows = state.rows();
#pragma unroll 8
  for (int top = 0; top < rows; top += kStripRows) {
    const Four part = four_at(state.vector_sums(0, {top, 0}), position);
    unrolled<4>([&](int i) { gradient.at[i] += part.at[i]; });
  }
  if (!state.chunk.ends_batch()) {
    four_at(state.gradient(), index) = gradient;
    return;
  }
  // Of these, only the gains decay.
  OptimizerStep step = state.step;
  if (l == shape.depth) step = step.faster(job.config.embedding_rate);
  if (l < shape.depth || index >= shape.embedding.frequencies_at()) step = step.for_biases();
  vector.move(step, gradient);
}

// Updates the biases and the embedding. The last blocks begin, as they have the
// fewest weights.
template <class T>
__device__ __noinline__ void update_vectors() {
  const State<T>& state = State<T>::own();
  const int turn = state.group.size() - 1 - state.group.rank();
  for (int position = 4 * (turn * kThreads<T> + BlockTeam::rank());
       position < state.layout.vector_size; position += 4 * kThreads<T> * state.group.size()) {
    update_four<T>(position);
  }
  if (state.chunk.ends_batch() && state.job.shape.embedding.categories > 0) update_table<T>();
}

// No barrier need follow this, unless it ends a segment.
template <class T>
__device__ __noinline__ void update_average(float fraction, bool ends_epoch) {
  const MlpJob& job = State<T>::own().job;
  const int table = job.shape.size_without_table();
  const int end = ends_epoch ? job.shape.size() : table;
  const float* weights = ptx::in_device_memory(job.weights);
  float* average = ptx::in_device_memory(job.average);
  // A thread has several loads in flight, each in its own part of the arrays.
  constexpr int kParts = 4;
  const int part = 4 * divide_up(end, 4 * kParts);
  for_each_in_group<T>(part / 4, [&](int64_t quarter) {
    const auto index = [&](int k) { return 4 * static_cast<int>(quarter) + k * part; };
    Four moved[kParts] = {};
    Four now[kParts] = {};
    unrolled<kParts>([&](int k) {
      if (index(k) >= end) return;
      moved[k] = load_streaming(&four_at(average, index(k)));
      now[k] = load_streaming(&four_at(weights, index(k)));
    });
    unrolled<kParts>([&](int k) {
      unrolled<4>([&](int i) { moved[k].at[i] += fraction * (now[k].at[i] - moved[k].at[i]); });
      if (index(k) >= end) return;
      store_streaming(&four_at(average, index(k)), index(k) < table ? moved[k] : now[k]);
    });
  });
}

}  // namespace lockstep::kernels::cuda::layerwise
