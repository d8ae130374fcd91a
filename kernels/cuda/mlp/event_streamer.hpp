// This file streams events that do not fit on the GPU, a window at a time. The host puts each
// window in the epoch's order, and sends the next one while the GPU works on the current one.
#pragma once

#include <functional>

#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {

constexpr size_t kMinWindowEvents = 256;

// Counts an event's floats and, under mixed precision, its record.
size_t bytes_per_event(const MlpProblem& problem);

// Writes the records of the launch's events, on the default stream.
void write_records(const RecordsLaunch& launch, const Device& device);

class EventStreamer {
 public:
  // The problem's training events and validation inputs are in host memory.
  EventStreamer(Device& device, const MlpProblem& problem);

  // A batch that starts in a window is sent whole with it, so it may have half of a buffer.
  int max_batch_size() const {
    return problem_.train.count <= capacity_ ? problem_.train.count : capacity_ / 2;
  }

  // Calls work(launch) for each window of an epoch. The GPU must be done when `work` returns.
  // `batch_size` is the largest of any job.
  void send_epoch(const Shuffle& shuffle, int batch_size, const MlpLaunch& base,
                  const std::function<void(const MlpLaunch&)>& work);

  // Sends an epoch's first `count` events. They stay until the next call of either function.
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
  int capacity_;  // in events per buffer
  Buffer buffers_[2];
  PinnedMemory staging_;
  CudaStream stream_ = make_stream();
};

}  // namespace lockstep::kernels::cuda
