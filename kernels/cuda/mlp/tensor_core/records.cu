// This kernel converts events to the records that the tensor-core kernels load.
#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/runtime/ptx.cuh"

namespace lockstep::kernels::cuda {
namespace {

__device__ uint32_t word_of(const RecordsLaunch& launch, int event, int word) {
  const EventView& events = launch.events;
  const int label = word - launch.record.labels / 4;
  if (label < 0) {
    const float* inputs = row_of(events.inputs, event, events.input_count);
    const auto input = [&](int i) { return i < events.input_count ? inputs[i] : 0.0F; };
    return ptx::pack(input(2 * word), input(2 * word + 1));
  }
  if (!launch.labelled || label > events.target_count) return 0;
  return __float_as_uint(label == 0
                             ? events.weights[event]
                             : row_of(events.targets, event, events.target_count)[label - 1]);
}

__global__ void write_records(const __grid_constant__ RecordsLaunch launch) {
  const int words = launch.record.stride / 4;
  const size_t count = static_cast<size_t>(launch.events.count) * words;
  const size_t threads = static_cast<size_t>(gridDim.x) * blockDim.x;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += threads) {
    reinterpret_cast<uint32_t*>(launch.records)[i] = word_of(launch, i / words, i % words);
  }
}

}  // namespace

Kernel<RecordsLaunch> records_kernel() { return ptx::entry(write_records); }

}  // namespace lockstep::kernels::cuda
