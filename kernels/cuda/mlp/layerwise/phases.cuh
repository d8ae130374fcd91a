// A chunk passes through a sequence of phases. A phase takes a matrix of each of some layers, which
// is mostly the sums of a product.
#pragma once

#include "kernels/common/mlp/muon.hpp"
#include "kernels/cuda/mlp/layerwise/loss.cuh"

namespace lockstep::kernels::cuda::layerwise {

struct Phase {
  enum Kind : int {
    // These passes take one layer, for the chunk's rows.
    kEmbed,
    kForward,
    kManyOutputs,
    kBackward,
    // These take every layer.
    kCast,
    kUpdate,
    // This takes the layers that one block orthogonalises, and the next ones Muon's others.
    kOrthogonalise,
    kNormalise,
    kGram,
    kFactor,
    kDirection,
    kEnd
  };

  Kind kind;
  int index;  // It is the layer, or Muon's round.

  __device__ bool is_pass() const { return kind < kCast; }
  __device__ bool is_symmetric() const { return kind == kGram || kind == kFactor; }
};

template <class T>
__device__ __forceinline__ Phase first_phase() {
  const bool casts = State<T>::own().group.segment().kind == Segment::Kind::kCast;
  return {casts ? Phase::kCast : Phase::kEmbed, 0};
}

template <class T>
__device__ __forceinline__ Phase phase_after(Phase phase) {
  const State<T>& state = State<T>::own();
  const MlpShape& shape = state.job.shape;
  const auto back_from = [&](int l) {
    const bool goes_on = l > 0 || (l == 0 && shape.embedding.exists());
    return Phase{goes_on ? Phase::kBackward : Phase::kUpdate, l};
  };
  const auto [kind, index] = phase;
  switch (kind) {
    case Phase::kEmbed: return {Phase::kForward, 0};
    case Phase::kForward:
      if (index < shape.last()) return {Phase::kForward, index + 1};
      if (!state.trains()) break;
      if (state.layer(index).outputs > kFewOutputs) return {Phase::kManyOutputs, index};
      return back_from(index);
    case Phase::kManyOutputs: return back_from(index);
    case Phase::kBackward: return back_from(index - 1);
    case Phase::kUpdate:
      if (!state.chunk.ends_batch()) break;
      if (state.layout.muon_in_a_block != 0) return {Phase::kOrthogonalise, 0};
      [[fallthrough]];
    case Phase::kOrthogonalise:
      if (state.layout.muon_in_phases == 0) break;
      return {Phase::kNormalise, 0};
    case Phase::kNormalise: return {Phase::kGram, 0};
    case Phase::kGram: return {Phase::kFactor, index};
    case Phase::kFactor: return {Phase::kDirection, index};
    case Phase::kDirection:
      if (index + 1 < Muon::kRounds) return {Phase::kGram, index + 1};
      break;
    default: break;
  }
  return {Phase::kEnd, 0};
}

// Returns a bit for each layer that the phase takes.
template <class T>
__device__ __forceinline__ unsigned layers_of(Phase phase) {
  const State<T>& state = State<T>::own();
  if (phase.is_pass()) return 1U << phase.index;
  if (phase.kind < Phase::kOrthogonalise) return (1U << state.job.shape.depth) - 1;
  return phase.kind == Phase::kOrthogonalise ? state.layout.muon_in_a_block
                                             : state.layout.muon_in_phases;
}

// A phase without a product has only the rows and columns. A layer that one block
// orthogonalises counts as one tile.
template <class T>
__device__ __forceinline__ Product<T> product_of(Phase phase, int l) {
  const State<T>& state = State<T>::own();
  const int inputs = padded(state.layer(l).inputs);
  const int outputs = state.layer(l).stride();
  const int side = lesser(inputs, outputs);
  const bool is_tall = state.layer(l).inputs >= state.layer(l).outputs;
  switch (phase.kind) {
    case Phase::kEmbed: return {.rows = state.rows(), .columns = inputs};
    case Phase::kForward:
      return {state.inputs(l), state.weights(l), Form::kAB, state.rows(), outputs, inputs};
    case Phase::kManyOutputs: return {.rows = state.rows(), .columns = kStripColumns};
    case Phase::kBackward:
      return {state.deltas(l), state.weights(l), Form::kABt, state.rows(), inputs, outputs};
    case Phase::kUpdate:
      return {state.inputs(l), state.deltas(l), Form::kAtB, inputs, outputs, state.rows()};
    case Phase::kOrthogonalise: return {.rows = kStripRows, .columns = kStripColumns};
    case Phase::kGram: {
      const Matrix<T> direction = state.direction(l, phase.index);
      return {direction, direction, is_tall ? Form::kAtB : Form::kABt,
              side,      side,      greater(inputs, outputs)};
    }
    case Phase::kFactor: return {state.gram(l), state.gram(l), Form::kABt, side, side, side};
    case Phase::kDirection: {
      const Matrix<T> direction = state.direction(l, phase.index);
      return {is_tall ? direction : state.factor(l),
              is_tall ? state.factor(l) : direction,
              Form::kAB,
              inputs,
              outputs,
              side};
    }
    default: return {.rows = inputs, .columns = outputs};
  }
}

}  // namespace lockstep::kernels::cuda::layerwise
