// Sorts a population into launches of like blocks, and runs them side by side.
#include "kernels/cuda/mlp_kernels.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <thread>
#include <vector>

#include "kernels/common/mlp/saturation.hpp"
#include "kernels/cuda/dense_plan.hpp"
#include "kernels/cuda/launch.hpp"
#include "kernels/cuda/runtime.hpp"
#include "kernels/cuda/tile_plan.hpp"

namespace lockstep::kernels {
namespace {

// Deltas are scaled so that an error of 1 on the heaviest event is at most this. Float16 then has
// a factor of 1,000 above it and 10^6 below it in full precision.
constexpr float kUnitDelta = 64;

// Blocks that can share a launch. The heaviest kind sorts first.
struct BlockKind {
  bool tiles;
  int per_multiprocessor;
  int warps;

  auto operator<=>(const BlockKind&) const = default;
};

struct Group {
  std::vector<MlpJob> jobs;
  int shared_bytes = 0;
};

class CudaMlpKernels final : public MlpKernels {
 public:
  CudaMlpKernels(Device& device, const cudaDeviceProp& properties, const MlpProblem& problem)
      : device_(device), properties_(properties) {
    launch_.problem = problem;
    launch_.stop = stop_.get();
    dense_capacity_ = raise_shared_limit(dense_training_kernel());
    if (!problem.mixed_precision) return;
    tile_capacity_ = raise_shared_limit(tile_training_kernel());
    launch_.train_halves = allocate_halves(problem.train);
    launch_.validation_halves = allocate_halves(problem.validation);
    launch_kernel(halves_kernel(), {size_t{8} * properties_.multiProcessorCount, 256}, launch_);
    launch_.delta_scale = std::exp2(std::floor(std::log2(kUnitDelta / problem.largest_weight)));
  }

  size_t scratch_floats(const Shape& shape, int /*batch_size*/) const override {
    const size_t dense = dense_scratch_floats<kCudaChunkRows>(shape);
    return uses_tensor_cores(shape) ? std::max(dense, tile_plan(shape).scratch_floats()) : dense;
  }

  void initialise(std::span<const MlpJob> jobs) override { run_once(initialise_kernel(), jobs); }
  void inspect(std::span<const MlpJob> jobs) override { run_once(inspect_kernel(), jobs); }

  void train(std::span<const MlpJob> jobs, const StopSignal& stop) override {
    const std::map<BlockKind, Group> groups = sort_into_groups(jobs);
    std::vector<MlpJob> ordered;
    for (const auto& [kind, group] : groups) {
      ordered.insert(ordered.end(), group.jobs.begin(), group.jobs.end());
    }
    while (streams_.size() < groups.size()) streams_.push_back(make_stream());
    MlpLaunch launch = with_jobs(ordered);
    set_stop(stop.raised());
    auto stream = streams_.begin();
    for (const auto& [kind, group] : groups) {
      launch.shared_capacity = kind.tiles ? tile_capacity_ : dense_capacity_;
      launch_kernel(
          kind.tiles ? tile_training_kernel() : dense_training_kernel(),
          {group.jobs.size(), kind.warps * kWarpSize, group.shared_bytes, (stream++)->get()},
          launch);
      launch.jobs += group.jobs.size();
    }
    for (const CudaStream& running : streams_) await(running.get(), stop);
  }

 private:
  TilePlan tile_plan(const Shape& shape) const {
    return TilePlan::of(shape, launch_.problem.train.target_count, tile_capacity_);
  }

  bool uses_tensor_cores(const Shape& shape) const {
    return launch_.problem.mixed_precision && shape.neuron_input == NeuronInput::kSum &&
           tile_plan(shape).bytes <= tile_capacity_;
  }

  // Returns the dynamic shared memory that a block of this kernel can have.
  int raise_shared_limit(MlpKernel kernel) const {
    const auto capacity = static_cast<int>(properties_.sharedMemPerBlockOptin -
                                           attributes_of(kernel).sharedSizeBytes);
    check(cudaFuncSetAttribute(address_of(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize,
                               capacity),
          "reserving shared memory");
    return capacity;
  }

  uint16_t* allocate_halves(const EventView& events) {
    const size_t bytes = sizeof(uint16_t) * events.count * padded(events.input_count);
    return reinterpret_cast<uint16_t*>(halves_.emplace_back(device_.allocate(bytes)).get());
  }

  // One block's appetite for shared memory would otherwise thin out its whole launch.
  std::map<BlockKind, Group> sort_into_groups(std::span<const MlpJob> jobs) const {
    std::map<BlockKind, Group> groups;
    for (const MlpJob& job : jobs) {
      const bool tiles = uses_tensor_cores(job.shape);
      const TilePlan plan = tiles ? tile_plan(job.shape) : TilePlan{};
      const int warps = tiles ? plan.warps : kDenseWarps;
      const int bytes = tiles ? plan.bytes : DensePlan::of(job.shape, dense_capacity_).bytes;
      const size_t overhead = properties_.sharedMemPerMultiprocessor -
                              static_cast<size_t>(tiles ? tile_capacity_ : dense_capacity_);
      const auto fit =
          static_cast<int>(properties_.sharedMemPerMultiprocessor / (bytes + overhead));
      Group& group = groups[{tiles, std::min(fit, kMaxWarps / std::max(warps, 1)), warps}];
      group.jobs.push_back(job);
      group.shared_bytes = std::max(group.shared_bytes, bytes);
    }
    for (auto& [kind, group] : groups) {
      std::ranges::stable_sort(group.jobs, std::greater{}, remaining_work);
    }
    return groups;
  }

  MlpLaunch with_jobs(std::span<const MlpJob> jobs) {
    if (jobs.size() > job_capacity_) {
      jobs_ = device_.allocate(jobs.size_bytes());
      job_capacity_ = jobs.size();
    }
    device_.upload(jobs_.get(), jobs.data(), jobs.size_bytes());
    MlpLaunch launch = launch_;
    launch.jobs = reinterpret_cast<const MlpJob*>(jobs_.get());
    return launch;
  }

  void run_once(MlpKernel kernel, std::span<const MlpJob> jobs) {
    if (jobs.empty()) return;
    launch_kernel(kernel, {jobs.size(), kDenseWarps * kWarpSize}, with_jobs(jobs));
    check(cudaStreamSynchronize(nullptr), "running a kernel");
  }

  void set_stop(bool raised) { *static_cast<volatile int*>(stop_.get()) = raised ? 1 : 0; }

  void await(cudaStream_t stream, const StopSignal& stop) {
    cudaError_t status = cudaSuccess;
    while ((status = cudaStreamQuery(stream)) == cudaErrorNotReady) {
      if (stop.raised()) set_stop(true);
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    check(status, "training");
  }

  Device& device_;
  const cudaDeviceProp& properties_;
  MappedFlag stop_ = make_mapped_flag();
  MlpLaunch launch_{};
  int dense_capacity_ = 0;
  int tile_capacity_ = 0;
  std::vector<DeviceMemory> halves_;
  std::vector<CudaStream> streams_;
  DeviceMemory jobs_{nullptr, nullptr};
  size_t job_capacity_ = 0;
};

}  // namespace

std::unique_ptr<MlpKernels> make_cuda_mlp_kernels(Device& device, const cudaDeviceProp& properties,
                                                  const MlpProblem& problem) {
  return std::make_unique<CudaMlpKernels>(device, properties, problem);
}

}  // namespace lockstep::kernels
