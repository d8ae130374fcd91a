// EventPrefetcher computes an epoch's order of events a block ahead, and prefetches them.
#pragma once

#include "kernels/common/event_view.hpp"
#include "kernels/common/random/shuffle.hpp"
#include "kernels/cpu/simd/vectors.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

// Finds the events at `count` positions from `start`. The branch-free first loop vectorises.
inline void find_events(const Shuffle shuffle, int start, int count, int* events) {
  for (int i = 0; i < count; ++i) events[i] = static_cast<int>(shuffle.move(start + i));
  for (int i = 0; i < count; ++i) {
    const auto cell = static_cast<uint32_t>(events[i]);
    if (cell >= shuffle.count) events[i] = shuffle.event_at(events[i]);
  }
}

class EventPrefetcher {
 public:
  static constexpr int kCapacity = 256;

  // Looks `lookahead` events ahead, at most kCapacity.
  EventPrefetcher(const EventView& events, const Shuffle& shuffle, int lookahead)
      : events_(events), shuffle_(shuffle), lookahead_(lookahead) {
    refill();
  }

  // Returns the event that is `ahead` positions from the front.
  int operator[](int ahead) const { return upcoming_[ahead]; }

  void advance(int count) {
    front_ += count;
    known_ -= count;
    fetched_ = greater(fetched_ - count, 0);
    __builtin_memmove(upcoming_, upcoming_ + count, known_ * sizeof(int));
    refill();
  }

  // Starts to load the first `count` events, unless it has. Many at once would stall the processor.
  LOCKSTEP_PORTABLE void prefetch(int count) {
    for (const int end = lesser(count, known_); fetched_ < end; ++fetched_) {
      prefetch_row(events_.inputs, events_.input_count);
      prefetch_row(events_.targets, events_.target_count);
      prefetch_row(events_.weights, 1);
    }
  }

 private:
  void refill() {
    const int wanted = lesser(lookahead_, events_.count - front_);
    find_events(shuffle_, front_ + known_, wanted - known_, upcoming_ + known_);
    known_ = wanted;
  }

  LOCKSTEP_PORTABLE void prefetch_row(const float* matrix, int width) const {
    constexpr int kCacheLine = 16;  // in floats
    constexpr int kSecondLevel = 2;
    const float* row = row_of(matrix, upcoming_[fetched_], width);
    for (int i = 0; i < width - 1; i += kCacheLine) __builtin_prefetch(row + i, 0, kSecondLevel);
    __builtin_prefetch(row + width - 1, 0, kSecondLevel);
  }

  const EventView& events_;
  Shuffle shuffle_;
  int lookahead_;
  int front_ = 0;  // This is a position in the epoch, and the next two count from it.
  int known_ = 0;
  int fetched_ = 0;
  int upcoming_[kCapacity] = {};
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
