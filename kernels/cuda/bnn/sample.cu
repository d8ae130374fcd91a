// These kernels run HMC for Bayesian networks. A chain has one or more blocks, and stays on chip.
#include <array>
#include <utility>

#include "kernels/common/bnn/density.hpp"
#include "kernels/cuda/bnn/tensor_core_sums.cuh"

namespace lockstep::kernels::cuda {
namespace {

__device__ float* floats_at(const BnnLaunch& launch, BufferLocation location) {
  std::byte* memory =
      location.on_chip ? ptx::shared_memory() : launch.scratch + blockIdx.x * launch.scratch_bytes;
  return reinterpret_cast<float*>(memory + location.offset);
}

template <class Item>
__device__ void copy_to_shared(Item& to, const Item& from) {
  BlockTeam::for_each(sizeof(Item) / sizeof(int), [&](int i) {
    reinterpret_cast<int*>(&to)[i] = reinterpret_cast<const int*>(&from)[i];
  });
}

// Calls sample(posterior, exchange, float32 sums, run) for each job, and that calls run(sums).
template <class Sample>
__device__ __forceinline__ void for_each_job(const BnnLaunch& launch, Sample sample) {
  __shared__ ChainJob job;
  __shared__ BnnPlan plan;
  ExchangeState exchange = ExchangeState::of(launch);
  for (int j = blockIdx.x / launch.blocks_per_chain; j < launch.job_count;
       j += gridDim.x / launch.blocks_per_chain) {
    __syncthreads();
    copy_to_shared(job, launch.jobs[j]);
    copy_to_shared(plan, launch.plans[launch.jobs[j].target]);
    __syncthreads();
    const Fp32Sums fp32(plan, launch, exchange, floats_at(launch, plan.work));
    sample(plan.posterior, exchange, fp32, [&]<class Sums>(const Sums& sums) {
      BlockTeam team;
      const BnnDensity<const Sums> density(plan.posterior, launch.events, sums);
      const bool reports = exchange.rank == 0;
      HmcSampler(team, density, job, floats_at(launch, plan.state), reports).run();
    });
  }
}

__global__ void __launch_bounds__(kBnnThreads, 2)
    sample_in_float32(const __grid_constant__ BnnLaunch launch) {
  for_each_job(launch, [](const BnnPosterior& /*posterior*/, ExchangeState& /*exchange*/,
                          const Fp32Sums& fp32, auto run) { run(fp32); });
}

template <int kIndex>
constexpr BnnVariant kVariantAt = kBnnVariants[kIndex];

template <int kIndex, int kBlocks = kVariantAt<kIndex>.blocks_per_sm>
__global__ void __launch_bounds__(kBnnThreads, kBlocks)
    sample_on_tensor_cores(const __grid_constant__ BnnLaunch launch) {
#if __CUDA_ARCH__ >= 800
  for_each_job(launch, [&](const BnnPosterior& posterior, ExchangeState& exchange,
                           const Fp32Sums& fp32, auto run) {
    run(TensorCoreSums<kVariantAt<kIndex>>(launch, posterior, exchange, fp32));
  });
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
        i / (4 * kWarpSize * pairs) * kTileEvents + lane / 8 * 4 + 2 * half + lane / 4 % 2;
    const auto input = [&](int row) {
      return row <= events.inputs ? *events.at(event, row) : 0.0F;
    };
    const int row = group * BnnVariant::kGroup + lane % 4 * 2;
    launch.records[i] = ptx::pack(input(row), input(row + 1));
  }
}

}  // namespace

BnnKernel bnn_kernel(int variant) {
  return [=]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{ptx::entry(sample_on_tensor_cores<kIndex>)...,
                      ptx::entry(sample_in_float32)}[variant];
  }
  (std::make_index_sequence<kFp32Variant>{});
}

BnnKernel one_block_bnn_kernel() { return ptx::entry(sample_on_tensor_cores<0, 1>); }
Kernel<BnnRecordsLaunch> bnn_records_kernel() { return ptx::entry(write_bnn_records); }

}  // namespace lockstep::kernels::cuda
