// This file computes one warp's part of a Bayesian network's gradient, on tensor cores.
//
// Mapping: the warp takes event tiles of 16 through the network and back, in registers, where it
//          also keeps the whole gradient. Units are the rows of every product, and events the
//          columns. Lane 4 g + q has events 4 q to 4 q + 3 of units g and g + 8 of each tile.
#pragma once

#include "kernels/cuda/bnn/slots.cuh"

namespace lockstep::kernels::cuda {

constexpr int kTileEvents = 16;

struct PassSettings {
  int groups, tiles, hidden;
  Activation activation;
  Head head;
  float bias, gain;  // These belong to the lane's output. A lane without one has a gain of 0.
  const BnnPosterior* posterior;
  bool noise_varies;
};

// kGroups counts the groups of inputs: exactly for a small variant, and otherwise at most.
template <BnnVariant kVariant, int kGroups>
class TensorCorePass {
 public:
  static constexpr bool kIsSmall = kVariant.is_small();
  static constexpr int kEventTiles = kIsSmall ? 2 : 1;  // The second hides the first's latency.
  static constexpr int kPairs = (kGroups + 1) / 2;

  // Each uint4 holds two groups for one half of the events, and then for the other.
  using Inputs = uint4[kEventTiles][kPairs];

  struct Batch {
    Inputs inputs;
    float4 targets[kEventTiles], weights[kEventTiles];
  };

  float sums[kVariant.summed()][4];

  __device__ explicit TensorCorePass(const PassSettings& settings)
      : s_(settings), lane_(lane_index()) {
    if constexpr (kIsSmall) {
      unrolled<2 * kVariant.slots()>(
          [&](int i) { weights_[i] = Slots<kVariant>::part(i / 2, i % 2, lane_); });
    }
  }

  __device__ __forceinline__ void clear() {
    unrolled<4 * kVariant.summed()>([&](int i) { sums[i / 4][i % 4] = 0; });
  }

  // Calls on_consumed() once it is done with the batch.
  template <class OnConsumed>
  __device__ __forceinline__ void add(const Batch& batch, OnConsumed on_consumed) {
    const Inputs& inputs = batch.inputs;
    if constexpr (!kIsSmall) lane_ = ptx::opaque(lane_);
    Layer transposed{};  // It holds the latest layer's values or deltas, with events as rows.
    Inputs transposed_inputs{};
    const auto transpose_inputs = [&] {
      for_each_input([&](int n, int p) {
        const uint4& four = inputs[n][p];
        uint4& to = transposed_inputs[n][p];
        to.x = ptx::transpose_matrix(four.x);
        to.y = ptx::transpose_matrix(four.z);
        if (is_half_pair(p)) return;
        to.z = ptx::transpose_matrix(four.y);
        to.w = ptx::transpose_matrix(four.w);
      });
    };
    forward(inputs, transposed);
    if constexpr (kIsSmall) transpose_inputs();
    float errors[kEventTiles][4];
    predict(transposed, errors);
    output_deltas(batch, errors);
    if constexpr (kIsSmall) on_consumed();
    backward(errors);
    if constexpr (!kIsSmall) transpose_inputs();
    for_each_input([&](int n, int p) {
      const uint4& four = transposed_inputs[n][p];
      add_group(0, 2 * p, n, four.x, four.y);
      if (!is_half_pair(p)) add_group(0, 2 * p + 1, n, four.z, four.w);
    });
    if constexpr (!kIsSmall) on_consumed();
  }

 private:
  // A tile holds units g and g + 8 for one half of the events, and then for the other.
  using Tile = uint32_t[4];
  using Layer = Tile[kVariant.tiles][kEventTiles];
  using Product = float[kEventTiles][2][4];

  enum Part { kHigh, kLow };
  static constexpr uint32_t kOne = 0x3C00;  // in float16

  template <class Visit>
  __device__ __forceinline__ void for_each_tile(Visit visit) const {
    unrolled<kVariant.tiles>([&](int t) {
      if (kVariant.tiles <= 2 || t < s_.tiles) visit(t);
    });
  }

