// LaneEvents gathers an epoch's events and dropout masks for networks that have a SIMD lane each.
#pragma once

#include "kernels/common/mlp/dropout.hpp"
#include "kernels/cpu/mlp/event_prefetcher.hpp"
#include "kernels/cpu/mlp/simd_groups.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

// These jobs take a vector's first lanes.
struct LaneJobs {
  const MlpJob* job[kWidth];
  int count;

  // The other lanes repeat the first job's value.
  template <class Vector = Floats, class Get>
  Vector collect(Get get) const {
    Vector values{};
    for (int lane = 0; lane < kWidth; ++lane) values[lane] = get(*job[lane < count ? lane : 0]);
    return values;
  }
};

class LaneEvents {
 public:
  // A row holds one event in each lane.
  struct Row {
    Floats* inputs;  // They have been through the neuron input rule.
    Floats* targets;
    Floats* weight;
    Floats* kept;  // This holds dropout's factor on each hidden unit, or is null.
  };

  // `shape` encloses those of the jobs.
  LaneEvents(const EventView& events, const LaneJobs& jobs, const MlpShape& shape)
      : events_(events), shape_(shape), width_(events.input_count + events.target_count + 1) {
    for (int lane = 0; lane < jobs.count; ++lane) {
      const TrainConfig& config = jobs.job[lane]->config;
      const Dropout dropout = Dropout::of_epoch(config, jobs.job[lane]->progress->epoch);
      RandomSource& source = source_of(dropout);
      source.lanes[lane] = -1;
      source.drops = source.drops || dropout.threshold > 0;
      drops_ = drops_ || source.drops;
      thresholds_[lane] = static_cast<int32_t>(dropout.threshold);
      scales_[lane] = dropout.threshold > 0 ? dropout.scale : 1;
    }
    for (int l = 0; drops_ && l < shape.last(); ++l) width_ += shape.layers[l].outputs;
    capacity_ = lesser(kMaxRows, kCapacity / width_);
    for (int i = 0; i < capacity_ * width_; ++i) rows_[i] = broadcast(1);
  }

  // Positions must be asked for in order.
  LOCKSTEP_PORTABLE Row at(int position) {
    if (position == end_) gather();
    return row(position - begin_);
  }

 private:
  static constexpr int kMaxRows = 32;
  static constexpr int kCapacity = 4 * kMaxLaneParameters;  // in vectors

  // Lanes with the same key and epoch have the same random numbers.
  struct RandomSource {
    Integers lanes;
    Shuffle shuffle;
    Dropout noise;
    bool drops;
  };

  RandomSource& source_of(const Dropout& noise) {
    for (int s = 0; s < source_count_; ++s) {
      const Dropout& known = sources_[s].noise;
      const bool same_key = known.key.low == noise.key.low && known.key.high == noise.key.high;
      if (same_key && known.epoch == noise.epoch) return sources_[s];
    }
    const Shuffle shuffle = Shuffle::of_epoch(noise.key, noise.epoch, events_.count);
    return sources_[source_count_++] = RandomSource{Integers{}, shuffle, noise, false};
  }

  LOCKSTEP_PORTABLE Row row(int index) {
    Floats* inputs = rows_ + index * width_;
    Floats* targets = inputs + events_.input_count;
    Floats* weight = targets + events_.target_count;
    return {inputs, targets, weight, drops_ ? weight + 1 : nullptr};
  }

  [[gnu::noinline]] void gather() {
    begin_ = end_;
    end_ += lesser(capacity_, events_.count - begin_);
    for (int s = 0; s < source_count_; ++s) {
      copy_events(sources_[s]);
      if (sources_[s].drops) draw_masks(sources_[s]);
    }
  }

  void copy_events(const RandomSource& source) {
    int order[kMaxRows];
    const int count = end_ - begin_;
    find_events(source.shuffle, begin_, count, order);
    const Integers lanes = source.lanes;
    const auto copy = [&](Floats* to, const float* matrix, int width, NeuronInput rule) {
      for (int r = 0; r < count; ++r, to += width_) {
        const float* from = row_of(matrix, order[r], width);
        for (int i = 0; i < width; ++i) {
          to[i] = lanes ? term_of(rule, broadcast(from[i])).value : to[i];
        }
      }
    };
    copy(row(0).inputs, events_.inputs, events_.input_count, shape_.neuron_input);
    copy(row(0).targets, events_.targets, events_.target_count, NeuronInput::kSum);
    copy(row(0).weight, events_.weights, 1, NeuronInput::kSum);
  }

  void draw_masks(const RandomSource& source) {
    static_assert(kMaxLaneBatch <= Dropout::kSpacing, "each event must lead its own draw");
    const Dropout noise = source.noise;
    const int begin = begin_;
    int first = 0;
    for (int l = 0; l < shape_.last(); first += shape_.layers[l++].outputs) {
      uint32_t bits[kMaxRows];
      for (int unit = 0; unit < shape_.layers[l].outputs; ++unit) {
        if (unit % 2 == 0) {
          for (int r = 0; r < kMaxRows; ++r) bits[r] = noise.bits(l, begin + r, unit / 2).word[0];
        }
        for (int r = 0; r < end_ - begin; ++r) {
          const auto drawn = static_cast<int32_t>(bits[r] >> unit % 2 * 16 & 0xFFFF);
          Floats& kept = row(r).kept[first + unit];
          const Floats factors = drawn >= thresholds_ ? scales_ : Floats{};
          kept = source.lanes ? factors : kept;
        }
      }
    }
  }

  const EventView& events_;
  const MlpShape& shape_;
  int width_;  // A row has this many vectors.
  int capacity_;
  int begin_ = 0;  // The positions from begin_ to end_ are gathered.
  int end_ = 0;
  int source_count_ = 0;
  bool drops_ = false;
  Integers thresholds_{};
  Floats scales_{};
  RandomSource sources_[kWidth];
  Floats rows_[kCapacity];
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
