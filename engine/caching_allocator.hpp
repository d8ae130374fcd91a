// This caches one wave's device memory for the next, since a GPU allocates and frees slowly.
#pragma once

#include "kernels/common/device.hpp"

namespace lockstep::engine {

class CachingAllocator {
 public:
  explicit CachingAllocator(kernels::Device& device) : device_(device) {}
  CachingAllocator(const CachingAllocator&) = delete;
  CachingAllocator& operator=(const CachingAllocator&) = delete;

  kernels::Device& device() const { return device_; }
  // The cached block counts as free in these two, since the next wave may take it.
  size_t free_memory() const { return device_.free_memory() + cached_bytes_; }
  size_t used_memory() const { return device_.used_memory() - cached_bytes_; }

  // Only the first `zeroed` bytes have a known value. The allocator must outlive the memory.
  kernels::DeviceMemory borrow(size_t bytes, size_t zeroed);
  // Frees the cached block.
  void release();

 private:
  kernels::Device& device_;
  std::shared_ptr<std::byte> cached_;
  size_t cached_bytes_ = 0;
};

}  // namespace lockstep::engine
