// HMC for Bayesian networks. A chain has a block, or several, and its trajectories stay on chip.
#include <utility>

#include "kernels/common/bnn/density.hpp"
#include "kernels/cuda/bnn/tensor_core_sums.cuh"

namespace lockstep::kernels {
namespace {

__device__ float* floats_at(const BnnLaunch& launch, Berth berth) {
  std::byte* memory =
      berth.on_chip ? ptx::block_memory() : launch.scratch + blockIdx.x * launch.scratch_bytes;
  return reinterpret_cast<float*>(memory + berth.offset);
}

template <class Item>
__device__ void share(Item& to, const Item& from) {
  BlockTeam::for_each(sizeof(Item) / sizeof(int), [&](int i) {
    reinterpret_cast<int*>(&to)[i] = reinterpret_cast<const int*>(&from)[i];
  });
}

// Calls sample(posterior, post, float32 sums, run) for each job, and that calls run(sums).
template <class Sample>
__device__ __forceinline__ void for_each_job(const BnnLaunch& launch, Sample sample) {
  __shared__ ChainJob job;
  __shared__ BnnPlan plan;
  ChainPost post = ChainPost::of(launch);
  for (int j = blockIdx.x / launch.spread; j < launch.job_count; j += gridDim.x / launch.spread) {
    __syncthreads();
    share(job, launch.jobs[j]);
    share(plan, launch.plans[launch.jobs[j].target]);
    __syncthreads();
    const FloatSums exact(plan, launch, post, floats_at(launch, plan.work));
    sample(plan.posterior, post, exact, [&]<class Sums>(const Sums& sums) {
      BlockTeam team;
      const BnnDensity<const Sums> density(plan.posterior, launch.events, sums);
      const bool reports = post.rank == 0;
      Sampler(team, density, job, floats_at(launch, plan.state), reports).run();
    });
  }
}

__global__ void __launch_bounds__(kBnnThreads, 2)
    sample_in_float32(const __grid_constant__ BnnLaunch launch) {
  for_each_job(launch, [](const BnnPosterior& /*posterior*/, ChainPost& /*post*/,
                          const FloatSums& exact, auto run) { run(exact); });
}

template <int kIndex>
constexpr TensorClass kClassAt = kTensorClasses[kIndex];

template <int kIndex, int kBlocks = (kIndex < kClassesOfTwoBlocks ? 2 : 1)>
__global__ void __launch_bounds__(kBnnThreads, kBlocks)
    sample_on_tensor_cores(const __grid_constant__ BnnLaunch launch) {
#if __CUDA_ARCH__ >= 800
  for_each_job(
      launch, [&](const BnnPosterior& posterior, ChainPost& post, const FloatSums& exact,
                  auto run) { run(TensorSums<kClassAt<kIndex>>(launch, posterior, post, exact)); });
#endif
}

__global__ void write_bnn_records(const __grid_constant__ BnnRecordsLaunch launch) {
  const BnnEvents& events = launch.events;
  const int pairs = BnnRecordsLaunch::pairs_of(events);
  const size_t threads = static_cast<size_t>(gridDim.x) * blockDim.x;
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < launch.words(); i += threads) {
    const int half = i / 2 % 2;
    const int lane = i / 4 % kWarpSize;
    const int group = lesser<int>(i / (4 * kWarpSize) % pairs * 2 + i % 2,
                                  BnnRecordsLaunch::groups_of(events) - 1);
    const int event =
        i / (4 * kWarpSize * pairs) * kEventsAtATime + lane / 8 * 4 + 2 * half + lane / 4 % 2;
    const auto input = [&](int row) {
      return row <= events.inputs ? *events.at(event, row) : 0.0F;
    };
    const int row = group * TensorClass::kGroup + lane % 4 * 2;
    launch.records[i] = ptx::pack(input(row), input(row + 1));
  }
}

template <int... kIndex>
BnnKernel kernel_among(int network_class, std::integer_sequence<int, kIndex...> /*classes*/) {
  const BnnKernel all[] = {ptx::entry(sample_on_tensor_cores<kIndex>)...,
                           ptx::entry(sample_in_float32)};
  return all[network_class];
}

}  // namespace

BnnKernel bnn_kernel(int network_class) {
  return kernel_among(network_class, std::make_integer_sequence<int, kFloatClass>{});
}

BnnKernel roomy_bnn_kernel() { return ptx::entry(sample_on_tensor_cores<0, 1>); }

BnnRecordsKernel bnn_records_kernel() { return ptx::entry(write_bnn_records); }

}  // namespace lockstep::kernels
