// This file adds up the parts of a chain's events, whichever blocks computed them.
//
// Mapping:    the blocks of a chain each run the whole sampler, and take every `blocks`-th part.
// Invariants: parts are added in order, so the number of blocks changes no result. A sum and its
//             exchange's number are written in one 8-byte store, which needs no fence. No block
//             gets more than one exchange ahead of another, so two buffers are enough.
#pragma once

#include "kernels/cuda/bnn/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {

// A block keeps this from one exchange of sums to the next.
struct ExchangeState {
  int rank;
  TaggedWord* exchange_buffer;
  uint32_t exchanges;

  __device__ static ExchangeState of(const BnnLaunch& launch) {
    const int words = 2 * launch.parts.count * launch.exchange_width;
    return {static_cast<int>(blockIdx.x % launch.blocks_per_chain),
            row_of(launch.exchange_buffer, blockIdx.x / launch.blocks_per_chain, words), 0};
  }
};

// Each object makes one exchange of sums among a chain's blocks.
class CrossBlockSum {
 public:
  __device__ CrossBlockSum(const BnnLaunch& launch, ExchangeState& exchange)
      : parts_(launch.parts),
        blocks_(launch.blocks_per_chain),
        rank_(exchange.rank),
        width_(launch.exchange_width),
        exchange_(++exchange.exchanges),
        exchange_buffer_(exchange.exchange_buffer + exchange_ % 2 * parts_.count * width_) {}

  __device__ bool is_single_block() const { return blocks_ == 1; }

  // Calls visit(part, first event, end) for this block's parts.
  template <class Visit>
  __device__ __forceinline__ void for_each_part(Visit visit) const {
    for (int part = rank_; part < parts_.count; part += blocks_) {
      visit(part, part * parts_.events, lesser((part + 1) * parts_.events, parts_.end));
    }
  }

  // A total must come from the same thread in every part.
  __device__ void add_partial(int part, int index, float sum, float* totals) const {
    if (blocks_ > 1) return write(part, index, __float_as_uint(sum));
    totals[index] = part == 0 ? sum : totals[index] + sum;
  }

  // Completes the totals, and ends with a barrier.
  __device__ void finish(float* totals, int count) const {
    if (blocks_ > 1) BlockTeam::for_each(count, [&](int i) { totals[i] = add_up(i); });
    __syncthreads();
  }

  // Returns the sum of term(first event, end) over all threads and parts.
  template <class Term>
  __device__ double total(Term term) const {
    const int own = threadIdx.x;
    double kept = 0;
    for_each_part([&](int part, int first, int end) {
      const double sum = BlockTeam::sum(term(first, end));
      if (own == part) kept = sum;
      const auto bits = static_cast<TaggedWord>(__double_as_longlong(sum));
      if (blocks_ > 1 && own < 2) write(part, own, static_cast<uint32_t>(bits >> 32 * own));
    });
    if (blocks_ > 1 && own < parts_.count) {
      kept =
          __longlong_as_double(static_cast<long long>(wait_for(own, 1) << 32 | wait_for(own, 0)));
    }
    return BlockTeam::sum(kept);
  }

 private:
  __device__ volatile TaggedWord* word_at(int part, int index) const {
    return exchange_buffer_ + (part * width_ + index);
  }

  __device__ void write(int part, int index, uint32_t bits) const {
    *word_at(part, index) = TaggedWord{exchange_} << 32 | bits;
  }

  __device__ TaggedWord wait_for(int part, int index) const {
    TaggedWord word = 0;
    while ((word = *word_at(part, index)) >> 32 != exchange_) continue;
    return static_cast<uint32_t>(word);
  }

  // Loads many words at once, since each load has the latency of the L2 cache.
  __device__ float add_up(int index) const {
    constexpr int kAtOnce = 12;
    float total = 0;
    for (int first = 0; first < parts_.count; first += kAtOnce) {
      TaggedWord words[kAtOnce];
      for (bool all = false; !all;) {
        all = true;
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i)
          words[i] = *word_at(lesser(first + i, parts_.count - 1), index);
#pragma unroll
        for (const TaggedWord word : words) all &= word >> 32 == exchange_;
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (first + i < parts_.count) total += __uint_as_float(static_cast<uint32_t>(words[i]));
      }
    }
    return total;
  }

  BnnParts parts_;
  int blocks_, rank_, width_;
  uint32_t exchange_;
  TaggedWord* exchange_buffer_;
};

}  // namespace lockstep::kernels::cuda
