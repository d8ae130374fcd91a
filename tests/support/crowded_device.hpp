// A CrowdedDevice acts as if other programs had left only so many bytes of a real one.
#pragma once

#include "kernels/common/device.hpp"

namespace lockstep::test {

class CrowdedDevice final : public kernels::Device {
 public:
  CrowdedDevice(Device& real, size_t bytes)
      : Device(real.properties()), real_(real), bytes_(bytes) {}

  void clear(void* data, size_t bytes) override { real_.clear(data, bytes); }
  void upload(void* to, const void* from, size_t bytes) override { real_.upload(to, from, bytes); }
  void download(void* to, const void* from, size_t bytes) override {
    real_.download(to, from, bytes);
  }

 protected:
  size_t spare_memory() const override { return bytes_ - used_memory(); }

  kernels::DeviceMemory obtain(size_t bytes) override {
    if (bytes > spare_memory()) throw std::runtime_error("out of memory");
    return real_.allocate(bytes);
  }

 private:
  Device& real_;
  size_t bytes_;
};

}  // namespace lockstep::test
