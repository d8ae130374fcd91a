// Sends events that do not fit on the device through it, a window at a time. The host puts each
// window in the epoch's order, and sends the next while the device works on this one.
#pragma once

#include <functional>

#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels {

constexpr size_t kMinWindowEvents = 256;  // events

// What one event takes on the device, in all its forms.
size_t bytes_per_event(const MlpProblem& problem);

// Writes the records of the launch's events, on the default stream.
void write_records(const RecordsLaunch& launch, const Device& device);

class EventStreamer {
 public:
  // The problem's training events and validation inputs are in host memory.
  EventStreamer(Device& device, const MlpProblem& problem, int threads);

  // Half a window: a batch that starts in one must be sent whole with it.
  int longest_batch() const {
    return problem_.train.count <= capacity_ ? problem_.train.count : capacity_ / 2;
  }

  // Calls work(launch) for each window of an epoch. When that returns, the device must be done.
  // `batch_size` is the longest of any job.
  void send_epoch(const Shuffle& shuffle, int batch_size, const MlpLaunch& base,
                  const std::function<void(const MlpLaunch&)>& work);

  // The events at the first `count` positions of an epoch, until the next call of either function.
  EventView send_first(const Shuffle& shuffle, int count);

 private:
  struct Buffer {
    DeviceMemory floats, records;
  };

  EventView send_training(const Shuffle& shuffle, IndexRange positions, const Buffer& buffer) const;
  EventView send_validation(IndexRange events, const Buffer& buffer) const;
  void send(const float* from, size_t count, const Buffer& buffer) const;

  Device& device_;
  const MlpProblem& problem_;
  int threads_;
  int gpu_ = 0;
  int capacity_;  // of a slot, in events
  Buffer buffers_[2];
  PinnedMemory staging_;
  CudaStream stream_ = make_stream();
};

}  // namespace lockstep::kernels
