// Adds up the parts of a chain's events, whichever blocks computed them.
//
// Mapping:    the blocks of a chain each run the whole sampler, and take every `blocks`-th part.
// Invariants: parts are added in order, so the number of blocks changes no result.
//             A sum travels with its exchange's number in one 8-byte store, which needs no fence.
//             No block gets more than one exchange ahead of another, so two mailboxes do.
#pragma once

#include "kernels/cuda/bnn/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels {

// A block's place among those of its chain.
struct ChainPost {
  int rank;
  Letter* mail;
  uint32_t exchanges;  // so far

  __device__ static ChainPost of(const BnnLaunch& launch) {
    const int letters = 2 * launch.parts.count * launch.mail_width;
    return {static_cast<int>(blockIdx.x % launch.spread),
            row_of(launch.mail, blockIdx.x / launch.spread, letters), 0};
  }
};

// One exchange of sums.
class ChainSpread {
 public:
  __device__ ChainSpread(const BnnLaunch& launch, ChainPost& post)
      : parts_(launch.parts),
        blocks_(launch.spread),
        rank_(post.rank),
        width_(launch.mail_width),
        exchange_(++post.exchanges),
        mail_(post.mail + exchange_ % 2 * parts_.count * width_) {}

  __device__ bool is_alone() const { return blocks_ == 1; }

  // Calls visit(part, first event, end) for this block's parts.
  template <class Visit>
  __device__ __forceinline__ void for_each_part(Visit visit) const {
    for (int part = rank_; part < parts_.count; part += blocks_) {
      visit(part, part * parts_.events, lesser((part + 1) * parts_.events, parts_.end));
    }
  }

  // A total must come from the same thread in every part.
  __device__ void deliver(int part, int index, float sum, float* totals) const {
    if (blocks_ > 1) return post(part, index, __float_as_uint(sum));
    totals[index] = part == 0 ? sum : totals[index] + sum;
  }

  // Completes the totals, and ends with a barrier.
  __device__ void collect(float* totals, int count) const {
    if (blocks_ > 1) BlockTeam::for_each(count, [&](int i) { totals[i] = add_up(i); });
    __syncthreads();
  }

  // The sum of term(first event, end) over all threads and parts.
  template <class Term>
  __device__ double total(Term term) const {
    const int own = threadIdx.x;
    double kept = 0;
    for_each_part([&](int part, int first, int end) {
      const double sum = BlockTeam::sum(term(first, end));
      if (own == part) kept = sum;
      const auto bits = static_cast<Letter>(__double_as_longlong(sum));
      if (blocks_ > 1 && own < 2) post(part, own, static_cast<uint32_t>(bits >> 32 * own));
    });
    if (blocks_ > 1 && own < parts_.count) {
      kept = __longlong_as_double(static_cast<long long>(await(own, 1) << 32 | await(own, 0)));
    }
    return BlockTeam::sum(kept);
  }

 private:
  __device__ volatile Letter* box(int part, int index) const {
    return mail_ + (part * width_ + index);
  }

  __device__ void post(int part, int index, uint32_t bits) const {
    *box(part, index) = Letter{exchange_} << 32 | bits;
  }

  __device__ Letter await(int part, int index) const {
    Letter letter = 0;
    while ((letter = *box(part, index)) >> 32 != exchange_) continue;
    return static_cast<uint32_t>(letter);
  }

  // Many letters are asked for at once, since each takes a trip to the L2 cache.
  __device__ float add_up(int index) const {
    constexpr int kAtOnce = 12;
    float total = 0;
    for (int first = 0; first < parts_.count; first += kAtOnce) {
      Letter letters[kAtOnce];
      for (bool all = false; !all;) {
        all = true;
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i)
          letters[i] = *box(lesser(first + i, parts_.count - 1), index);
#pragma unroll
        for (const Letter letter : letters) all &= letter >> 32 == exchange_;
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (first + i < parts_.count) total += __uint_as_float(static_cast<uint32_t>(letters[i]));
      }
    }
    return total;
  }

  BnnParts parts_;
  int blocks_, rank_, width_;
  uint32_t exchange_;
  Letter* mail_;
};

}  // namespace lockstep::kernels
