// This file computes a Bayesian network's gradient on tensor cores. Energies come from Fp32Sums.
//
// Mapping: the block takes a pair of chunks at a time, and each warp two event tiles of them.
// Layout:  records are [event tile][pair of groups of inputs][lane], as TensorCorePass takes them.
#pragma once

#include "kernels/cuda/bnn/fp32_sums.cuh"
#include "kernels/cuda/bnn/tensor_core_pass.cuh"

namespace lockstep::kernels::cuda {

template <class Pass>
class EventLoader {
 public:
  __device__ EventLoader(const BnnLaunch& launch, int pairs, int first)
      : pairs_(pairs), label_stride_(2 * launch.events.rows() * kBnnChunk) {
    const BnnEvents& events = launch.events;
    const int event = first + warp_index() * kWarpSize;
    const int target = lane_index() / 4 % events.targets;
    records_ = row_of(reinterpret_cast<const uint4*>(launch.records), event / kTileEvents,
                      pairs * kWarpSize) +
               lane_index();
    targets_ = events.at(event + lane_index() % 4 * 4, events.target_row() + target);
    weights_ = targets_ + (events.targets - target) * kBnnChunk;
  }

  // Loads the lane's events, starting from the warp's first event tile (0) or its second (1).
  __device__ __forceinline__ void fetch(typename Pass::Batch& batch, int event_tile) const {
    unrolled<Pass::kEventTiles>([&](int n) {
      unrolled<Pass::kPairs>([&](int p) {
        if (p < pairs_)
          batch.inputs[n][p] = __ldg(records_ + ((event_tile + n) * pairs_ + p) * kWarpSize);
      });
      batch.targets[n] =
          __ldg(reinterpret_cast<const float4*>(targets_ + (event_tile + n) * kTileEvents));
      batch.weights[n] =
          __ldg(reinterpret_cast<const float4*>(weights_ + (event_tile + n) * kTileEvents));
    });
  }

  __device__ void advance() {
    records_ += pairs_ * (2 * kBnnThreads);
    targets_ += label_stride_;
    weights_ += label_stride_;
  }

 private:
  int pairs_, label_stride_;
  const uint4* records_;
  const float *targets_, *weights_;
};

template <BnnVariant kVariant>
class TensorCoreSums {
 public:
  // A barrier must follow.
  __device__ TensorCoreSums(const BnnLaunch& launch, const BnnPosterior& posterior,
                            ExchangeState& exchange, const Fp32Sums& fp32)
      : launch_(launch), posterior_(posterior), exchange_(exchange), fp32_(fp32) {
    Slots<kVariant>::index(posterior);
    if (posterior.noises == 0) fixed_ = scaling_at(nullptr);
  }

  __device__ double nll(BlockTeam& team, const float* x) const { return fp32_.nll(team, x); }

  __device__ __forceinline__ float nll_gradient(BlockTeam& /*team*/, const float* x,
                                                float* totals) const {
    const BnnShape& shape = posterior_.shape;
    const CrossBlockSum reducer(launch_, exchange_);
    Slots<kVariant>::load(x);
    const Scaling scaling = posterior_.noises == 0 ? fixed_ : scaling_at(x);
    const PassSettings settings{
        .groups = BnnRecordsLaunch::groups_of(launch_.events),
        .tiles = divide_up(shape.layers[0].outputs, int{BnnVariant::kTile}),
        .hidden = shape.hidden,
        .activation = shape.activation,
        .head = launch_.events.head,
        .bias = has_output() ? x[shape.output_layer().biases() + lane_index() / 4] : 0,
        .gain = scaling.gain,
        .posterior = &posterior_,
        .noise_varies = posterior_.varying.is_used};
    add_parts<kVariant.is_small() ? 1 : kVariant.groups>(settings, reducer, totals);
    for (int slot = warp_index(); reducer.is_single_block() && slot < kVariant.summed();
         slot += kBnnWarps) {
      Slots<kVariant>::for_each_cell(slot, Slots<kVariant>::running_totals(slot),
                                     [&](int i, float total) { totals[i] = total; });
    }
    reducer.finish(totals, posterior_.likelihood_dimension());
    return scaling.unit;
  }

 private:
  // Deltas are scaled to suit float16, and count in `unit`s. `gain` scales this lane's output.
  struct Scaling {
    float unit, gain;
  };

  __device__ bool has_output() const {
    return lane_index() / 4 < posterior_.shape.output_layer().outputs;
  }

  __device__ Scaling scaling_at(const float* x) const {
    // Under a varying noise, the deltas are already divided by its variance.
    const float max_gain = posterior_.varying.is_used ? 2 : 256;
    const float own =
        has_output() ? posterior_.precision<float>(launch_.events, x, lane_index() / 4) : 0;
    float largest = own;
    unrolled<3>(
        [&](int i) { largest = fmaxf(largest, __shfl_xor_sync(kFullMask, largest, 4 << i)); });
    return {largest / max_gain, FastMath::divide(max_gain * own, largest)};
  }

  template <int kGroups>
  __device__ __forceinline__ void add_parts(const PassSettings& settings,
                                            const CrossBlockSum& reducer, float* totals) const {
    if constexpr (kGroups < kVariant.groups) {
      if (settings.groups > kGroups) return add_parts<kGroups + 1>(settings, reducer, totals);
    }
    using Pass = TensorCorePass<kVariant, kGroups>;
    const int pairs = Pass::kIsSmall ? Pass::kPairs : divide_up(settings.groups, 2);
    __syncthreads();
    Pass pass(settings);
    int parity = 0;
    reducer.for_each_part([&](int part, int first, int end) {
      EventLoader<Pass> loader(launch_, pairs, first);
      typename Pass::Batch batch{};
      loader.fetch(batch, 0);
      pass.clear();
      for (int left = (end - first) / (Pass::kEventTiles * kBnnChunk); left-- > 0;) {
        pass.add(batch, [&] {
          const int event_tile = Pass::kEventTiles == 1 ? left % 2 : 0;
          if (event_tile == 0) loader.advance();
          if (left > 0) loader.fetch(batch, event_tile);
        });
      }
      float* loss_sums = pass.sums[kVariant.loss_slot()];
      unrolled<4>([&](int i) {
        loss_sums[i % 2] += __shfl_xor_sync(kFullMask, loss_sums[i % 2], 1 + i / 2);
      });
      loss_sums[0] *= settings.gain;
      Slots<kVariant>::add_up(pass.sums, parity, [&](int slot, float4 sums) {
        if (reducer.is_single_block()) {
          float4& running = Slots<kVariant>::running_totals(slot);
          running = part == 0 ? sums : Slots<kVariant>::plus(running, sums);
        } else {
          Slots<kVariant>::for_each_cell(
              slot, sums, [&](int i, float sum) { reducer.add_partial(part, i, sum, totals); });
        }
      });
    });
  }

  const BnnLaunch& launch_;
  const BnnPosterior& posterior_;
  ExchangeState& exchange_;
  const Fp32Sums& fp32_;
  Scaling fixed_{};  // This is unused if the noise is inferred.
};

}  // namespace lockstep::kernels::cuda
