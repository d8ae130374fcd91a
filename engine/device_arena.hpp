// Device memory that one wave leaves to the next: on a GPU, allocating and freeing are slow.
#pragma once

#include "kernels/common/device.hpp"

namespace lockstep {

class Arena {
 public:
  explicit Arena(kernels::Device& device) : device_(device) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  kernels::Device& device() const { return device_; }
  // The bytes that a wave may take.
  size_t free_memory() const { return device_.free_memory() + idle_bytes_; }
  // The bytes of the device that a wave cannot have.
  size_t used_memory() const { return device_.used_memory() - idle_bytes_; }

  // Only the first `zeroed` bytes have a known value. The arena must outlive the memory.
  kernels::DeviceMemory borrow(size_t bytes, size_t zeroed);
  // Frees what the last wave left.
  void release();

 private:
  kernels::Device& device_;
  std::shared_ptr<std::byte> idle_;
  size_t idle_bytes_ = 0;
};

}  // namespace lockstep
