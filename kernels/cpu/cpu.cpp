#include "kernels/cpu/cpu.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>

#include "kernels/common/mlp/kernels.hpp"
#include "kernels/common/mlp/saturation.hpp"
#include "kernels/cpu/host_memory.hpp"

namespace lockstep::kernels {
namespace {

class CpuMlpKernels final : public MlpKernels {
 public:
  CpuMlpKernels(const MlpProblem& problem, const Routines& routines, int threads)
      : problem_(problem), routines_(routines), threads_(threads) {}

  size_t scratch_floats(const Shape& shape, int /*batch_size*/) const override {
    return dense_scratch_floats<kCpuChunkRows>(shape);
  }

  void initialise(std::span<const MlpJob> jobs) override {
    spread(jobs, [&](const MlpJob& job) { routines_.initialise(job); });
  }

  void train(std::span<const MlpJob> jobs, const StopSignal& stop) override {
    spread(jobs, [&](const MlpJob& job) { routines_.train(problem_, job, stop); });
  }

  void inspect(std::span<const MlpJob> jobs) override {
    spread(jobs, [&](const MlpJob& job) { routines_.inspect(problem_, job); });
  }

 private:
  // Longest first, so that the threads finish together.
  template <class Run>
  void spread(std::span<const MlpJob> jobs, Run run) const {
    std::vector<MlpJob> queue(jobs.begin(), jobs.end());
    std::ranges::stable_sort(queue, std::greater{}, remaining_work);
#pragma omp parallel for schedule(dynamic, 1) num_threads(threads_)
    for (const MlpJob& job : queue) run(job);
  }

  MlpProblem problem_;
  const Routines& routines_;
  int threads_;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(InstructionSet instructions, int threads)
      : instructions_(instructions), threads_(threads) {}

  std::string name() const override { return "cpu (" + std::string(instructions_.name) + ")"; }
  bool has_tensor_cores() const override { return false; }
  size_t parallelism() const override { return threads_; }
  size_t wave_size() const override { return 8 * parallelism(); }

  size_t spare_memory() const override { return spare_host_memory(); }
  DeviceMemory obtain(size_t bytes) override { return allocate_zeroed(bytes); }
  void clear(void* data, size_t bytes) override { std::memset(data, 0, bytes); }
  void upload(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }

  std::unique_ptr<MlpKernels> mlp_kernels(const MlpProblem& problem) override {
    return std::make_unique<CpuMlpKernels>(problem, *instructions_.routines, threads_);
  }

 private:
  InstructionSet instructions_;
  int threads_;
};

}  // namespace

std::vector<InstructionSet> instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
      sets.push_back({"avx512", &avx512::routines()});
    }
    sets.push_back({"avx2", &avx2::routines()});
  }
#endif
  sets.push_back({"baseline", &baseline::routines()});
  return sets;
}

int available_threads() { return omp_get_max_threads(); }

std::unique_ptr<Device> make_cpu_device(InstructionSet instructions, int threads) {
  return std::make_unique<CpuDevice>(instructions, threads);
}

std::vector<float> predict_on_host(const Shape& shape, std::span<const float> weights,
                                   std::span<const float> inputs) {
  const size_t count = inputs.size() / shape.layers[0].inputs;
  std::vector<float> outputs(count * shape.layers[shape.last()].outputs);
  const size_t floats = dense_scratch_floats<kCpuChunkRows>(shape);
  const DeviceMemory memory = allocate_zeroed(floats * sizeof(float));
  auto* aligned = reinterpret_cast<float*>(memory.get());
  std::ranges::copy(weights, aligned);
  instruction_sets().front().routines->predict({.shape = &shape,
                                                .weights = aligned,
                                                .inputs = inputs.data(),
                                                .outputs = outputs.data(),
                                                .buffers = aligned + shape.size(),
                                                .count = static_cast<int>(count)});
  return outputs;
}

Scores score_on_host(const EventView& events, std::vector<float> outputs,
                     std::span<const float> standings) {
  std::vector<Ranked> scratch(size_t{2} * events.count);
  return baseline::routines().score(events, outputs.data(), standings.data(), scratch.data());
}

}  // namespace lockstep::kernels
