#include "kernels/cuda/encoding/encode_rows.hpp"

#include "kernels/cuda/encoding/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {
namespace {

// Calls visit(pointer, bytes) for each array. Those with the strictest alignment come first.
template <class Job, class Visit>
void for_each_encoding_array(Job& job, Visit visit) {
  const size_t rows = job.rows;
  visit(job.rules, job.rule_count * sizeof(InputRule));
  visit(job.sets, job.set_count * sizeof(InputSet));
  visit(job.tables, job.table_size * sizeof(double));
  visit(job.numbers, rows * job.number_count * sizeof(double));
  visit(job.codes, rows * job.code_count * sizeof(float));
}

}  // namespace

size_t encoding_bytes(const EncodingJob& job) {
  size_t total = 0;
  for_each_encoding_array(job, [&](const void* /*array*/, size_t bytes) { total += bytes; });
  return total;
}

void encode_rows(Device& device, GrowableBuffer& scratch, const EncodingJob& job) {
  constexpr int kThreads = 256;
  const size_t rows = job.rows;
  if (rows * job.rule_count == 0) return;
  use_on_this_thread(device);
  EncodingJob uploaded = job;
  std::byte* next = scratch.reserve(encoding_bytes(job));
  for_each_encoding_array(uploaded, [&]<class T>(const T*& array, size_t bytes) {
    if (bytes > 0) device.upload(next, array, bytes);
    array = reinterpret_cast<const T*>(std::exchange(next, next + bytes));
  });
  for (const InputSet& set : std::span(job.sets, job.set_count)) {
    device.clear(set.inputs, rows * set.stride * sizeof(float));
  }
  launch_kernel(encoding_kernel(), {divide_up<size_t>(rows * job.rule_count, kThreads), kThreads},
                uploaded);
  check(cudaStreamSynchronize(nullptr), "encoding rows");
}

}  // namespace lockstep::kernels::cuda
