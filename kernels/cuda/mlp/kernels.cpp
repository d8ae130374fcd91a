// Shares a population out between the block kernels and cuBLAS, and brings the events to both.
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

namespace lockstep::kernels {
namespace {

// Deltas are scaled so that an error of 1 on the heaviest event is at most this. Float16 then has
// a factor of 1,000 above it and 10^6 below it in full precision.
constexpr float kUnitDelta = 64;

float delta_scale_of(const MlpProblem& problem) {
  if (!problem.mixed_precision) return 1;
  return std::exp2(std::floor(std::log2(kUnitDelta / problem.largest_weight)));
}

// Jobs that see the events in the same order.
struct Cohort {
  Key key;
  int epoch;
  std::vector<MlpJob> jobs;

  Shuffle shuffle(const MlpProblem& problem) const {
    return Shuffle::of_epoch(key, epoch, problem.train.count);
  }
};

class Cohorts {
 public:
  void add(const MlpJob& job, int epoch) {
    const Key key = job.recipe.key;
    const auto entry = cohorts_.try_emplace({epoch, key.low, key.high}, Cohort{key, epoch}).first;
    entry->second.jobs.push_back(job);
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [name, cohort] : cohorts_) visit(cohort);
  }

  bool empty() const { return cohorts_.empty(); }

 private:
  std::map<std::tuple<int, uint32_t, uint32_t>, Cohort> cohorts_;
};

class CudaMlpKernels final : public MlpKernels {
 public:
  CudaMlpKernels(Device& device, const cudaDeviceProp& properties, const MlpProblem& problem,
                 int threads)
      : device_(device),
        problem_(problem),
        scheduler_(properties, problem_),
        launch_{.problem = problem,
                .window = Window::whole(problem),
                .shared_capacity = scheduler_.shared_capacity(),
                .record = RecordLayout::of(problem.train),
                .delta_scale = delta_scale_of(problem)},
        blocks_(device),
        large_({problem_, launch_.delta_scale, properties.multiProcessorCount}) {
    if (problem.streamed) {
      streamer_ = std::make_unique<EventStreamer>(device, problem_, threads);
    } else if (problem.mixed_precision) {
      launch_.train_records = make_records(problem.train);
      launch_.validation_records = make_records(problem.validation);
    }
  }

  size_t scratch_floats(const Shape& shape, int batch_size) const override {
    size_t floats = dense_scratch_floats<kCudaChunkRows>(shape);  // which inspect always needs
    if (scheduler_.is_large(shape, batch_size)) {
      floats = std::max(floats, LargeNetwork::scratch_floats(problem_, shape, batch_size));
    } else if (problem_.mixed_precision) {
      floats = std::max(floats, tile_scratch_floats(shape));
    }
    return kCarriedFloats + floats;
  }

  int longest_batch() const override {
    return streamer_ ? streamer_->longest_batch() : problem_.train.count;
  }

  std::string describe(const MlpJob& job) const override {
    return scheduler_.is_large(job.shape, job.recipe.batch_size) ? "cuBLAS" : "a block each";
  }

  void initialise(std::span<const MlpJob> jobs) override {
    blocks_.run_once(initialise_kernel(), jobs, launch_);
  }

  void inspect(std::span<const MlpJob> jobs) override {
    if (!streamer_) {
      blocks_.run_once(inspect_kernel(), jobs, launch_);
      return;
    }
    Cohorts cohorts;
    for (const MlpJob& job : jobs) cohorts.add(job, 0);
    cohorts.for_each([&](const Cohort& cohort) {
      MlpLaunch launch = launch_;
      launch.problem.train = streamer_->send_first(cohort.shuffle(problem_),
                                                   std::min(kProbeEvents, problem_.train.count));
      blocks_.run_once(inspect_kernel(), cohort.jobs, launch);
    });
  }

  // Trains the jobs that the host must take from epoch to epoch, and loads the others. Returns
  // whether start() has any to launch.
  bool begin(std::span<const MlpJob> jobs, const StopSignal& stop) {
    large_.keep_only(jobs);
    if (streamer_) {
      train_streamed(jobs, stop);
      return false;
    }
    const Shares shares = share_out(jobs);
    train_large(shares.large, stop);
    blocks_.load(scheduler_.timetable(shares.others), launch_);
    return true;
  }

  BlockTrainer* start() {
    blocks_.start(launch_);
    return &blocks_;
  }