  // The records of such a pair hold one group twice.
  __device__ static constexpr bool is_half_pair(int pair) { return 2 * pair + 1 == kGroups; }

  template <class Visit>
  __device__ __forceinline__ void for_each_pair(Visit visit) const {
    unrolled<kPairs>([&](int p) {
      if (kIsSmall || p == 0 || 2 * p < s_.groups) visit(p);
    });
  }

  // Calls visit(event tile, half of its events).
  template <class Visit>
  __device__ __forceinline__ static void for_each_half(Visit visit) {
    unrolled<2 * kEventTiles>([&](int i) { visit(i / 2, i % 2); });
  }

  __device__ __forceinline__ uint2 part(int slot, Part which) const {
    if constexpr (kIsSmall) return weights_[2 * slot + which];
    return Slots<kVariant>::part(slot, which, lane_);
  }

  // Multiplies two slots, or both parts of one, by the 16 rows from rows(event tile, half).
  template <class Rows>
  __device__ __forceinline__ void multiply(Product& sum, int slot, Part which, Rows rows,
                                           bool both_parts = false) const {
    const uint2 first = part(slot, which);
    const uint2 second = both_parts ? part(slot, kLow) : part(slot + 1, which);
    for_each_half([&](int n, int h) {
      const uint2 b = rows(n, h);
      ptx::mma(sum[n][h], {first.x, first.y, second.x, second.y}, b.x, b.y);
    });
  }

  __device__ __forceinline__ void multiply_layer(Product& sum, int slot, Part which,
                                                 const Layer& transposed) const {
    unrolled<kVariant.tiles>([&](int t) {
      multiply(sum, slot + 2 * t, which, [&](int n, int h) {
        return uint2{transposed[t][n][2 * h], transposed[t][n][2 * h + 1]};
      });
    });
  }

  __device__ __forceinline__ void transpose(Layer& to, const Layer& from) const {
    for_each_tile([&](int t) {
      unrolled<4 * kEventTiles>(
          [&](int i) { to[t][i / 4][i % 4] = ptx::transpose_matrix(from[t][i / 4][i % 4]); });
    });
  }

  __device__ __forceinline__ void activate(const Product& z, int l, int t) {
    with_activation(s_.activation, [&]<class Function>(Function) {
      unrolled<4 * kEventTiles>([&](int i) {
        const float* two = &z[i / 4][i / 2 % 2][i % 2 * 2];
        const ValueAndDerivative<float> a = Function::template at<FastMath>(two[0]);
        const ValueAndDerivative<float> b = Function::template at<FastMath>(two[1]);
        values_[l][t][i / 4][i % 4] = ptx::pack(a.value, b.value);
        derivatives_[l][t][i / 4][i % 4] = ptx::pack(a.derivative, b.derivative);
      });
    });
  }

  __device__ __forceinline__ void forward(const Inputs& inputs, Layer& transposed) {
    const uint32_t one = lane_ % 4 == 0 ? kOne : 0;
    unrolled<kVariant.hidden>([&](int l) {
      if (l > 0 && l >= s_.hidden) return;
      for_each_tile([&](int t) {
        Product z = {};
        unrolled<2>([&](int index) {
          const Part which = index == 0 ? kLow : kHigh;
          if (l > 0) {
            multiply_layer(z, kVariant.forward(l, t), which, transposed);
            const uint2 biases = part(kVariant.forward(l, t, 2 * kVariant.tiles), which);
            return for_each_half([&](int n, int h) { ptx::mma_k8(z[n][h], biases, one); });
          }
          for_each_pair([&](int p) {
            if (is_half_pair(p) && which == kLow) return;
            multiply(
                z, kVariant.forward(0, t, 2 * p), which,
                [&](int n, int h) {
                  const uint4& four = inputs[n][p];
                  return h == 0 ? uint2{four.x, four.y} : uint2{four.z, four.w};
                },
                is_half_pair(p));
          });
        });
        activate(z, l, t);
      });
      transpose(transposed, values_[l]);
    });
  }

