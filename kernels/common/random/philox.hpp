// All random numbers come from the counter-based generator Philox4x32-10 (Salmon, Moraes, Dror and
// Shaw, SC11). Devices call cuRAND's, and the host computes the same stream.
#pragma once

#include "kernels/common/portable.hpp"

#ifdef __CUDACC__
#include <curand_philox4x32_x.h>
#endif

namespace lockstep::kernels {

struct Key {
  uint32_t low, high;
};

struct Words {
  uint32_t word[4];
};

// The last word of every counter names its use, so that no two uses share a number.
enum class Stream : uint32_t {
  kReplicate,
  kWeights,
  kShuffle,
  kDropout,
  kSearch,
  kSplit,
  kToy,
  kFolds,
  kSubsample,
  kPbt,
  kBootstrap,
  kBagging,
  kMomentum,
  kAcceptance,
  kChainStart,
  kToyEvent,
  kToySize,
  kToyConstraint,
  kFitStart,
  kGmmStart,
  kEmpirical
};

LOCKSTEP_PORTABLE Words philox(Words counter, Key key) {
  uint32_t a = counter.word[0];
  uint32_t b = counter.word[1];
  uint32_t c = counter.word[2];
  uint32_t d = counter.word[3];
#ifdef __CUDACC__
  const uint4 out = curand_Philox4x32_10(make_uint4(a, b, c, d), make_uint2(key.low, key.high));
  return {{out.x, out.y, out.z, out.w}};
#else
  LOCKSTEP_UNROLL
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * a;
    const uint64_t second = uint64_t{0xCD9E8D57} * c;
    a = static_cast<uint32_t>(second >> 32) ^ b ^ (key.low + round * 0x9E3779B9U);
    b = static_cast<uint32_t>(second);
    c = static_cast<uint32_t>(first >> 32) ^ d ^ (key.high + round * 0xBB67AE85U);
    d = static_cast<uint32_t>(first);
  }
  return {{a, b, c, d}};
#endif
}

LOCKSTEP_PORTABLE Words draw(Key key, Stream stream, uint32_t a, uint32_t b = 0, uint32_t c = 0) {
  return philox({{a, b, c, static_cast<uint32_t>(stream)}}, key);
}

// Returns a number in (0, 1).
LOCKSTEP_PORTABLE double open_uniform(uint32_t high, uint32_t low) {
  return (static_cast<double>(uint64_t{high} << 20 | low >> 12) + 0.5) * 0x1p-52;
}

// Returns the key of one replicate of a study.
LOCKSTEP_PORTABLE Key make_key(uint64_t seed, uint32_t replicate = 0) {
  const Key study{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  const Words words = draw(study, Stream::kReplicate, replicate);
  return {words.word[0], words.word[1]};
}

}  // namespace lockstep::kernels
