// This file decides which kernel samples which Bayesian network, in what memory and on how many
// blocks.
#include "kernels/common/bnn/kernels.hpp"

#include <array>
#include <set>
#include <vector>

#include "kernels/common/growing_memory.hpp"
#include "kernels/cuda/bnn/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels {
namespace {

constexpr int kBnnClasses = kFloatClass + 1;

bool holds(const TensorClass& largest, const BnnShape& shape) {
  for (int l = 0; l < lesser(shape.hidden, kBnnMostHidden); ++l) {
    if (shape.layers[l].outputs > largest.tiles * TensorClass::kTile) return false;
  }
  return shape.hidden >= 1 && shape.hidden <= largest.hidden &&
         shape.layers[0].inputs < largest.groups * TensorClass::kGroup &&
         shape.top().outputs <= TensorClass::kGroup;
}

// What a chain's block needs.
struct Needs {
  int network_class;
  BnnPlan plan;
  int shared_bytes;
  int scratch_bytes;
};

// The jobs of one kernel.
struct ClassLaunch {
  std::vector<ChainJob> jobs;
  int shared_bytes = 0;
  size_t scratch_bytes = 0;
  int mail_width = 2;
  size_t blocks = 0;
};

class CudaBnnKernels final : public BnnKernels {
 public:
  CudaBnnKernels(Device& device, const cudaDeviceProp& properties, const BnnEvents& events,
                 bool mixed_precision)
      : device_(device),
        events_(events),
        parts_(BnnParts::of(events.count).count),
        multiprocessors_(properties.multiProcessorCount),
        shared_capacity_(static_cast<int>(properties.sharedMemPerBlockOptin) - kStaticSharedBytes),
        plans_(device),
        jobs_(device),
        scratch_(device),
        mail_(device) {
    const auto takes_inputs = [&](const TensorClass& largest) {
      return events.inputs < largest.groups * TensorClass::kGroup;
    };
    if (!mixed_precision || std::ranges::none_of(kTensorClasses, takes_inputs)) return;
    BnnRecordsLaunch launch{events};
    records_ = device.allocate(launch.words() * sizeof(uint32_t));
    launch.records = reinterpret_cast<uint32_t*>(records_.get());
    launch_kernel(bnn_records_kernel(), {4 * multiprocessors_, kBnnThreads}, launch);
  }

  bool uses_tensor_cores(const BnnShape& shape) const override {
    return class_of(shape) != kFloatClass;
  }

  size_t scratch_bytes(const BnnPosterior& posterior) const override {
    return needs_of(posterior).scratch_bytes + sizeof(BnnPlan) + sizeof(ChainJob);
  }

  void run(std::span<const BnnPosterior> posteriors, std::span<const ChainJob> jobs) override {
    std::vector<BnnPlan> plans;
    std::vector<Needs> needs;
    for (const BnnPosterior& posterior : posteriors) {
      plans.push_back(needs.emplace_back(needs_of(posterior)).plan);
    }
    std::array<ClassLaunch, kBnnClasses> launches;
    for (const ChainJob& job : jobs) {
      const Needs& one = needs[job.target];
      ClassLaunch& launch = launches.at(one.network_class);
      launch.jobs.push_back(job);
      launch.shared_bytes = std::max(launch.shared_bytes, one.shared_bytes);
      launch.scratch_bytes = std::max<size_t>(launch.scratch_bytes, one.scratch_bytes);
      launch.mail_width = std::max(launch.mail_width, one.plan.posterior.summed());
    }
    const int spread = share_blocks(launches, jobs.size());
    start(launches, plans_.holding<BnnPlan>(plans), spread);
    for (int c = 0; c < kBnnClasses; ++c) {
      if (launches.at(c).jobs.empty()) continue;
      check(cudaStreamSynchronize(streams_.at(c).get()), "sampling");
    }
  }

 private:
  int class_of(const BnnShape& shape) const {
    if (!records_) return kFloatClass;
    const auto fits = [&](const TensorClass& largest) {
      return holds(largest, shape) && largest.shared_bytes() <= shared_capacity_;
    };
    return static_cast<int>(std::ranges::find_if(kTensorClasses, fits) -
                            std::begin(kTensorClasses));
  }

  Needs needs_of(const BnnPosterior& posterior) const {
    const int network_class = class_of(posterior.shape);
    const bool in_float32 = network_class == kFloatClass;
    Needs needs{network_class, {posterior, FloatLayout::of(posterior.shape, in_float32)}};
    if (!in_float32) needs.shared_bytes = kTensorClasses[network_class].shared_bytes();
    const auto berth = [&](int floats) {
      const int bytes = round_up<int>(floats * sizeof(float), kAllocationAlignment);
      const bool on_chip = needs.shared_bytes + bytes <= shared_capacity_;
      int& used = on_chip ? needs.shared_bytes : needs.scratch_bytes;
      used += bytes;
      return Berth{on_chip, used - bytes};
    };
    const int state = ChainState<float>::kArrays * posterior.dimension();
    // What each gradient uses most has the first claim on shared memory.
    if (in_float32) needs.plan.work = berth(needs.plan.layout.floats);
    needs.plan.state = berth(state);
    if (in_float32) return needs;
    // Energies may use the space in which gradients are added up.
    const TensorClass& largest = kTensorClasses[network_class];
    const int floats = needs.plan.layout.floats;
    const bool fits = largest.sums_at() + floats * int{sizeof(float)} <= largest.indices_at();
    needs.plan.work = fits ? Berth{true, largest.sums_at()} : berth(floats);
    return needs;
  }

