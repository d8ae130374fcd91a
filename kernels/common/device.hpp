// A place to compute: the CPU's threads or one GPU. Host code only.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace lockstep::kernels {

class MlpKernels;
struct MlpProblem;

// Asked between epochs, from any thread.
class StopSignal {
 public:
  virtual ~StopSignal() = default;
  virtual bool raised() const = 0;
};

class NeverStop final : public StopSignal {
 public:
  bool raised() const override { return false; }
};

using DeviceMemory = std::unique_ptr<std::byte, void (*)(std::byte*)>;

constexpr size_t kAllocationAlignment = 256;

class Device {
 public:
  virtual ~Device() = default;

  // The kind of device, such as "cpu (avx2)": trials repeat exactly where this is the same.
  virtual std::string name() const = 0;
  virtual bool has_tensor_cores() const = 0;
  // How many candidates train side by side at full speed: threads, or multiprocessors.
  virtual size_t parallelism() const = 0;
  // How many candidates to pack at once: enough to stay busy, few enough to report often.
  virtual size_t wave_size() const = 0;
  // The bytes that a population may take.
  virtual size_t free_memory() const = 0;

  // Zeroed, and aligned to kAllocationAlignment.
  virtual DeviceMemory allocate(size_t bytes) = 0;
  virtual void upload(void* to, const void* from, size_t bytes) = 0;
  virtual void download(void* to, const void* from, size_t bytes) = 0;

  // The problem's events must outlive the kernels, and so must the device.
  virtual std::unique_ptr<MlpKernels> mlp_kernels(const MlpProblem& problem) = 0;
};

}  // namespace lockstep::kernels
