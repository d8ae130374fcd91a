#include "kernels/cuda/mlp/event_streamer.hpp"

#include <algorithm>
#include <future>
#include <vector>

#include "kernels/common/mlp/saturation.hpp"

namespace lockstep::kernels::cuda {
namespace {

constexpr size_t kMaxBufferBytes = size_t{256} << 20;
constexpr size_t kFreeMemoryDivisor = 8;  // Two such parts are buffers; networks get the rest.

size_t floats_per_event(const EventView& events) {
  return size_t{1} + events.input_count + events.target_count;
}

int buffer_capacity(const Device& device, const MlpProblem& problem) {
  const size_t bytes = std::min(kMaxBufferBytes, device.free_memory() / kFreeMemoryDivisor);
  static_assert(kMinWindowEvents >= kProbeEvents);
  return static_cast<int>(std::max(kMinWindowEvents, bytes / bytes_per_event(problem)));
}

std::vector<Window> windows_of(const MlpProblem& problem, int capacity, int batch_size) {
  const int count = problem.train.count;
  // A batch that starts at a window's last position ends past it.
  const int overhang = std::min(batch_size, count) - 1;
  const int length = count <= capacity ? count : (capacity - overhang) / kWindowStep * kWindowStep;
  if (length <= 0) throw std::invalid_argument("a batch is too long to be streamed");
  std::vector<Window> windows;
  for (IndexRange part{}; part.end < count;) {
    part = {part.end, part.end + std::min(length, count - part.end)};
    windows.push_back({.train = part, .first_sent = part.begin});
  }
  for (IndexRange part{}; part.end < problem.validation.count;) {
    part = {part.end, part.end + std::min(capacity, problem.validation.count - part.end)};
    windows.push_back({.train = {count, count}, .validation = part});
  }
  windows.front().starts_epoch = true;
  windows.back().ends_epoch = true;
  return windows;
}

}  // namespace

size_t bytes_per_event(const MlpProblem& problem) {
  const size_t record = problem.mixed_precision ? RecordLayout::of(problem.train).stride : 0;
  return floats_per_event(problem.train) * sizeof(float) + record;
}

void write_records(const RecordsLaunch& launch, const Device& device) {
  launch_kernel(records_kernel(), {8 * device.parallelism(), 256}, launch);
}

EventStreamer::EventStreamer(Device& device, const MlpProblem& problem)
    : device_(device),
      problem_(problem),
      capacity_(buffer_capacity(device, problem)),
      staging_(allocate_pinned(capacity_ * floats_per_event(problem.train) * sizeof(float))) {
  const size_t floats = floats_per_event(problem.train) * sizeof(float);
  for (Buffer& buffer : buffers_) {
    buffer.floats = device.allocate(capacity_ * floats);
    buffer.records = device.allocate(capacity_ * (bytes_per_event(problem) - floats));
  }
}

void EventStreamer::send_epoch(const Shuffle& shuffle, int batch_size, const MlpLaunch& base,
                               const std::function<void(const MlpLaunch&)>& work) {
  const std::vector<Window> windows = windows_of(problem_, capacity_, batch_size);
  const auto validates = [](const Window& window) { return window.validation.end > 0; };
  const auto start_sending = [&](size_t w) {
    return std::async(std::launch::async, [&, w] {
      const Window& window = windows[w];
      if (validates(window)) return send_validation(window.validation, buffers_[w % 2]);
      const int overhang = std::min(batch_size - 1, problem_.train.count - window.train.end);
      return send_training(shuffle, {window.train.begin, window.train.end + overhang},
                           buffers_[w % 2]);
    });
  };
  std::future<EventView> next = start_sending(0);
  for (size_t w = 0; w < windows.size(); ++w) {
    const EventView sent = next.get();
    MlpLaunch launch = base;
    launch.window = windows[w];
    launch.train_records = launch.validation_records = buffers_[w % 2].records.get();
    EventView& view = validates(windows[w]) ? launch.problem.validation : launch.problem.train;
    const int count = view.count;
    view = sent;
    view.count = count;
    if (problem_.mixed_precision) {
      write_records({sent, base.record, launch.train_records, !validates(windows[w])}, device_);
    }
    if (w + 1 < windows.size()) next = start_sending(w + 1);
    work(launch);
  }
}

EventView EventStreamer::send_first(const Shuffle& shuffle, int count) {
  return send_training(shuffle, {0, count}, buffers_[0]);
}

// The buffer gets the inputs, then the targets, then the weights.
EventView EventStreamer::send_training(const Shuffle& shuffle, IndexRange positions,
                                       const Buffer& buffer) const {
  const EventView& all = problem_.train;
  const int count = positions.end - positions.begin;
  auto* inputs = reinterpret_cast<float*>(staging_.get());
  float* targets = row_of(inputs, count, all.input_count);
  float* weights = row_of(targets, count, all.target_count);
#pragma omp parallel for num_threads(device_.properties().host_threads) if (count > 4096)
  for (int row = 0; row < count; ++row) {
    const int event = shuffle.event_at(positions.begin + row);
    std::copy_n(row_of(all.inputs, event, all.input_count), all.input_count,
                row_of(inputs, row, all.input_count));
    std::copy_n(row_of(all.targets, event, all.target_count), all.target_count,
                row_of(targets, row, all.target_count));
    weights[row] = all.weights[event];
  }
  send(inputs, count * floats_per_event(all), buffer);

  EventView sent = all;
  sent.count = count;
  sent.inputs = reinterpret_cast<const float*>(buffer.floats.get());
  sent.targets = sent.inputs + (targets - inputs);
  sent.weights = sent.inputs + (weights - inputs);
  return sent;
}

EventView EventStreamer::send_validation(IndexRange events, const Buffer& buffer) const {
  EventView sent = problem_.validation;
  sent.count = events.end - events.begin;
  send(row_of(sent.inputs, events.begin, sent.input_count),
       static_cast<size_t>(sent.count) * sent.input_count, buffer);
  sent.inputs = reinterpret_cast<const float*>(buffer.floats.get());
  return sent;
}

void EventStreamer::send(const float* from, size_t count, const Buffer& buffer) const {
  use_on_this_thread(device_);
  copy_to_gpu(buffer.floats.get(), from, count * sizeof(float), stream_);
}

}  // namespace lockstep::kernels::cuda
