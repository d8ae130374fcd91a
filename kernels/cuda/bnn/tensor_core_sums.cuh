// A Bayesian network's gradient on tensor cores. Energies still come from FloatSums.
//
// Mapping: the block takes a pair of chunks at a time, and each warp two flows of its events.
// Layout:  records are [16 events][pair of groups of inputs][lane], as TensorPass takes them.
#pragma once

#include "kernels/cuda/bnn/fp32_sums.cuh"
#include "kernels/cuda/bnn/tensor_core_pass.cuh"

namespace lockstep::kernels {

// A lane's place among the events.
template <class Pass>
class EventFeed {
 public:
  __device__ EventFeed(const BnnLaunch& launch, int pairs, int first)
      : pairs_(pairs), label_stride_(2 * launch.events.rows() * kBnnChunk) {
    const BnnEvents& events = launch.events;
    const int event = first + warp_index() * kWarpSize;
    const int target = lesser(lane_index() / 4, events.targets - 1);
    records_ = row_of(reinterpret_cast<const uint4*>(launch.records), event / kEventsAtATime,
                      pairs * kWarpSize) +
               lane_index();
    targets_ = events.at(event + lane_index() % 4 * 4, events.target_row() + target);
    weights_ = targets_ + (events.targets - target) * kBnnChunk;
  }

  // Its own, from the warp's first flow (0) or its second (1).
  __device__ __forceinline__ void fetch(typename Pass::Batch& batch, int flow) const {
    unrolled<Pass::kFlows>([&](int f) {
      unrolled<Pass::kPairs>([&](int p) {
        if (p < pairs_)
          batch.inputs[f][p] = __ldg(records_ + ((flow + f) * pairs_ + p) * kWarpSize);
      });
      batch.targets[f] =
          __ldg(reinterpret_cast<const float4*>(targets_ + (flow + f) * kEventsAtATime));
      batch.weights[f] =
          __ldg(reinterpret_cast<const float4*>(weights_ + (flow + f) * kEventsAtATime));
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

template <TensorClass kClass>
class TensorSums {
 public:
  // A barrier must follow.
  __device__ TensorSums(const BnnLaunch& launch, const BnnPosterior& posterior, ChainPost& post,
                        const FloatSums& exact)
      : launch_(launch), posterior_(posterior), post_(post), exact_(exact) {
    Slots<kClass>::index(posterior);
    if (posterior.noises == 0) fixed_ = scaling_at(nullptr);
  }

  __device__ double misfit(BlockTeam& team, const float* x) const { return exact_.misfit(team, x); }

  __device__ __forceinline__ float slopes(BlockTeam& /*team*/, const float* x,
                                          float* totals) const {
    const BnnShape& shape = posterior_.shape;
    const ChainSpread spread(launch_, post_);
    Slots<kClass>::load(x);
    const Scaling scaling = posterior_.noises == 0 ? fixed_ : scaling_at(x);
    const TensorSettings settings{
        .groups = BnnRecordsLaunch::groups_of(launch_.events),
        .tiles = divide_up(shape.layers[0].outputs, int{TensorClass::kTile}),
        .hidden = shape.hidden,
        .activation = shape.activation,
        .head = launch_.events.head,
        .bias = has_output() ? x[shape.top().biases() + lane_index() / 4] : 0,
        .gain = scaling.gain};
    add_parts<kClass.tiles == 1 ? 1 : kClass.groups>(settings, spread, totals);
    for (int slot = warp_index(); spread.is_alone() && slot < kClass.summed(); slot += kBnnWarps) {
      Slots<kClass>::for_each_cell(slot, Slots<kClass>::running_totals(slot),
                                   [&](int i, float total) { totals[i] = total; });
    }
    spread.collect(totals, posterior_.summed());
    return scaling.unit;
  }

 private:
  // Deltas are scaled to suit float16, and count in `unit`s. The gain is this lane's output's.
  struct Scaling {
    float unit, gain;
  };

  __device__ bool has_output() const { return lane_index() / 4 < posterior_.shape.top().outputs; }

  __device__ Scaling scaling_at(const float* x) const {
    constexpr float kLargestGain = 256;
    const float own =
        has_output() ? posterior_.precision<float>(launch_.events, x, lane_index() / 4) : 0;
    float largest = own;
    unrolled<3>(
        [&](int i) { largest = fmaxf(largest, __shfl_xor_sync(kWholeWarp, largest, 4 << i)); });
    return {largest / kLargestGain, FastMath::divide(kLargestGain * own, largest)};
  }

  template <int kGroups>
  __device__ __forceinline__ void add_parts(const TensorSettings& settings,
                                            const ChainSpread& spread, float* totals) const {
    if constexpr (kGroups < kClass.groups) {
      if (settings.groups > kGroups) return add_parts<kGroups + 1>(settings, spread, totals);
    }
    using Pass = TensorPass<kClass, kGroups>;
    const int pairs = Pass::kIsSmall ? Pass::kPairs : divide_up(settings.groups, 2);
    __syncthreads();
    Pass pass(settings);
    int turn = 0;
    spread.for_each_part([&](int part, int first, int end) {
      EventFeed<Pass> feed(launch_, pairs, first);
      typename Pass::Batch batch{};
      feed.fetch(batch, 0);
      pass.clear();
      for (int left = (end - first) / (Pass::kFlows * kBnnChunk); left-- > 0;) {
        pass.add(batch, [&] {
          const int flow = Pass::kFlows == 1 ? left % 2 : 0;
          if (flow == 0) feed.advance();
          if (left > 0) feed.fetch(batch, flow);
        });
      }
      float* tally = pass.sums[kClass.tally()];
      unrolled<4>(
          [&](int i) { tally[i % 2] += __shfl_xor_sync(kWholeWarp, tally[i % 2], 1 + i / 2); });
      tally[0] *= settings.gain;
      Slots<kClass>::add_up(pass.sums, turn, [&](int slot, float4 sums) {
        if (spread.is_alone()) {
          float4& running = Slots<kClass>::running_totals(slot);
          running = part == 0 ? sums : Slots<kClass>::plus(running, sums);
        } else {
          Slots<kClass>::for_each_cell(
              slot, sums, [&](int i, float sum) { spread.deliver(part, i, sum, totals); });
        }
      });
    });
  }

  const BnnLaunch& launch_;
  const BnnPosterior& posterior_;
  ChainPost& post_;
  const FloatSums& exact_;
  Scaling fixed_{};  // unless the noise is inferred
};

}  // namespace lockstep::kernels
