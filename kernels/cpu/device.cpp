#include "kernels/cpu/device.hpp"

#include <omp.h>

#include <algorithm>
#include <cstring>

#include "kernels/common/likelihood/kernels.hpp"
#include "kernels/common/metrics/quantiles.hpp"
#include "kernels/common/mlp/kernels.hpp"
#include "kernels/cpu/bnn/kernels.hpp"
#include "kernels/cpu/host_memory.hpp"
#include "kernels/cpu/likelihood/kernels.hpp"
#include "kernels/cpu/mlp/simd_groups.hpp"
#include "kernels/cpu/parallel_for.hpp"

namespace lockstep::kernels {
namespace {

class CpuMlpKernels final : public MlpKernels {
 public:
  CpuMlpKernels(const MlpProblem& problem, const Routines& routines, int threads)
      : problem_(problem), routines_(routines), threads_(threads) {}

  size_t scratch_floats(const Shape& shape, int batch_size) const override {
    return routines_.scratch_floats(problem_, shape, batch_size);
  }

  int abreast(const Shape& shape, int batch_size) const override {
    return fits_a_lane(shape, batch_size) ? routines_.lanes : 1;
  }

  void initialise(std::span<const MlpJob> jobs) override {
    spread(jobs, threads_, [&](const MlpJob& job) { routines_.initialise(job); });
  }

  void inspect(std::span<const MlpJob> jobs) override {
    spread(jobs, threads_, [&](const MlpJob& job) { routines_.inspect(problem_, job); });
  }

  const MlpProblem& problem() const { return problem_; }

 private:
  MlpProblem problem_;
  const Routines& routines_;
  int threads_;
};

// The squads of all problems share one queue, longest first.
void train_squads(std::span<const MlpShare> shares, const Routines& routines, int threads,
                  const StopSignal& stop) {
  struct Item {
    const MlpProblem* problem;
    Squad squad;
    double work;
  };
  std::vector<Item> queue;
  for (const MlpShare& share : shares) {
    const MlpProblem& problem = dynamic_cast<const CpuMlpKernels&>(*share.kernels).problem();
    for (Squad& squad : form_squads(share.jobs, routines.lanes, threads)) {
      const double work = work_of(squad) * problem.train.count;
      queue.push_back({&problem, std::move(squad), work});
    }
  }
  std::ranges::stable_sort(queue, std::greater{}, &Item::work);
  spread(queue, threads, [&](const Item& item) {
    const Squad& squad = item.squad;
    if (trains_in_a_lane(*squad.front())) {
      routines.train_in_lanes(*item.problem, squad.data(), static_cast<int>(squad.size()), stop);
    } else {
      routines.train(*item.problem, *squad.front(), stop);
    }
  });
}

class CpuDevice final : public Device {
 public:
  CpuDevice(InstructionSet instructions, int threads)
      : instructions_(instructions), threads_(threads) {}

  std::string name() const override { return "cpu (" + std::string(instructions_.name) + ")"; }
  bool has_tensor_cores() const override { return false; }
  size_t parallelism() const override { return threads_; }
  size_t wave_size() const override { return 16 * parallelism(); }
  size_t wave_bytes() const override { return size_t{256} << 20; }

  void clear(void* data, size_t bytes) override { std::memset(data, 0, bytes); }
  void upload(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, size_t bytes) override { std::memcpy(to, from, bytes); }

  std::unique_ptr<MlpKernels> mlp_kernels(const MlpProblem& problem) override {
    return std::make_unique<CpuMlpKernels>(problem, *instructions_.routines, threads_);
  }

  void train_mlps(std::span<const MlpShare> shares, const StopSignal& stop) override {
    train_squads(shares, *instructions_.routines, threads_, stop);
  }

  std::unique_ptr<BnnKernels> bnn_kernels(const BnnEvents& events,
                                          bool /*mixed_precision*/) override {
    return make_cpu_bnn_kernels(events, *instructions_.routines, threads_);
  }

  std::unique_ptr<FitKernels> fit_kernels(const Formula& formula) override {
    return make_cpu_fit_kernels(formula, *instructions_.densities, threads_);
  }

  void fit_mixtures(std::span<const MixtureJob> jobs, const StopSignal& stop) override {
    fit_cpu_mixtures(jobs, *instructions_.densities, threads_, stop);
  }

  void look_up(const LookUpJob& job) override {
#pragma omp parallel for num_threads(threads_)
    for (int i = 0; i < job.count; ++i) job.answer(i);
  }

 protected:
  size_t spare_memory() const override { return spare_host_memory(); }
  DeviceMemory obtain(size_t bytes) override { return allocate_zeroed(bytes); }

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
      sets.push_back({"avx512", &avx512::routines(), &avx512::density_routines()});
    }
    sets.push_back({"avx2", &avx2::routines(), &avx2::density_routines()});
  }
#endif
  sets.push_back({"baseline", &baseline::routines(), &baseline::density_routines()});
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
  const Routines& routines = *instruction_sets().front().routines;
  const size_t floats = shape.size() + routines.prediction_floats(shape);
  const DeviceMemory memory = allocate_zeroed(floats * sizeof(float));
  auto* aligned = reinterpret_cast<float*>(memory.get());
  std::ranges::copy(weights, aligned);
  routines.predict({.shape = &shape,
                    .weights = aligned,
                    .inputs = inputs.data(),
                    .outputs = outputs.data(),
                    .scratch = aligned + shape.size(),
                    .count = static_cast<int>(count)});
  return outputs;
}

Scores score_on_host(const EventView& events, std::vector<float> outputs,
                     std::span<const float> standings, const CutSettings& cuts) {
  std::vector<Ranked> scratch(size_t{2} * events.count);
  return baseline::routines().score(events, outputs.data(), standings.data(), scratch.data(), cuts);
}

}  // namespace lockstep::kernels
