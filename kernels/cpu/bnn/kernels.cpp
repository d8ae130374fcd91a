#include "kernels/cpu/bnn/kernels.hpp"

#include <omp.h>

#include <vector>

#include "kernels/common/bnn/density.hpp"
#include "kernels/common/hmc/single_thread.hpp"
#include "kernels/cpu/device.hpp"
#include "kernels/cpu/thread_support.hpp"
#include "lockstep/kernels/cpu/chains.hpp"

namespace lockstep::kernels::cpu {
namespace {

constexpr int kMinBnnPart = 2048;  // in events
constexpr int kMaxBnnParts = 64;

// Each thread has its own scratch memory, which it uses for the parts of any chain.
struct ThreadScratch {
  float* first;
  size_t stride;

  float* own() const { return first + omp_get_thread_num() * stride; }
};

// The events are cut into parts by their number alone. Any thread may take a part, and the parts'
// sums are added in order.
class ThreadSums {
 public:
  ThreadSums(const BnnPosterior& posterior, const BnnEvents& events, const Routines& routines,
             ThreadScratch scratch)
      : posterior_(posterior),
        events_(events),
        routines_(routines),
        scratch_(scratch),
        part_events_(
            round_up(std::max(divide_up(events.count, kMaxBnnParts), kMinBnnPart), kBnnChunk)),
        parts_(divide_up(events.count, part_events_)),
        width_(posterior.shape.parameters() + events.loss_count()),
        precisions_(posterior.shape.output_layer().outputs),
        losses_(parts_ * events.loss_count()),
        gradients_(static_cast<size_t>(parts_) * width_) {}

  double nll(SerialTeam& /*team*/, const float* x) {
    const int count = events_.loss_count();
    for_each_part(x, [&](const BnnRange& range, int part) {
      routines_.bnn_losses(range, row_of(losses_.data(), part, count));
    });
    double total = 0;
    for (int k = 0; k < count; ++k) {
      double loss = 0;
      for (int part = 0; part < parts_; ++part) loss += losses_[part * count + k];
      total += posterior_.loss_factor(events_, x, k) * loss;
    }
    return total;
  }

  float nll_gradient(SerialTeam& /*team*/, const float* x, float* totals) {
    for_each_part(x, [&](const BnnRange& range, int part) {
      routines_.bnn_differentiate(range, row_of(gradients_.data(), part, width_));
    });
    const int count = posterior_.likelihood_dimension();
    std::copy_n(gradients_.data(), count, totals);
    for (int part = 1; part < parts_; ++part) {
      const float* more = row_of(gradients_.data(), part, width_);
      for (int i = 0; i < count; ++i) totals[i] += more[i];
    }
    return 1;
  }

 private:
  template <class Run>
  void for_each_part(const float* x, Run run) {
    for (int k = 0; k < std::ssize(precisions_); ++k) {
      precisions_[k] = posterior_.precision<float>(events_, x, k);
    }
    const double work = 3.0 * events_.count * width_ / routines_.lanes;
    run_tasks(parts_, work, [&](int part) {
      const int first = part * part_events_;
      run({.shape = &posterior_.shape,
           .events = &events_,
           .weights = x,
           .noise = posterior_.varying,
           .precisions = precisions_.data(),
           .scratch = scratch_.own(),
           .first = first,
           .count = std::min(part_events_, events_.count - first)},
          part);
    });
  }

  const BnnPosterior& posterior_;
  const BnnEvents& events_;
  const Routines& routines_;
  ThreadScratch scratch_;
  int part_events_, parts_, width_;
  std::vector<float> precisions_;
  std::vector<double> losses_;    // [part][loss]
  std::vector<float> gradients_;  // [part][width]
};

class CpuBnnKernels final : public BnnKernels {
 public:
  CpuBnnKernels(const BnnEvents& events, const Device& device)
      : events_(events),
        routines_(routines_of(device)),
        threads_(device.properties().host_threads) {}

  bool uses_tensor_cores(const BnnShape& /*shape*/) const override { return false; }
  size_t scratch_bytes(const BnnPosterior& /*posterior*/) const override { return 0; }

  void run(std::span<const BnnPosterior> posteriors, std::span<const ChainJob> jobs) override {
    for (const ChainJob& job : jobs) {
      const size_t floats = routines_.bnn_floats(posteriors[job.target].shape, events_, true);
      if (floats <= scratch_.stride) continue;
      const size_t stride = round_up(floats, kAllocationAlignment);
      memory_ = allocate_zeroed(threads_.count() * stride * sizeof(float));
      scratch_ = {reinterpret_cast<float*>(memory_.get()), stride};
    }
    threads_.for_each(jobs, [&](const ChainJob& job) {
      const FlushSubnormals flush;
      const BnnPosterior& posterior = posteriors[job.target];
      ThreadSums sums(posterior, events_, routines_, scratch_);
      run_on_this_thread(BnnDensity(posterior, events_, sums), job);
    });
  }

 private:
  BnnEvents events_;
  const Routines& routines_;
  ChainThreads threads_;
  DeviceMemory memory_;
  ThreadScratch scratch_{};
};

}  // namespace

std::unique_ptr<BnnKernels> make_bnn_kernels(Device& device, const BnnEvents& events,
                                             bool /*mixed_precision*/) {
  return std::make_unique<CpuBnnKernels>(events, device);
}

BnnPredictor::BnnPredictor(const BnnShape& shape, const BnnEvents& sizes,
                           std::span<const float> chunks)
    : shape_(shape),
      events_(sizes),
      routines_(*instruction_sets().front().routines),
      chunks_(allocate_zeroed(chunks.size_bytes())),
      scratch_(allocate_zeroed(routines_.bnn_floats(shape, sizes, false) * sizeof(float))) {
  auto* aligned = reinterpret_cast<float*>(chunks_.get());
  std::ranges::copy(chunks, aligned);
  events_.chunks = aligned;
}

void BnnPredictor::predict(const float* weights, float* outputs) const {
  routines_.bnn_predict({.shape = &shape_,
                         .events = &events_,
                         .weights = weights,
                         .scratch = reinterpret_cast<float*>(scratch_.get()),
                         .count = events_.count},
                        outputs);
}

}  // namespace lockstep::kernels::cpu