  // Computes output g of this lane's events. Rows g + 8 of the product come from the low parts.
  __device__ __forceinline__ void predict(const Layer& transposed,
                                          float (&outputs)[kEventTiles][4]) const {
    Product sum = {};
    for_each_tile([&](int t) {
      const uint2 first = part(kVariant.output_transposed(t), kHigh);
      const uint2 second = part(kVariant.output_transposed(t), kLow);
      for_each_half([&](int n, int h) {
        ptx::mma(sum[n][h], {first.x, first.y, second.x, second.y}, transposed[t][n][2 * h],
                 transposed[t][n][2 * h + 1]);
      });
    });
    for_each_half([&](int n, int h) {
      unrolled<2>(
          [&](int e) { outputs[n][2 * h + e] = sum[n][h][e] + (sum[n][h][2 + e] + s_.bias); });
    });
  }

  __device__ __forceinline__ float softmax(float logit) const {
    logit = s_.gain > 0 ? logit : -INFINITY;
    float max_logit = logit;
    unrolled<3>([&](int i) {
      max_logit = fmaxf(max_logit, __shfl_xor_sync(kFullMask, max_logit, 4 << i));
    });
    const float odds = FastMath::exp(logit - max_logit);
    float total = odds;
    unrolled<3>([&](int i) { total += __shfl_xor_sync(kFullMask, total, 4 << i); });
    return FastMath::divide(odds, total);
  }

  __device__ static float at(const float4& four, int e) {
    return e < 2 ? (e == 0 ? four.x : four.y) : (e == 2 ? four.z : four.w);
  }

  // A target's means and its scales are in two rows of lanes. Each two rows of the warp take one of
  // a lane's four events, so that the noise's formula runs once and not four times. A delta is cut
  // off where float16 would soon overflow, which happens only far from the posterior.
  __device__ __forceinline__ void deltas_under_varying_noise(const float4& labels,
                                                             float (&outputs)[4]) const {
    constexpr float kLargest = 2048;
    const int targets = s_.posterior->shape.output_layer().outputs / 2;
    const int row = lane_ / 4;
    const bool takes_scale = row % 2 == 1;
#pragma unroll 1
    for (int t = 0; t < targets; ++t) {
      float own = 0;
      float target = 0;
      unrolled<4>([&](int e) {
        const int source = 4 * (takes_scale ? targets + t : t) + lane_ % 4;
        const float output = __shfl_sync(kFullMask, outputs[e], source);
        const float label = __shfl_sync(kFullMask, at(labels, e), source);
        own = e == row / 2 ? output : own;
        target = e == row / 2 ? label : target;
      });
      const float other = __shfl_xor_sync(kFullMask, own, 4);
      const auto terms = s_.posterior->varying.template differentiate<FastMath, float>(
          takes_scale ? other : own, takes_scale ? own : other, target);
      own = fminf(fmaxf(takes_scale ? terms.by_scale : terms.by_mean, -kLargest), kLargest);
      unrolled<4>([&](int e) {
        const float delta = __shfl_sync(kFullMask, own, 8 * e + (row == t ? 0 : 4) + lane_ % 4);
        outputs[e] = row == t || row == targets + t ? delta : outputs[e];
      });
    }
  }

  // Overwrites the outputs with their deltas.
  __device__ __forceinline__ void output_deltas(const Batch& labels,
                                                float (&outputs)[kEventTiles][4]) {
    const auto change_each = [&](auto change) {
      unrolled<4 * kEventTiles>([&](int i) {
        float& output = outputs[i / 4][i % 4];
        output = change(output, at(labels.targets[i / 4], i % 4), at(labels.weights[i / 4], i % 4));
      });
    };
    if (s_.noise_varies) {
      unrolled<kEventTiles>(
          [&](int n) { deltas_under_varying_noise(labels.targets[n], outputs[n]); });
    } else if (s_.head == Head::kRegression) {
      change_each([](float output, float target, float /*weight*/) { return output - target; });
    } else if (s_.head == Head::kBinary) {
      change_each([](float logit, float target, float /*weight*/) {
        return FastMath::sigmoid(logit) - target;
      });
    } else {
      change_each([&](float logit, float label, float /*weight*/) {
        return softmax(logit) - (label == static_cast<float>(lane_ / 4) ? 1 : 0);
      });
    }
    float* loss_sums = sums[kVariant.loss_slot()];
    change_each([&](float error, float /*target*/, float weight) {
      const float weighted = weight * error;
      loss_sums[0] += weighted;
      loss_sums[1] += weighted * error;
      return weighted * s_.gain;
    });
  }

