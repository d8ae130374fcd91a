// This file trains MLPs on a GPU, in blocks or through cuBLAS, and brings the events to both.
#include "kernels/common/mlp/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "kernels/common/mlp/epochs.hpp"
#include "kernels/common/mlp/saturation.hpp"
#include "kernels/cuda/mlp/block_trainer.hpp"
#include "kernels/cuda/mlp/cublas/trainer.hpp"
#include "kernels/cuda/mlp/event_streamer.hpp"
#include "kernels/cuda/mlp/launcher.hpp"
#include "kernels/cuda/mlp/select_kernel.hpp"
#include "kernels/cuda/mlp/tensor_core/plan.hpp"

namespace lockstep::kernels::cuda {
namespace {

// Deltas are scaled so that an error of 1 on the heaviest event is at most this. Float16 then has
// a factor of 1,000 above it and 10^6 below it in full precision.
constexpr float kUnitDelta = 64;

float delta_scale_of(const MlpProblem& problem) {
  if (!problem.mixed_precision) return 1;
  return std::exp2(std::floor(std::log2(kUnitDelta / problem.largest_weight)));
}

// Jobs with the same epoch and random key see the events in the same order, and share one transfer.
using JobsByOrder = std::map<std::tuple<int, uint32_t, uint32_t>, std::vector<MlpJob>>;

// Returns the epoch that the job needs next, or nothing if it has ended.
std::optional<int> next_epoch(Device& device, MlpJob job) {
  MlpProgress progress{};
  device.download(&progress, job.progress, sizeof progress);
  job.progress = &progress;
  return needs_epoch(job) ? std::optional(progress.epoch) : std::nullopt;
}

class CudaMlpKernels final : public MlpKernels {
 public:
  CudaMlpKernels(Device& device, const MlpProblem& problem)
      : device_(device),
        gpu_(gpu_properties(device)),
        problem_(problem),
        launch_{.problem = problem,
                .window = Window::whole(problem),
                .shared_capacity = max_shared_bytes(gpu_),
                .record = RecordLayout::of(problem.train),
                .delta_scale = delta_scale_of(problem)},
        blocks_(device),
        cublas_(gpu_.multiProcessorCount) {
    if (problem.streamed) {
      streamer_ = std::make_unique<EventStreamer>(device, problem_);
    } else if (problem.mixed_precision) {
      launch_.train_records = make_records(problem.train);
      launch_.validation_records = make_records(problem.validation);
    }
  }

  size_t scratch_floats(const MlpJob& job) const override {
    const MlpShape& shape = job.shape;
    const int batch_size = job.config.batch_size;
    size_t floats = fp32_scratch_floats<kCudaChunkRows>(shape);  // inspect() always needs this.
    const KernelPlan plan = select_kernel(shape, job.config, problem_, gpu_);
    if (std::holds_alternative<LayerwisePlan>(plan)) {
      floats = std::max(floats, LayerwiseLayout::of(job, problem_).bytes / sizeof(float));
    } else if (std::holds_alternative<CublasPlan>(plan)) {
      floats = std::max(floats, CublasTrainer::scratch_floats(problem_, shape, batch_size));
    } else if (const auto* tensor_cores = std::get_if<TensorCorePlan>(&plan)) {
      const int batch = std::min(batch_size, problem_.train.count);
      floats = std::max(floats, tensor_core_scratch_floats(batch, *tensor_cores));
    }
    return kCarriedFloats + floats;
  }

  int max_batch_size() const override {
    return streamer_ ? streamer_->max_batch_size() : problem_.train.count;
  }

  std::string describe(const MlpJob& job) const override {
    return kernel_name(select_kernel(job.shape, job.config, problem_, gpu_));
  }

  void initialise(std::span<const MlpJob> jobs) override {
    blocks_.start_once(initialise_kernel(), jobs, launch_);
  }

  void inspect(std::span<const MlpJob> jobs) override {
    if (!streamer_) {
      blocks_.start_once(inspect_kernel(), jobs, launch_);
      return;
    }
    JobsByOrder groups;
    for (const MlpJob& job : jobs) {
      groups[{0, job.config.key.low, job.config.key.high}].push_back(job);
    }
    for (const auto& [order, group] : groups) {
      const Shuffle shuffle = Shuffle::of_epoch(group[0].config.key, 0, problem_.train.count);
      MlpLaunch launch = launch_;
      launch.problem.train =
          streamer_->send_first(shuffle, std::min(kProbeEvents, problem_.train.count));
      blocks_.start_once(inspect_kernel(), group, launch);
      check(cudaStreamSynchronize(nullptr), "running a kernel");  // The next reuses the buffer.
    }
  }