 private:
  struct Shares {
    std::vector<MlpJob> large;
    std::vector<const MlpJob*> others;
  };

  Shares share_out(std::span<const MlpJob> jobs) const {
    Shares shares;
    for (const MlpJob& job : jobs) {
      if (scheduler_.is_large(job.shape, job.recipe.batch_size)) {
        shares.large.push_back(job);
      } else {
        shares.others.push_back(&job);
      }
    }
    return shares;
  }

  // The epoch that the job wants next, if any.
  std::optional<int> next_epoch(MlpJob job) const {
    Progress progress{};
    device_.download(&progress, job.progress, sizeof progress);
    job.progress = &progress;
    return wants_epoch(job) ? std::optional(progress.epoch) : std::nullopt;
  }

  // A few at a time and to their ends, so that an interruption finds the earlier ones finished.
  void train_large(const std::vector<MlpJob>& jobs, const StopSignal& stop) {
    std::vector<MlpJob> active;
    for (auto waiting = jobs.begin(); !stop.raised();) {
      std::erase_if(active, [&](const MlpJob& job) { return !next_epoch(job); });
      for (; waiting != jobs.end() && active.size() < LargeTrainer::kSideBySide; ++waiting) {
        if (next_epoch(*waiting)) active.push_back(*waiting);
      }
      if (active.empty()) return;
      large_.run_window(active, launch_);
    }
  }

  void train_streamed(std::span<const MlpJob> jobs, const StopSignal& stop) {
    while (!stop.raised()) {
      Cohorts cohorts;
      for (const MlpJob& job : jobs) {
        if (const std::optional<int> epoch = next_epoch(job)) cohorts.add(job, *epoch);
      }
      if (cohorts.empty()) return;
      cohorts.for_each([&](const Cohort& cohort) {
        if (!stop.raised()) stream_epoch(cohort);
      });
    }
  }

  void stream_epoch(const Cohort& cohort) {
    const Shares shares = share_out(cohort.jobs);
    int longest = 1;
    for (const MlpJob& job : cohort.jobs) {
      longest = std::max(longest, job.recipe.batch_size);
    }
    blocks_.load(scheduler_.timetable(shares.others), launch_);
    streamer_->send_epoch(cohort.shuffle(problem_), longest, launch_, [&](const MlpLaunch& launch) {
      blocks_.start(launch);
      large_.run_window(shares.large, launch);
      BlockTrainer::await({&blocks_}, NeverStop());
    });
  }

  std::byte* make_records(const EventView& events) {
    const size_t bytes = static_cast<size_t>(events.count) * launch_.record.stride;
    std::byte* records = records_.emplace_back(device_.allocate(bytes)).get();
    write_records({events, launch_.record, records, true}, device_);
    return records;
  }

  Device& device_;
  MlpProblem problem_;
  Scheduler scheduler_;
  MlpLaunch launch_;
  BlockTrainer blocks_;
  LargeTrainer large_;
  std::vector<DeviceMemory> records_;
  std::unique_ptr<EventStreamer> streamer_;  // unless the events are on the device
};

}  // namespace

// Events may take half of the memory, which leaves the networks room to keep the GPU busy.
bool cuda::should_stream(const Device& device, const MlpProblem& problem) {
  const size_t events = static_cast<size_t>(problem.train.count) + problem.validation.count;
  return events > 2 * kFewestInAWindow &&
         events * bytes_per_event(problem) > device.free_memory() / 2;
}

std::unique_ptr<MlpKernels> cuda::make_mlp_kernels(Device& device, const MlpProblem& problem) {
  return std::make_unique<CudaMlpKernels>(device, gpu_properties(device), problem,
                                          device.properties().host_threads);
}

// All are loaded before any starts, as a copy to the device waits for the kernels that run.
void cuda::train_mlps(Device& /*device*/, std::span<const MlpShare> shares,
                      const StopSignal& stop) {
  std::vector<CudaMlpKernels*> loaded;
  for (const MlpShare& share : shares) {
    auto& kernels = dynamic_cast<CudaMlpKernels&>(*share.kernels);
    if (kernels.begin(share.jobs, stop)) loaded.push_back(&kernels);
  }
  if (stop.raised()) return;
  std::vector<BlockTrainer*> running(loaded.size());
  std::ranges::transform(loaded, running.begin(), &CudaMlpKernels::start);
  BlockTrainer::await(running, stop);
}

}  // namespace lockstep::kernels
