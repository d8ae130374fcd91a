// This file chooses the kernel, the memory and the number of blocks for each BNN chain.
#include "kernels/common/bnn/kernels.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "kernels/common/growable_buffer.hpp"
#include "kernels/cuda/bnn/launch.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {
namespace {

constexpr int kBnnVariantCount = kFp32Variant + 1;

bool holds(const BnnVariant& largest, const BnnShape& shape) {
  for (int l = 0; l < lesser(shape.hidden, kBnnMaxHidden); ++l) {
    if (shape.layers[l].outputs > largest.tiles * BnnVariant::kTile) return false;
  }
  return shape.hidden >= 1 && shape.hidden <= largest.hidden &&
         shape.layers[0].inputs < largest.groups * BnnVariant::kGroup &&
         shape.output_layer().outputs <= BnnVariant::kGroup;
}

struct BlockResources {
  int variant;
  BnnPlan plan;
  int shared_bytes;
  int scratch_bytes;
};

// These jobs share one kernel.
struct VariantLaunch {
  std::vector<ChainJob> jobs;
  int shared_bytes = 0;
  size_t scratch_bytes = 0;
  int exchange_width = 2;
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
        shared_capacity_(max_shared_bytes(properties)),
        plans_(device),
        jobs_(device),
        scratch_(device),
        exchange_buffer_(device) {
    while (streams_.size() < kBnnVariantCount) streams_.push_back(make_stream());
    const auto takes_inputs = [&](const BnnVariant& largest) {
      return events.inputs < largest.groups * BnnVariant::kGroup;
    };
    if (!mixed_precision || std::ranges::none_of(kBnnVariants, takes_inputs)) return;
    BnnRecordsLaunch launch{events};
    records_ = device.allocate(launch.words() * sizeof(uint32_t));
    launch.records = reinterpret_cast<uint32_t*>(records_.get());
    launch_kernel(bnn_records_kernel(), {4 * multiprocessors_, kBnnThreads}, launch);
  }

  bool uses_tensor_cores(const BnnShape& shape) const override {
    return variant_of(shape) != kFp32Variant;
  }

  size_t scratch_bytes(const BnnPosterior& posterior) const override {
    return resources_of(posterior).scratch_bytes + sizeof(BnnPlan) + sizeof(ChainJob);
  }

  void run(std::span<const BnnPosterior> posteriors, std::span<const ChainJob> jobs) override {
    std::vector<BnnPlan> plans;
    std::vector<BlockResources> resources;
    for (const BnnPosterior& posterior : posteriors) {
      plans.push_back(resources.emplace_back(resources_of(posterior)).plan);
    }
    std::array<VariantLaunch, kBnnVariantCount> launches;
    for (const ChainJob& job : jobs) {
      const BlockResources& one = resources[job.target];
      VariantLaunch& launch = launches.at(one.variant);
      launch.jobs.push_back(job);
      launch.shared_bytes = std::max(launch.shared_bytes, one.shared_bytes);
      launch.scratch_bytes = std::max<size_t>(launch.scratch_bytes, one.scratch_bytes);
      launch.exchange_width =
          std::max(launch.exchange_width, one.plan.posterior.likelihood_dimension());
    }
    const int blocks_per_chain = assign_blocks(launches, jobs.size());
    start(launches, plans_.upload<BnnPlan>(plans), blocks_per_chain);
    for (int v = 0; v < kBnnVariantCount; ++v) {
      if (launches.at(v).jobs.empty()) continue;
      check(cudaStreamSynchronize(streams_.at(v).get()), "sampling");
    }
  }

 private:
  int variant_of(const BnnShape& shape) const {
    if (!records_) return kFp32Variant;
    const auto fits = [&](const BnnVariant& largest) { return holds(largest, shape); };
    return static_cast<int>(std::ranges::find_if(kBnnVariants, fits) - std::begin(kBnnVariants));
  }

  BlockResources resources_of(const BnnPosterior& posterior) const {
    const int variant = variant_of(posterior.shape);
    const bool in_float32 = variant == kFp32Variant;
    BlockResources resources{variant, {posterior, BnnFp32Layout::of(posterior.shape, in_float32)}};
    if (!in_float32) resources.shared_bytes = kBnnVariants[variant].shared_bytes();
    const auto allocate = [&](int floats) {
      const int bytes = round_up<int>(floats * sizeof(float), kAllocationAlignment);
      const bool on_chip = resources.shared_bytes + bytes <= shared_capacity_;
      int& used = on_chip ? resources.shared_bytes : resources.scratch_bytes;
      used += bytes;
      return BufferLocation{on_chip, used - bytes};
    };
    const int state = ChainState<float>::kArrays * posterior.dimension();
    // The array that a gradient uses most is placed first.
    if (in_float32) resources.plan.work = allocate(resources.plan.layout.floats);
    resources.plan.state = allocate(state);
    if (in_float32) return resources;
    // Energies may use the space in which gradients are added up.
    const BnnVariant& largest = kBnnVariants[variant];
    const int floats = resources.plan.layout.floats;
    const bool fits = largest.sums_at() + floats * int{sizeof(float)} <= largest.indices_at();
    resources.plan.work = fits ? BufferLocation{true, largest.sums_at()} : allocate(floats);
    return resources;
  }

