// A place to compute: the CPU's threads or one GPU. Host code only.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>

namespace lockstep::kernels {

class BnnKernels;
struct BnnEvents;
class FitKernels;
struct Formula;
struct LookUpJob;
struct MixtureJob;
class MlpKernels;
struct MlpProblem;
struct MlpShare;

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

using DeviceMemory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

constexpr size_t kAllocationAlignment = 256;

class MemoryCapError : public std::runtime_error {
 public:
  explicit MemoryCapError(size_t bytes)
      : std::runtime_error("the run needs " + std::to_string(bytes) +
                           " bytes on the device, which is more than its cap"),
        needed(bytes) {}

  size_t needed;  // in all, with what is in use
};

// One thread at a time may use it.
class Device {
 public:
  static constexpr size_t kNoCap = SIZE_MAX;

  virtual ~Device() = default;

  // The kind of device, such as "cpu (avx2)": trials repeat exactly where this is the same.
  virtual std::string name() const = 0;
  virtual bool has_tensor_cores() const = 0;
  // How many candidates train side by side at full speed: threads, or multiprocessors.
  virtual size_t parallelism() const = 0;
  // How many candidates to pack at once: enough to stay busy, few enough to report often.
  virtual size_t wave_size() const = 0;
  // The memory past which a wave takes no more candidates than train side by side.
  virtual size_t wave_bytes() const { return kNoCap; }

  // These count the bytes that allocate() has handed out.
  void cap_memory(size_t bytes) { cap_ = bytes; }
  size_t memory_cap() const { return cap_; }
  size_t used_memory() const { return usage_->now; }
  size_t peak_memory() const { return usage_->peak; }
  // The bytes that a population may take.
  size_t free_memory() const { return std::min(spare_memory(), left_under_cap()); }

  // Throws MemoryCapError unless this much more is within the cap.
  void require(size_t bytes) const {
    if (bytes > left_under_cap()) throw MemoryCapError(used_memory() + bytes);
  }

  // Zeroed, and aligned to kAllocationAlignment.
  DeviceMemory allocate(size_t bytes) {
    require(bytes);
    DeviceMemory memory = obtain(bytes);
    usage_->now += bytes;
    usage_->peak = std::max(usage_->peak, usage_->now);
    auto free = [release = memory.get_deleter(), usage = usage_, bytes](std::byte* data) {
      release(data);
      usage->now -= bytes;
    };
    return {memory.release(), std::move(free)};
  }

  virtual void clear(void* data, size_t bytes) = 0;
  virtual void upload(void* to, const void* from, size_t bytes) = 0;
  virtual void download(void* to, const void* from, size_t bytes) = 0;

  // Whether events of the problem's sizes had better stay on the host; see MlpProblem::streamed.
  virtual bool should_stream(const MlpProblem& /*problem*/) const { return false; }
  // The problem's events must outlive the kernels, and so must the device.
  virtual std::unique_ptr<MlpKernels> mlp_kernels(const MlpProblem& problem) = 0;
  // Trains all jobs side by side, each until its until_epoch, its end, or the first epoch boundary
  // after `stop`.
  virtual void train_mlps(std::span<const MlpShare> shares, const StopSignal& stop) = 0;

  // The events are in the device's memory. They must outlive the kernels, and so must the device.
  virtual std::unique_ptr<BnnKernels> bnn_kernels(const BnnEvents& events,
                                                  bool mixed_precision) = 0;

  // The device must outlive the kernels.
  virtual std::unique_ptr<FitKernels> fit_kernels(const Formula& formula) = 0;
  // Side by side, until they want no more passes, or `stop`. Their progress is one array.
  virtual void fit_mixtures(std::span<const MixtureJob> jobs, const StopSignal& stop) = 0;
  virtual void look_up(const LookUpJob& job) = 0;

 protected:
  // As free_memory() and allocate(), without regard to the cap.
  virtual size_t spare_memory() const = 0;
  virtual DeviceMemory obtain(size_t bytes) = 0;

 private:
  struct Usage {
    size_t now = 0;
    size_t peak = 0;
  };

  size_t left_under_cap() const { return cap_ - std::min(cap_, used_memory()); }

  size_t cap_ = kNoCap;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();  // memory may outlive its device
};

}  // namespace lockstep::kernels