  BnnKernel opened(BnnKernel kernel) {
    if (opened_.insert(kernel).second) {
      check(cudaFuncSetAttribute(address_of(kernel), cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 shared_capacity_),
            "reserving shared memory");
    }
    return kernel;
  }

  size_t resident_blocks(int network_class, int shared_bytes) {
    const void* kernel = address_of(opened(bnn_kernel(network_class)));
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, kBnnThreads, shared_bytes),
          "reading a kernel's occupancy");
    return blocks * multiprocessors_;
  }

  size_t letters_of(const ClassLaunch& launch) const {
    return launch.jobs.size() * 2 * parts_ * launch.mail_width;
  }

  // Sets each launch's blocks, and returns how many share a chain: the fewest that leave none with
  // more parts than it must have.
  int share_blocks(std::span<ClassLaunch> launches, size_t chains) {
    size_t room = SIZE_MAX;
    size_t letters = 0;
    size_t scratch = 0;
    for (int c = 0; c < kBnnClasses; ++c) {
      ClassLaunch& launch = launches[c];
      if (launch.jobs.empty()) continue;
      const size_t resident = resident_blocks(c, launch.shared_bytes);
      room = std::min(room, resident);
      // Scratch belongs to a block, which then goes on to further jobs.
      launch.blocks = std::min(launch.jobs.size(), launch.scratch_bytes > 0 ? resident : SIZE_MAX);
      letters += letters_of(launch);
      scratch += launch.blocks * launch.scratch_bytes;
    }
    const int most = static_cast<int>(std::clamp<size_t>(room / chains, 1, parts_));
    const int spread = divide_up(parts_, divide_up(parts_, most));
    const size_t held = mail_.bytes() + scratch_.bytes();
    const size_t wanted = std::max(letters * sizeof(Letter), mail_.bytes()) +
                          std::max(spread * scratch, scratch_.bytes());
    if (spread == 1 || (wanted > held && wanted - held > device_.free_memory() / 2)) return 1;
    for (ClassLaunch& launch : launches) launch.blocks *= spread;
    return spread;
  }

  void start(std::span<const ClassLaunch> launches, const BnnPlan* plans, int spread) {
    std::vector<ChainJob> jobs;
    size_t scratch = 0;
    size_t letters = 0;
    for (const ClassLaunch& launch : launches) {
      jobs.insert(jobs.end(), launch.jobs.begin(), launch.jobs.end());
      scratch += launch.blocks * launch.scratch_bytes;
      if (spread > 1) letters += letters_of(launch);
    }
    BnnLaunch next{.events = events_,
                   .parts = BnnParts::of(events_.count),
                   .records = reinterpret_cast<const uint32_t*>(records_.get()),
                   .plans = plans,
                   .jobs = jobs_.holding<ChainJob>(jobs),
                   .scratch = scratch_.with_room_for(scratch),
                   .spread = spread,
                   .mail = mail_.with_room_for<Letter>(letters)};
    if (letters > 0) device_.clear(next.mail, letters * sizeof(Letter));
    for (int c = 0; c < kBnnClasses; ++c) {
      const ClassLaunch& launch = launches[c];
      if (launch.jobs.empty()) continue;
      next.job_count = static_cast<int>(launch.jobs.size());
      next.scratch_bytes = launch.scratch_bytes;
      next.mail_width = spread > 1 ? launch.mail_width : 0;
      const bool has_room =
          c == 0 && launch.jobs.size() == jobs.size() && launch.blocks <= multiprocessors_;
      launch_kernel(
          opened(has_room ? roomy_bnn_kernel() : bnn_kernel(c)),
          {launch.blocks, kBnnThreads, launch.shared_bytes, streams_.at(c).get(), spread > 1},
          next);
      next.jobs += launch.jobs.size();
      next.scratch += launch.blocks * launch.scratch_bytes;
      if (spread > 1) next.mail += letters_of(launch);
    }
  }

  static std::vector<CudaStream> make_streams() {
    std::vector<CudaStream> streams;
    while (streams.size() < kBnnClasses) streams.push_back(make_stream());
    return streams;
  }

  Device& device_;
  BnnEvents events_;
  int parts_;
  size_t multiprocessors_;
  int shared_capacity_;
  DeviceMemory records_;  // null without tensor cores
  GrowingMemory plans_, jobs_, scratch_, mail_;
  std::vector<CudaStream> streams_ = make_streams();
  std::set<BnnKernel> opened_;
};

}  // namespace

std::unique_ptr<BnnKernels> cuda::make_bnn_kernels(Device& device, const BnnEvents& events,
                                                   bool mixed_precision) {
  return std::make_unique<CudaBnnKernels>(device, gpu_properties(device), events, mixed_precision);
}

}  // namespace lockstep::kernels
