#include "engine/caching_allocator.hpp"

#include <utility>

namespace lockstep::engine {

kernels::DeviceMemory CachingAllocator::borrow(size_t bytes, size_t zeroed) {
  // Where memory is tight a wave gets just what it asks for, as its kernels may need the rest.
  const bool has_spare_memory = device_.free_memory() / 2 >= bytes;
  std::shared_ptr<std::byte> block = std::move(cached_);
  size_t size = std::exchange(cached_bytes_, 0);
  if (block && has_spare_memory && size >= bytes) {
    device_.clear(block.get(), zeroed);
  } else {
    block.reset();
    size = has_spare_memory ? bytes + bytes / 8 : bytes;  // The slack lets the next wave fit too.
    block = device_.allocate(size);
  }
  std::byte* start = block.get();
  return {start, [this, block, size](std::byte* /*start*/) mutable {
            cached_ = std::move(block);
            cached_bytes_ = size;
          }};
}

void CachingAllocator::release() {
  cached_.reset();
  cached_bytes_ = 0;
}

}  // namespace lockstep::engine