  BnnKernel configured(BnnKernel kernel) {
    if (configured_.insert(kernel).second) allow_shared_bytes(kernel, shared_capacity_);
    return kernel;
  }

  size_t resident_blocks(int variant, int shared_bytes) {
    const void* kernel = address_of(configured(bnn_kernel(variant)));
    int blocks = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, kBnnThreads, shared_bytes),
          "reading a kernel's occupancy");
    return blocks * multiprocessors_;
  }

  size_t exchange_words(const VariantLaunch& launch) const {
    return launch.jobs.size() * 2 * parts_ * launch.exchange_width;
  }

  // Sets each launch's blocks, and returns how many share a chain: the fewest that leave none with
  // more parts than it must have.
  int assign_blocks(std::span<VariantLaunch> launches, size_t chains) {
    size_t capacity = SIZE_MAX;
    size_t words = 0;
    size_t scratch = 0;
    for (int v = 0; v < kBnnVariantCount; ++v) {
      VariantLaunch& launch = launches[v];
      if (launch.jobs.empty()) continue;
      const size_t resident = resident_blocks(v, launch.shared_bytes);
      capacity = std::min(capacity, resident);
      // Scratch belongs to a block, which then goes on to further jobs.
      launch.blocks = std::min(launch.jobs.size(), launch.scratch_bytes > 0 ? resident : SIZE_MAX);
      words += exchange_words(launch);
      scratch += launch.blocks * launch.scratch_bytes;
    }
    const int max_per_chain = static_cast<int>(std::clamp<size_t>(capacity / chains, 1, parts_));
    const int blocks_per_chain = divide_up(parts_, divide_up(parts_, max_per_chain));
    const size_t held = exchange_buffer_.bytes() + scratch_.bytes();
    const size_t wanted = std::max(words * sizeof(TaggedWord), exchange_buffer_.bytes()) +
                          std::max(blocks_per_chain * scratch, scratch_.bytes());
    if (blocks_per_chain == 1 || (wanted > held && wanted - held > device_.free_memory() / 2)) {
      return 1;
    }
    for (VariantLaunch& launch : launches) launch.blocks *= blocks_per_chain;
    return blocks_per_chain;
  }

  void start(std::span<const VariantLaunch> launches, const BnnPlan* plans, int blocks_per_chain) {
    std::vector<ChainJob> jobs;
    size_t scratch = 0;
    size_t words = 0;
    for (const VariantLaunch& launch : launches) {
      jobs.insert(jobs.end(), launch.jobs.begin(), launch.jobs.end());
      scratch += launch.blocks * launch.scratch_bytes;
      if (blocks_per_chain > 1) words += exchange_words(launch);
    }
    BnnLaunch next{.events = events_,
                   .parts = BnnParts::of(events_.count),
                   .records = reinterpret_cast<const uint32_t*>(records_.get()),
                   .plans = plans,
                   .jobs = jobs_.upload<ChainJob>(jobs),
                   .scratch = scratch_.reserve(scratch),
                   .blocks_per_chain = blocks_per_chain,
                   .exchange_buffer = exchange_buffer_.reserve<TaggedWord>(words)};
    if (words > 0) device_.clear(next.exchange_buffer, words * sizeof(TaggedWord));
    for (int v = 0; v < kBnnVariantCount; ++v) {
      const VariantLaunch& launch = launches[v];
      if (launch.jobs.empty()) continue;
      next.job_count = static_cast<int>(launch.jobs.size());
      next.scratch_bytes = launch.scratch_bytes;
      next.exchange_width = blocks_per_chain > 1 ? launch.exchange_width : 0;
      const bool is_one_per_sm =
          v == 0 && launch.jobs.size() == jobs.size() && launch.blocks <= multiprocessors_;
      launch_kernel(configured(is_one_per_sm ? one_block_bnn_kernel() : bnn_kernel(v)),
                    {launch.blocks, kBnnThreads, launch.shared_bytes, streams_.at(v).get(),
                     blocks_per_chain > 1},
                    next);
      next.jobs += launch.jobs.size();
      next.scratch += launch.blocks * launch.scratch_bytes;
      if (blocks_per_chain > 1) next.exchange_buffer += exchange_words(launch);
    }
  }

  Device& device_;
  BnnEvents events_;
  int parts_;
  size_t multiprocessors_;
  int shared_capacity_;
  DeviceMemory records_;  // It is null without tensor cores.
  GrowableBuffer plans_, jobs_, scratch_, exchange_buffer_;
  std::vector<CudaStream> streams_;
  std::set<BnnKernel> configured_;
};

}  // namespace

std::unique_ptr<BnnKernels> make_bnn_kernels(Device& device, const BnnEvents& events,
                                             bool mixed_precision) {
  return std::make_unique<CudaBnnKernels>(device, gpu_properties(device), events, mixed_precision);
}

}  // namespace lockstep::kernels::cuda
