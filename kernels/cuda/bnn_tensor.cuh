// A Bayesian network's gradient on tensor cores. Energies still come from FloatSums.
//
// Mapping: a warp takes 16 events at a time through the network and back, in registers, where it
//          also keeps the whole gradient. Units are the rows of every product, and events the
//          columns. Lane 4 g + q has events 4 q to 4 q + 3 of units g and g + 8 of each tile.
// Layout:  records are [16 events][group of inputs][lane][half of the events] pairs of float16, as
//          the right operand of a product takes them.
#pragma once

#include "kernels/cuda/bnn_float.cuh"
#include "kernels/cuda/bnn_slots.cuh"

namespace lockstep::kernels {

constexpr int kEventsAtATime = 16;

// What a warp does with 16 events.
template <TensorClass kClass>
class TensorPass {
 public:
  struct Batch {
    uint2 inputs[kClass.groups];
    float4 targets, weights;
  };

  struct Settings {
    int groups, tiles, hidden;
    Activation activation;
    Head head;
    float bias, gain;  // of this lane's output. Without one, its gain is 0.
  };

  float sums[kClass.summed()][4] = {};

  __device__ explicit TensorPass(const Settings& settings) : s_(settings), lane_(lane_index()) {}

  __device__ __forceinline__ void add(const Batch& batch) {
    // Only the smallest networks' weights fit in registers beside their gradient.
    if constexpr (kClass.tiles > 1) lane_ = ptx::afresh(lane_);
    Tiles turned{};  // the latest layer's values or deltas, with events as rows
    forward(batch, turned);
    float errors[4];
    predict(turned, errors);
    weigh(batch, errors);
    backward(batch, errors);
  }

 private:
  // Units g and g + 8 for one half of the events, and then for the other.
  using Tile = uint32_t[4];
  using Tiles = Tile[kClass.tiles];
  using Product = float[2][4];

  static constexpr uint32_t kOne = 0x3C00;  // in float16

  template <class Visit>
  __device__ __forceinline__ void for_each_tile(Visit visit) const {
#pragma unroll
    for (int t = 0; t < kClass.tiles; ++t) {
      if (kClass.tiles <= 2 || t < s_.tiles) visit(t);
    }
  }

  template <class Visit>
  __device__ __forceinline__ void for_each_input_group(Visit visit) const {
#pragma unroll
    for (int k = 0; k < kClass.groups; ++k) {
      if (k == 0 || k < s_.groups) visit(k);
    }
  }

  // The high and the low parts of a slot meet the same eight rows.
  __device__ __forceinline__ void multiply(Product& sum, int slot, uint32_t first_half,
                                           uint32_t second_half) const {
    const uint4 w = Slots<kClass>::operand(slot, lane_);
    ptx::mma(sum[0], {w.x, w.y, w.z, w.w}, first_half, first_half);
    ptx::mma(sum[1], {w.x, w.y, w.z, w.w}, second_half, second_half);
  }

  __device__ __forceinline__ void multiply_layer(Product& sum, int slot,
                                                 const Tiles& turned) const {
#pragma unroll
    for (int k = 0; k < 2 * kClass.tiles; ++k) {
      multiply(sum, slot + k, turned[k / 2][k % 2], turned[k / 2][2 + k % 2]);
    }
  }

  __device__ __forceinline__ void turn(Tiles& to, const Tiles& from) const {
    for_each_tile([&](int t) {
#pragma unroll
      for (int i = 0; i < 4; ++i) to[t][i] = ptx::transpose_matrix(from[t][i]);
    });
  }

