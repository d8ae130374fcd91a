// A chunk passes through a sequence of phases, with the group's barrier after each. In a phase, the
// blocks take turns at the tiles of some layers' matrices. Most tiles are a product, whose sums a
// function then finishes. No result depends on which block takes a tile, or on the tiles' size.
//
// A wgmma must be inlined into its kernel, so all products share one call. The other functions are
// not inlined, so that each has the registers to itself.
#pragma once

#include "kernels/cuda/mlp/layerwise/embedding.cuh"
#include "kernels/cuda/mlp/layerwise/loss.cuh"
#include "kernels/cuda/mlp/layerwise/muon.cuh"
#include "kernels/cuda/mlp/layerwise/update.cuh"

namespace lockstep::kernels::cuda::layerwise {

struct Phase {
  enum Kind : int {
    // These take one layer, for the chunk's rows.
    kEmbed,
    kForward,
    kManyOutputs,
    kBackward,
    // These take every layer.
    kCast,
    kUpdate,
    // These take the hidden layers, under Muon.
    kNormalise,
    kGram,
    kFactor,
    kDirection,
    kEnd
  };

  Kind kind;
  int index;  // It is the layer, or Muon's round.

  __device__ bool takes_one_layer() const { return kind < kCast; }
  __device__ bool is_symmetric() const { return kind == kGram || kind == kFactor; }
};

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
      if (state.layout.gram_tiles == 0 || !state.chunk.ends_batch()) break;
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

// A phase without a product has only the rows and columns.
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
      if (phase.index + 1 == Muon::kRounds) return move_along_direction<T>(l, tile);
      return store_direction<T>(l, phase.index, tile);
  }
}

// Large tiles read half as much, and small ones keep more blocks busy.
template <class T>
__device__ __forceinline__ bool takes_large_tiles(Phase phase, const Product<T>& product) {
  const State<T>& state = State<T>::own();
  int tiles =
      phase.kind < Phase::kNormalise ? state.layout.weight_tiles : state.layout.direction_tiles;
  if (phase.is_symmetric()) tiles = state.layout.gram_tiles;
  if (phase.takes_one_layer()) tiles = tiles_in(product.rows, product.columns, kLargeTile);
  return kIsHalf<T> && 4 * tiles >= 3 * state.group.size();
}

// `task` counts on from this block's last tile.
template <class T>
__device__ __noinline__ void update_the_rest(int task) {
  const State<T>& state = State<T>::own();
  const int size = state.layout.vector_size;
  for (int position = 4 * (task * kThreads + BlockTeam::rank()); position < size;
       position += 4 * kThreads * state.group.size()) {
    update_vectors<T>(position);
  }
  if (state.chunk.ends_batch() && state.job.shape.embedding.categories > 0) update_table<T>();
}

template <class T>
__device__ __forceinline__ void run_phase(Phase phase) {
  State<T>& state = State<T>::own();
  int l = phase.takes_one_layer() ? phase.index : 0;
  int end = phase.kind < Phase::kNormalise ? state.job.shape.depth : state.job.shape.last();
  if (phase.takes_one_layer()) end = l + 1;
  int task = state.group.rank();
#pragma unroll 1
  while (l < end) {
    const int own = l;
    const Product<T> product = product_of<T>(phase, own);
    const Tiling tiling(product.rows, product.columns, takes_large_tiles(phase, product),
                        phase.is_symmetric());
    const int index = task;
    const bool has_tile = task < tiling.count();
    if (has_tile) task += state.group.size();
    if (task >= tiling.count()) {
      task -= tiling.count();
      ++l;
    }
    if (!ptx::uniform(has_tile)) continue;
    const Tile tile = tiling.at(index);
    if (phase.kind == Phase::kUpdate) prefetch_state<T>(own, tile);
    if (phase.kind == Phase::kDirection && phase.index + 1 == Muon::kRounds) {
      prefetch(state.job.weights, state.layer(own), tile);
    }
    if (ptx::uniform(product.depth) > 0) multiply(product, tile);
    finish_tile<T>(phase, own, tile);
  }
  if (phase.kind == Phase::kUpdate) update_the_rest<T>(task);
  state.group.sync();
}

}  // namespace lockstep::kernels::cuda::layerwise
