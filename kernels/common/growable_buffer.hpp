// This buffer reallocates its device memory only when more is asked for. It is host code.
#pragma once

#include "kernels/common/device.hpp"

namespace lockstep::kernels {

class GrowableBuffer {
 public:
  explicit GrowableBuffer(Device& device) : device_(device) {}

  // Returns room for `count` items. The earlier contents may be lost.
  template <class T = std::byte>
  T* reserve(size_t count) {
    if (count * sizeof(T) > bytes_) {
      release();
      memory_ = device_.allocate(count * sizeof(T));
      bytes_ = count * sizeof(T);
    }
    return reinterpret_cast<T*>(memory_.get());
  }

  template <class T>
  T* upload(std::span<const T> items) {
    T* copy = reserve<T>(items.size());
    device_.upload(copy, items.data(), items.size_bytes());
    return copy;
  }

  size_t bytes() const { return bytes_; }

  void release() {
    memory_.reset();
    bytes_ = 0;
  }

 private:
  Device& device_;
  DeviceMemory memory_;
  size_t bytes_ = 0;
};

}  // namespace lockstep::kernels