  __device__ __forceinline__ void apply_derivatives(int l, int t, const Product& sum) {
    unrolled<4 * kEventTiles>([&](int i) {
      const float* two = &sum[i / 4][i / 2 % 2][i % 2 * 2];
      uint32_t& delta = derivatives_[l][t][i / 4][i % 4];
      delta = ptx::multiply_pairs(delta, ptx::pack(two[0], two[1]));
    });
  }

  __device__ __forceinline__ void backward_output(int l, const float (&errors)[kEventTiles][4]) {
    uint32_t halves[kEventTiles][2];
    uint32_t transposed[kEventTiles][2];
    for_each_half([&](int n, int h) {
      halves[n][h] = ptx::pack(errors[n][2 * h], errors[n][2 * h + 1]);
      transposed[n][h] = ptx::transpose_matrix(halves[n][h]);
    });
    for_each_tile([&](int t) {
      Product sum = {};
      const uint2 weights = part(kVariant.output(t), kHigh);
      for_each_half([&](int n, int h) { ptx::mma_k8(sum[n][h], weights, transposed[n][h]); });
      unrolled<kEventTiles>([&](int n) {
        ptx::mma(sums[kVariant.output(t)], values_[l][t][n], halves[n][0], halves[n][1]);
      });
      apply_derivatives(l, t, sum);
    });
  }

  // Each layer's derivatives become its deltas, for which the weights' high parts are enough.
  __device__ __forceinline__ void backward(const float (&errors)[kEventTiles][4]) {
    Layer transposed{};
    unrolled<kVariant.hidden>([&](int index) {
      const int l = kVariant.hidden - 1 - index;
      if (l > 0 && l >= s_.hidden) return;
      if (index == 0 || l == s_.hidden - 1) {
        backward_output(l, errors);
      } else {
        for_each_tile([&](int t) {
          Product sum = {};
          multiply_layer(sum, kVariant.backward(l + 1, t), kHigh, transposed);
          apply_derivatives(l, t, sum);
        });
      }
      if (l == 0) return;
      add_layer(l);
      transpose(transposed, derivatives_[l]);
    });
  }

  // Adds a layer's deltas times a group of its inputs, which has events as rows.
  __device__ __forceinline__ void add_group(int l, int group, int n, uint32_t first,
                                            uint32_t second) {
    for_each_tile([&](int t) {
      ptx::mma(sums[kVariant.forward(l, t, group)], derivatives_[l][t][n], first, second);
    });
  }

  __device__ __forceinline__ void add_layer(int l) {
    constexpr uint32_t kOnes = kOne << 16 | kOne;
    unrolled<kEventTiles>([&](int n) {
      unrolled<2 * kVariant.tiles>([&](int k) {
        const Tile& below = values_[l - 1][k / 2][n];
        add_group(l, k, n, below[k % 2], below[2 + k % 2]);
      });
      add_group(l, 2 * kVariant.tiles, n, kOnes, kOnes);
    });
  }

  // Calls visit(event tile, pair).
  template <class Visit>
  __device__ __forceinline__ void for_each_input(Visit visit) const {
    unrolled<kEventTiles>([&](int n) { for_each_pair([&](int p) { visit(n, p); }); });
  }

  PassSettings s_;
  int lane_;
  uint2 weights_[kIsSmall ? 2 * kVariant.slots() : 1];
  Layer values_[kVariant.hidden] = {};
  Layer derivatives_[kVariant.hidden] = {};
};

}  // namespace lockstep::kernels::cuda
