// Weight gradients and updates of a tensor-core network, for the length of one lap.
//
// A warp computes the gradient of each of its tiles over the whole chunk, updates the float32
// master weights in the accumulator's own layout, and publishes them as float16. Tiles of one strip
// share their deltas, which stay in registers.
#pragma once

#include "kernels/cuda/tile_state.cuh"

namespace lockstep::kernels {

// The gradients of a warp's tiles over one chunk, one after another.
template <TileClass kClass, int kRowTiles>
class TileGradients {
 public:
  // `buffer_bytes` is how far the chunk's records lie past the first buffer's.
  __device__ TileGradients(const TileBlock& block, const TileShare<kClass>& share,
                           const SharedTiles& columns, int buffer_bytes, bool starts_batch)
      : share_(share),
        columns_(columns),
        row_tile_bytes_(ptx::opaque(kTileSide * block.plan.row_bytes)),
        records_(block.plan.layers[0].inputs),
        buffer_bytes_(buffer_bytes),
        starts_batch_(starts_batch),
        coming_(share.task(0)) {
    move_on(-1, [](const TileTask&, const Accumulator&) {});
  }

  // Calls use(task, gradient of the batch so far) for the tile in `slot`. The next tile's products
  // are on either side of that call, without a branch, so that each hides the other's latency.
  template <class Use>
  __device__ __forceinline__ void move_on(int slot, Use use) {
    const TileTask done = task_;
    const bool more = slot + 1 < share_.slots();
    task_ = coming_;
    coming_ = share_.task(slot + 2);
    const int inputs = task_.inputs + (task_.inputs >= records_ ? buffer_bytes_ : 0);
#pragma unroll
    for (int k = 0; k < kRowTiles; ++k) {
      columns_.load_if<Read::kLeftTransposed>(more && task_.deltas != TileTask::kSameStrip,
                                              deltas_[k], task_.deltas + k * row_tile_bytes_);
      columns_.load_if<Read::kRight>(more, inputs_[k], inputs + k * row_tile_bytes_);
    }
    use(done, sum_);
    sum_ = {};
#pragma unroll
    for (int k = 0; k < kRowTiles; ++k) mma(sum_, deltas_[k], inputs_[k]);
    if (more && task_.biases != TileTask::kNoBiases) sum_deltas(task_.biases);
    if (more && !starts_batch_) {
      const Accumulator before = share_.partial_gradient(slot + 1).read();
#pragma unroll
      for (int i = 0; i < 8; ++i) sum_.cell[i] += before.cell[i];
    }
  }

 private:
  __device__ __forceinline__ void sum_deltas(int biases) const {
    constexpr uint32_t kOnes = 0x3C003C00;
    const int side = lane_index() % 4;
    float& stored = share_.bias_state(biases + side % 2 * 8 + lane_index() / 4).gradient;
    const float before = starts_batch_ || side >= 2 ? 0 : stored;
    float sums[4] = {};  // every column holds the same sums: units g and g + 8
#pragma unroll
    for (int k = 0; k < kRowTiles; ++k) ptx::mma(sums, deltas_[k].pair, kOnes, kOnes);
    if (side < 2) stored = before + (side == 0 ? sums[0] : sums[2]);
  }

  const TileShare<kClass>& share_;
  const SharedTiles& columns_;
  int row_tile_bytes_, records_, buffer_bytes_;
  bool starts_batch_;
  TileTask task_{}, coming_;
  Fragment deltas_[kRowTiles] = {}, inputs_[kRowTiles] = {};
  Accumulator sum_{};
};

template <TileClass kClass>
class TileOptimizer {
 public:
  // Shared memory must be zero.
  __device__ __forceinline__ TileOptimizer(const MlpLaunch& launch, const TileBlock& block,
                                           int warp)
      : launch_(launch),
        block_(block),
        share_(block, warp),
        columns_(block.rows()),
        published_(block.weights<kClass>()) {
    share_.import();
#pragma unroll
    for (int slot = 0; slot < kClass.register_tiles; ++slot) {
      own_[slot] = slot < share_.slots() ? TileState::read(share_.state(slot)) : TileState{};
    }
  }

  // Writes the state back to the job. Needs a barrier after the last step.
  __device__ __forceinline__ void finish() {
#pragma unroll
    for (int slot = 0; slot < kClass.register_tiles; ++slot) {
      if (slot < share_.slots()) own_[slot].write(share_.state(slot));
    }
    share_.export_to_job();
  }

  // Adds the chunk to the batch's gradient and, if the batch ends with it, takes the step.
  __device__ __forceinline__ void learn(int buffer) {
    const int row_tiles = block_.row_tiles<kClass>();
    if (row_tiles == 4) {
      learn_weights<4>(buffer);
    } else if (row_tiles == 2) {
      learn_weights<2>(buffer);
    } else {
      learn_weights<1>(buffer);
    }
    if (!block_.turns[buffer].ends_batch) return;
    const Step step = block_.turns[buffer].step.for_biases();
    __syncwarp();
    share_.for_own_biases([&](int index) {
      BiasState bias = share_.bias_state(index);
      step.apply<FastMath>(bias.value, bias.first, bias.second, bias.gradient);
      share_.bias_state(index) = bias;
      publish_bias(block_.plan, index, bias.value);
    });
  }

 private:
  template <int kRowTiles>
  __device__ __forceinline__ void learn_weights(int buffer) {
    const Turn& turn = block_.turns[buffer];
    TileGradients<kClass, kRowTiles> gradients(
        block_, share_, columns_, buffer * launch_.record.bytes, turn.earlier_rows == 0);
    if (!turn.ends_batch) {
#pragma unroll 1
      for (int slot = 0; slot < share_.slots(); ++slot) {
        gradients.move_on(slot, [&](const TileTask& /*task*/, const Accumulator& gradient) {
          share_.partial_gradient(slot).write(gradient);
        });
      }
    } else if (turn.step.rule == Rule::kAdam) {
      take_step<Rule::kAdam>(turn.step, gradients);
    } else {
      take_step<Rule::kSgd>(turn.step, gradients);
    }
  }

  template <Rule kRule, class Gradients>
  __device__ __forceinline__ void take_step(Step step, Gradients& gradients) {
    step.rule = kRule;  // a constant, so the choice is made once and not per cell
    const auto update = [&](int slot, TileState& state) {
      gradients.move_on(slot, [&](const TileTask& task, const Accumulator& gradient) {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          step.apply<FastMath>(state.weights.cell[i], state.first.cell[i], state.second.cell[i],
                               gradient.cell[i]);
        }
        published_.store(task.weights, pack(state.weights));
      });
    };
#pragma unroll
    for (int slot = 0; slot < kClass.register_tiles; ++slot) {
      if (slot < share_.slots()) update(slot, own_[slot]);
    }
#pragma unroll 1
    for (int slot = kClass.register_tiles; slot < share_.slots(); ++slot) {
      const Cells stored = share_.state(slot);
      TileState state = TileState::read(stored, kRule);
      update(slot, state);
      state.write(stored, kRule);
    }
  }

  const MlpLaunch& launch_;
  const TileBlock& block_;
  TileShare<kClass> share_;
  SharedTiles columns_;
  WeightTiles<kClass> published_;
  TileState own_[kClass.register_tiles > 0 ? kClass.register_tiles : 1];
};

}  // namespace lockstep::kernels