  __device__ __forceinline__ void activate(const Product& z, Tile& values, Tile& slopes) const {
    const auto apply = [&]<class Function>(Function) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const Response<float> a = Function::template at<FastMath>(z[i / 2][i % 2 * 2]);
        const Response<float> b = Function::template at<FastMath>(z[i / 2][i % 2 * 2 + 1]);
        values[i] = ptx::pack(a.value, b.value);
        slopes[i] = ptx::pack(a.slope, b.slope);
      }
    };
    with_activation(s_.activation, apply);
  }

  __device__ __forceinline__ void forward(const Batch& batch, Tiles& turned) {
    const uint32_t one = lane_ % 4 == 0 ? kOne : 0;
#pragma unroll
    for (int l = 0; l < kClass.hidden; ++l) {
      if (l > 0 && l >= s_.hidden) continue;
      for_each_tile([&](int t) {
        Product z = {};
        if (l == 0) {
          for_each_input_group([&](int k) {
            multiply(z, kClass.forward(0, t, k), batch.inputs[k].x, batch.inputs[k].y);
          });
        } else {
          multiply_layer(z, kClass.forward(l, t), turned);
          multiply(z, kClass.forward(l, t, 2 * kClass.tiles), one, one);
        }
        activate(z, values_[l][t], slopes_[l][t]);
      });
      turn(turned, values_[l]);
    }
  }

  // Output g of this lane's events. Rows g + 8 of the product come from the low parts.
  __device__ __forceinline__ void predict(const Tiles& turned, float (&outputs)[4]) const {
    Product sum = {};
    for_each_tile([&](int t) {
      const uint4 w = Slots<kClass>::operand(kClass.output_transposed(t), lane_);
      ptx::mma(sum[0], {w.x, w.z, w.y, w.w}, turned[t][0], turned[t][1]);
      ptx::mma(sum[1], {w.x, w.z, w.y, w.w}, turned[t][2], turned[t][3]);
    });
#pragma unroll
    for (int e = 0; e < 4; ++e) outputs[e] = sum[e / 2][e % 2] + (sum[e / 2][2 + e % 2] + s_.bias);
  }

  __device__ __forceinline__ float softmax(float logit) const {
    logit = s_.gain > 0 ? logit : -INFINITY;
    float top = logit;
#pragma unroll
    for (int d = 4; d < kWarpSize; d *= 2) top = fmaxf(top, __shfl_xor_sync(kWholeWarp, top, d));
    const float odds = FastMath::exp(logit - top);
    float total = odds;
#pragma unroll
    for (int d = 4; d < kWarpSize; d *= 2) total += __shfl_xor_sync(kWholeWarp, total, d);
    return FastMath::divide(odds, total);
  }

  // Turns outputs into their deltas.
  __device__ __forceinline__ void weigh(const Batch& batch, float (&outputs)[4]) {
    float targets[] = {batch.targets.x, batch.targets.y, batch.targets.z, batch.targets.w};
    const float weights[] = {batch.weights.x, batch.weights.y, batch.weights.z, batch.weights.w};
    if (s_.head == Head::kBinary) {
#pragma unroll
      for (float& output : outputs) output = FastMath::sigmoid(output);
    } else if (s_.head == Head::kSoftmax) {
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        outputs[e] = softmax(outputs[e]);
        targets[e] = targets[e] == static_cast<float>(lane_ / 4) ? 1 : 0;
      }
    }
    float* tally = sums[kClass.tally()];
#pragma unroll
    for (int e = 0; e < 4; ++e) {
      const float error = outputs[e] - targets[e];
      const float weighted = weights[e] * error;
      tally[1] += weighted * error;
      outputs[e] = weighted * s_.gain;
      tally[0] += outputs[e];
    }
  }

  __device__ __forceinline__ static void scale(Tile& deltas, const Product& sum) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      deltas[i] = ptx::multiply_pairs(deltas[i],
                                      ptx::pack(sum[i / 2][i % 2 * 2], sum[i / 2][i % 2 * 2 + 1]));
    }
  }

  // Each layer's slopes become its deltas.
  __device__ __forceinline__ void backward(const Batch& batch, const float (&errors)[4]) {
    const uint32_t halves[] = {ptx::pack(errors[0], errors[1]), ptx::pack(errors[2], errors[3])};
    Tiles turned{};
#pragma unroll
    for (int l = kClass.hidden - 1; l >= 0; --l) {
      if (l > 0 && l >= s_.hidden) continue;
      if (l == kClass.hidden - 1 || l == s_.hidden - 1) {
        const uint32_t first = ptx::transpose_matrix(halves[0]);
        const uint32_t second = ptx::transpose_matrix(halves[1]);
        for_each_tile([&](int t) {
          Product sum = {};
          multiply(sum, kClass.output(t), first, second);
          ptx::mma(sums[kClass.output(t)], values_[l][t], halves[0], halves[1]);
          scale(slopes_[l][t], sum);
        });
      } else {
        for_each_tile([&](int t) {
          Product sum = {};
          multiply_layer(sum, kClass.backward(l + 1, t), turned);
          scale(slopes_[l][t], sum);
        });
      }
      if (l == 0) continue;
      add_layer(l);
      turn(turned, slopes_[l]);
    }
    for_each_input_group([&](int k) {
      const uint32_t first = ptx::transpose_matrix(batch.inputs[k].x);
      const uint32_t second = ptx::transpose_matrix(batch.inputs[k].y);
      for_each_tile(
          [&](int t) { ptx::mma(sums[kClass.forward(0, t, k)], slopes_[0][t], first, second); });
    });
  }

  __device__ __forceinline__ void add_layer(int l) {
    constexpr uint32_t kOnes = kOne << 16 | kOne;
    for_each_tile([&](int t) {
#pragma unroll
      for (int k = 0; k < 2 * kClass.tiles; ++k) {
        const Tile& below = values_[l - 1][k / 2];
        ptx::mma(sums[kClass.forward(l, t, k)], slopes_[l][t], below[k % 2], below[2 + k % 2]);
      }
      ptx::mma(sums[kClass.forward(l, t, 2 * kClass.tiles)], slopes_[l][t], kOnes, kOnes);
    });
  }

  Settings s_;
  int lane_;
  Tiles values_[kClass.hidden] = {};
  Tiles slopes_[kClass.hidden] = {};
};

