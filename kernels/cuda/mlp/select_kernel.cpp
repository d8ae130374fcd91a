#include "kernels/cuda/mlp/select_kernel.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "kernels/common/mlp/step_thresholds.hpp"
#include "kernels/cuda/mlp/fp32/layout.hpp"
#include "kernels/cuda/mlp/layerwise/schedule.hpp"
#include "kernels/cuda/mlp/online/layout.hpp"
#include "kernels/cuda/mlp/tensor_core/plan.hpp"

namespace lockstep::kernels::cuda {
namespace {

// With fewer warps than this on a multiprocessor, online training is slower than a block's.
constexpr int kMinOnlineBlocks = 4;

// Returns nothing if the network takes too much shared memory.
std::optional<OnlinePlan> plan_online(const MlpJob& job, const EventView& events,
                                      const SharedMemory& memory) {
  const MlpShape& shape = job.shape;
  const OnlineVariant* variant = std::ranges::find_if(kOnlineVariants, [&](const OnlineVariant& v) {
    if (v.units == 0) return true;
    return !needs_moments(job) && shape.depth > 1 && shape.layers[0].inputs <= v.inputs &&
           shape.layers[0].outputs <= v.lanes * v.units &&
           (v.jobs_per_warp() == 1 || has_single_output(shape));
  });
  const int floats = OnlineLayout::of(job, events, *variant).floats;
  if (floats > memory.available_to_each(kMinOnlineBlocks) / 4) return std::nullopt;
  int blocks = kMinOnlineBlocks;
  while (blocks < variant->blocks_per_sm() && 4 * floats <= memory.available_to_each(2 * blocks)) {
    blocks *= 2;
  }
  return OnlinePlan{static_cast<int>(variant - kOnlineVariants), blocks,
                    std::max(4 * floats, sort_bytes(1))};
}

SharedMemory shared_memory_of(const cudaDeviceProp& gpu) {
  return {static_cast<int>(gpu.sharedMemPerMultiprocessor), max_shared_bytes(gpu)};
}

// cuBLAS and tensor cores compute only plain weighted sums, and have no L-BFGS.
bool suits_gemm(const MlpShape& shape, int batch_size) {
  return shape.neuron_input == NeuronInput::kSum && batch_size != kLbfgsBatch;
}

int units_of(const MlpShape& shape) {
  int units = shape.layers[0].inputs;
  for (int l = 0; l < shape.depth; ++l) units += shape.layers[l].outputs;
  return units;
}

}  // namespace

KernelPlan select_kernel(const MlpShape& shape, const TrainConfig& config,
                         const MlpProblem& problem, const cudaDeviceProp& gpu) {
  const auto layerwise = [&] {
    return LayerwisePlan{layerwise_kind({shape, config}, problem, max_shared_bytes(gpu))};
  };
  if (!MlpJob{shape, config}.is_basic()) return layerwise();
  const bool is_gemm = suits_gemm(shape, config.batch_size);
  const int64_t step = int64_t{shape.size()} * std::min(config.batch_size, problem.train.count);
  if (is_gemm && suits_cublas(units_of(shape), step)) return CublasPlan{};
  if (is_gemm && outgrows_a_block(step, problem.mixed_precision)) return layerwise();
  const SharedMemory memory = shared_memory_of(gpu);
  if (config.batch_size == 1) {
    if (const auto online = plan_online({shape, config}, problem.train, memory)) return *online;
  }
  if (problem.mixed_precision && is_gemm) {
    const auto plan = plan_tensor_cores(shape, config, RecordLayout::of(problem.train), memory);
    if (!plan) return layerwise();
    return *plan;
  }
  const int bytes = Fp32Offsets::of(shape, memory.per_block).bytes;
  const int blocks = bytes <= memory.available_to_each(kFp32BlocksPerSm) ? kFp32BlocksPerSm : 1;
  return Fp32Plan{config.uses_lbfgs(), blocks, bytes};
}

std::string kernel_name(const KernelPlan& plan) {
  if (const auto* tensor_cores = std::get_if<TensorCorePlan>(&plan)) {
    constexpr std::array kKinds{"short chunks", "whole chunks", "chained"};
    return std::string("tensor cores, ") + kKinds.at(static_cast<size_t>(tensor_cores->kind)) +
           ", " + std::to_string(tensor_cores->warps * kWarpSize) + " threads";
  }
  if (const auto* online = std::get_if<OnlinePlan>(&plan)) {
    return kOnlineVariants[online->variant].units > 0 ? "online, registers"
                                                      : "online, shared memory";
  }
  if (const auto* layerwise = std::get_if<LayerwisePlan>(&plan)) {
    return layerwise->kind == LayerwiseKind::kFused ? "layerwise, fused" : "layerwise, tiled";
  }
  if (std::holds_alternative<CublasPlan>(plan)) return "cuBLAS";
  return std::get<Fp32Plan>(plan).lbfgs ? "float32, L-BFGS" : "float32";
}

}  // namespace lockstep::kernels::cuda