  // Trains the jobs that the host must take from epoch to epoch, and loads any others.
  std::optional<LoadedJobs> begin(std::span<const MlpJob> jobs, size_t concurrent,
                                  const StopSignal& stop) {
    cublas_.keep_only(jobs);
    if (streamer_) {
      train_streamed(jobs, stop);
      return std::nullopt;
    }
    plan_ = plan_launches(jobs, problem_, gpu_, concurrent);
    train_with_cublas(plan_.cublas_jobs, stop);
    blocks_.load(plan_, launch_);
    return LoadedJobs{&blocks_, &plan_, launch_};
  }

 private:
  // Trains a few jobs at a time to their ends, so an interruption finds the earlier ones finished.
  void train_with_cublas(const std::vector<MlpJob>& jobs, const StopSignal& stop) {
    std::vector<MlpJob> active;
    for (auto waiting = jobs.begin(); !stop.raised();) {
      std::erase_if(active, [&](const MlpJob& job) { return !next_epoch(device_, job); });
      for (; waiting != jobs.end() && active.size() < CublasTrainer::kMaxConcurrent; ++waiting) {
        if (next_epoch(device_, *waiting)) active.push_back(*waiting);
      }
      if (active.empty()) return;
      cublas_.run_window(active, launch_);
    }
  }

  void train_streamed(std::span<const MlpJob> jobs, const StopSignal& stop) {
    while (!stop.raised()) {
      JobsByOrder groups;
      for (const MlpJob& job : jobs) {
        const std::optional<int> epoch = next_epoch(device_, job);
        if (epoch) groups[{*epoch, job.config.key.low, job.config.key.high}].push_back(job);
      }
      if (groups.empty()) return;
      for (const auto& [order, group] : groups) {
        if (!stop.raised()) stream_epoch(group, std::get<0>(order));
      }
    }
  }

  void stream_epoch(std::span<const MlpJob> jobs, int epoch) {
    int longest = 1;
    for (const MlpJob& job : jobs) longest = std::max(longest, job.config.batch_size);
    const LaunchPlan plan = plan_launches(jobs, problem_, gpu_, jobs.size());
    blocks_.load(plan, launch_);
    const Shuffle shuffle = Shuffle::of_epoch(jobs[0].config.key, epoch, problem_.train.count);
    Launcher launcher(device_);
    streamer_->send_epoch(shuffle, longest, launch_, [&](const MlpLaunch& launch) {
      launcher.run(std::array{LoadedJobs{&blocks_, &plan, launch}}, NeverStop());
      cublas_.run_window(plan.cublas_jobs, launch);
    });
  }

  std::byte* make_records(const EventView& events) {
    const size_t bytes = static_cast<size_t>(events.count) * launch_.record.stride;
    std::byte* records = records_.emplace_back(device_.allocate(bytes)).get();
    write_records({events, launch_.record, records, true}, device_);
    return records;
  }

  Device& device_;
  const cudaDeviceProp& gpu_;
  MlpProblem problem_;
  MlpLaunch launch_;
  BlockTrainer blocks_;
  LaunchPlan plan_;
  CublasTrainer cublas_;
  std::vector<DeviceMemory> records_;
  std::unique_ptr<EventStreamer> streamer_;  // It is null if the events are on the device.
};

}  // namespace

// Events may take half of the memory, which leaves the networks room to keep the GPU busy.
bool should_stream(const Device& device, const MlpProblem& problem) {
  const size_t events = static_cast<size_t>(problem.train.count) + problem.validation.count;
  return events > 2 * kMinWindowEvents &&
         events * bytes_per_event(problem) > device.free_memory() / 2;
}

std::unique_ptr<MlpKernels> make_mlp_kernels(Device& device, const MlpProblem& problem) {
  return std::make_unique<CudaMlpKernels>(device, problem);
}

void train_mlps(Device& device, std::span<const MlpJobGroup> groups, const StopSignal& stop) {
  size_t count = 0;
  for (const MlpJobGroup& group : groups) count += group.jobs.size();
  std::vector<LoadedJobs> all;
  for (const MlpJobGroup& group : groups) {
    auto& kernels = dynamic_cast<CudaMlpKernels&>(*group.kernels);
    if (const std::optional<LoadedJobs> loaded = kernels.begin(group.jobs, count, stop)) {
      all.push_back(*loaded);
    }
  }
  if (all.empty() || stop.raised()) return;
  Launcher launcher(device);
  if (!launcher.is_limited()) {
    launcher.run(all, stop);
    return;
  }
  for (const MlpJobGroup& group : groups) {
    for (const MlpJob& job : group.jobs) {
      while (next_epoch(device, job)) {
        if (stop.raised()) return;
        launcher.run(all, stop);
      }
    }
  }
}

}  // namespace lockstep::kernels::cuda
