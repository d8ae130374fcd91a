// A Device is the CPU's threads or one GPU. It has memory, copies and properties, and knows no
// model family. Each family's kernels.hpp makes its kernels for a device. This header is host code.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace lockstep::kernels {

// Kernels poll this between epochs, from any thread.
class StopSignal {
 public:
  virtual ~StopSignal() = default;
  virtual bool raised() const = 0;
  // If this is true once it is raised, no unfinished candidate will go on or be saved. A kernel may
  // then stop within an epoch.
  virtual bool discards_unfinished() const { return false; }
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

  size_t needed;  // This total includes the memory that is already in use.
};

struct DeviceProperties {
  // The name, such as "cpu (avx2)", gives the kind of device. Trials repeat exactly on one kind.
  std::string name;
  bool is_gpu = false;
  int index = 0;  // This numbers the GPU, or the CPU's instruction set in instruction_sets().
  int host_threads = 1;
  bool has_tensor_cores = false;
  double bytes_per_second = 0;  // This is the peak rate of a GPU's memory.
  // So many candidates train side by side at full speed: one for each thread or multiprocessor.
  size_t parallelism = 1;
  // A wave of so many candidates keeps the device busy, and still reports often.
  size_t wave_size = 1;
  // A wave that has this many bytes takes no more candidates than `parallelism`.
  size_t wave_bytes = SIZE_MAX;
};

// One thread at a time may use a device.
class Device {
 public:
  static constexpr size_t kNoCap = SIZE_MAX;

  explicit Device(DeviceProperties properties) : properties_(std::move(properties)) {}
  virtual ~Device() = default;

  const DeviceProperties& properties() const { return properties_; }
  const std::string& name() const { return properties_.name; }
  bool is_gpu() const { return properties_.is_gpu; }
  size_t parallelism() const { return properties_.parallelism; }

  // These count the bytes that allocate() has handed out.
  void cap_memory(size_t bytes) { cap_ = bytes; }
  size_t memory_cap() const { return cap_; }
  size_t used_memory() const { return usage_->now; }
  size_t peak_memory() const { return usage_->peak; }
  // Returns the bytes that a population may take.
  size_t free_memory() const { return std::min(spare_memory(), left_under_cap()); }

  // Throws MemoryCapError unless this much more is within the cap.
  void require(size_t bytes) const {
    if (bytes > left_under_cap()) throw MemoryCapError(used_memory() + bytes);
  }

  // Returns zeroed memory that is aligned to kAllocationAlignment.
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

  template <class T>
  std::vector<T> fetch(const T* from, size_t count) {
    std::vector<T> values(count);
    if (count > 0) download(values.data(), from, count * sizeof(T));
    return values;
  }

 protected:
  // These are free_memory() and allocate() without regard to the cap.
  virtual size_t spare_memory() const = 0;
  virtual DeviceMemory obtain(size_t bytes) = 0;

 private:
  struct Usage {
    size_t now = 0;
    size_t peak = 0;
  };

  size_t left_under_cap() const { return cap_ - std::min(cap_, used_memory()); }

  DeviceProperties properties_;
  size_t cap_ = kNoCap;
  std::shared_ptr<Usage> usage_ = std::make_shared<Usage>();  // Memory may outlive its device.
};

}  // namespace lockstep::kernels