template <TensorClass kClass>
class TensorSums {
 public:
  // A barrier must follow.
  __device__ TensorSums(const BnnLaunch& launch, const BnnPosterior& posterior, ChainSpread& spread,
                        const FloatSums& exact)
      : launch_(launch), posterior_(posterior), spread_(spread), exact_(exact) {
    Slots<kClass>::index(posterior);
  }

  __device__ double misfit(BlockTeam& team, const float* x) const { return exact_.misfit(team, x); }

  __device__ __forceinline__ void slopes(BlockTeam& /*team*/, const float* x, float* totals) const {
    Slots<kClass>::load(x);
    float unit = 0;
    const typename Pass::Settings settings = settings_at(x, unit);
    __syncthreads();
    spread_.for_each_part([&](int part, int first, int end) {
      Pass pass(settings);
      add_events(pass, first + warp_index() * kEventsAtATime, end, settings.groups);
      float* tally = pass.sums[kClass.tally()];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        tally[i] += __shfl_xor_sync(kWholeWarp, tally[i], 1);
        tally[i] += __shfl_xor_sync(kWholeWarp, tally[i], 2);
      }
      tally[1] /= unit;
      Slots<kClass>::add_up(
          pass.sums, [&](int i, float total) { spread_.deliver(part, i, unit * total, totals); });
    });
    spread_.collect(totals, posterior_.summed());
  }

 private:
  using Pass = TensorPass<kClass>;

  // Deltas are scaled to suit float16, and count in `unit`s.
  __device__ __forceinline__ typename Pass::Settings settings_at(const float* x,
                                                                 float& unit) const {
    constexpr float kLargestGain = 256;
    const BnnShape& shape = posterior_.shape;
    const int output = lane_index() / 4;
    const bool exists = output < shape.top().outputs;
    const float precision = exists ? posterior_.precision<float>(launch_.events, x, output) : 0;
    float largest = precision;
#pragma unroll
    for (int d = 4; d < kWarpSize; d *= 2) {
      largest = fmaxf(largest, __shfl_xor_sync(kWholeWarp, largest, d));
    }
    unit = largest / kLargestGain;
    return {.groups = BnnRecordsLaunch::groups_of(launch_.events),
            .tiles = divide_up(shape.layers[0].outputs, int{TensorClass::kTile}),
            .hidden = shape.hidden,
            .activation = shape.activation,
            .head = launch_.events.head,
            .bias = exists ? x[shape.top().biases() + output] : 0,
            .gain = precision / unit};
  }

  // The block takes a chunk at a time. The smallest class fetches the next one meanwhile.
  __device__ __forceinline__ void add_events(Pass& pass, int first, int end, int groups) const {
    static_assert(kBnnWarps * kEventsAtATime == kBnnChunk);
    const BnnEvents& events = launch_.events;
    const int lane = lane_index();
    const auto* records = row_of(reinterpret_cast<const uint2*>(launch_.records),
                                 first / kEventsAtATime, groups * kWarpSize) +
                          lane;
    const int target = events.target_row() + lesser(lane / 4, events.targets - 1);
    const float* targets = events.at(first + lane % 4 * 4, target);
    const int to_weights = (events.weight_row() - target) * kBnnChunk;
    const auto fetch = [&](typename Pass::Batch& batch) {
#pragma unroll
      for (int k = 0; k < kClass.groups; ++k) {
        if (k < groups) batch.inputs[k] = __ldg(records + k * kWarpSize);
      }
      batch.targets = __ldg(reinterpret_cast<const float4*>(targets));
      batch.weights = __ldg(reinterpret_cast<const float4*>(targets + to_weights));
      records += kBnnWarps * groups * kWarpSize;
      targets += events.rows() * kBnnChunk;
    };
    typename Pass::Batch batch{};
    if constexpr (kClass.tiles > 1) {  // no registers are left for that
      for (int event = first; event < end; event += kBnnChunk) {
        fetch(batch);
        pass.add(batch);
      }
    } else {
      typename Pass::Batch other{};
      fetch(batch);
      for (int event = first; event < end; event += kBnnChunkPair) {
        fetch(other);
        pass.add(batch);
        if (event + kBnnChunkPair < end) fetch(batch);
        pass.add(other);
      }
    }
  }

  const BnnLaunch& launch_;
  const BnnPosterior& posterior_;
  ChainSpread& spread_;
  const FloatSums& exact_;
};

}  // namespace lockstep::kernels
