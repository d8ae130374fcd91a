#include "base/hash.hpp"

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace lockstep::inline base {

void Hash::add_bytes(const void* data, size_t size) {
  state_ = XXH3_64bits_withSeed(data, size, state_);
}

std::string Hash::hex() const { return fmt::format("{:016x}", state_); }

}  // namespace lockstep::inline base
