// These kernels train MLPs an event at a time, in float32.
//
// Mapping:    a block is one warp. It owns one job, or two tiny ones with the same activation.
// Invariants: the job's arrays are current between epochs, when scoring reuses the shared memory. A
//             network's sums stay within its own lanes, so the warp's other job changes nothing.
#include <array>
#include <type_traits>
#include <utility>

#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/online/layers.cuh"
#include "kernels/cuda/mlp/online/registers.cuh"

namespace lockstep::kernels::cuda {
namespace {

// The next three classes hold a network in different memories. Each takes an event through
// forward(), and then gives its outputs or takes a training step.
class AllShared {
 public:
  __device__ AllShared(const MlpJob& job, const OnlineLayout& layout) : layers_(job, layout) {}

  __device__ void import() const { layers_.import(); }
  __device__ void export_to_job(const float* inputs) const { layers_.export_to_job(inputs); }

  __device__ __forceinline__ void forward(StagedEvent event, const AnyActivationOp& op) const {
    layers_.forward(event.inputs, op);
  }

  __device__ float output(int index) const { return layers_.outputs()[index]; }

  __device__ __forceinline__ float train_step(const EventView& train, StagedEvent event,
                                              const OptimizerStep& step) const {
    return layers_.train_step(train, event, step);
  }

 private:
  OnlineLayers<0> layers_;
};

template <OnlineVariant kVariant>
class FirstInRegisters {
 public:
  __device__ FirstInRegisters(const MlpJob& job, const OnlineLayout& layout)
      : job_(job), rest_(job, layout), units_(job.shape.layers[0].outputs) {}

  __device__ __forceinline__ void import() {
    first_.import(job_);
    rest_.import();
  }

  __device__ __forceinline__ void export_to_job(const float* inputs) {
    first_.export_to(job_, inputs);
    rest_.export_to_job(inputs);
  }

  __device__ __forceinline__ void forward(StagedEvent event, const AnyActivationOp& op) {
    float z[kVariant.units];
    ValueAndDerivative<float> activations[kVariant.units];
    first_.sum(event.inputs, z);
    op.apply(z, activations, 0, own_unit<kVariant>(0), kVariant.lanes);
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      const int unit = own_unit<kVariant>(slot);
      if (unit >= units_) continue;
      rest_.values(0)[unit] = activations[slot].value;
      rest_.deltas(0)[unit] = activations[slot].derivative;
    }
    rest_.forward(event.inputs, op);
  }

  __device__ float output(int index) const { return rest_.outputs()[index]; }

  __device__ __forceinline__ float train_step(const EventView& train, StagedEvent event,
                                              const OptimizerStep& step) {
    const float loss = rest_.train_step(train, event, step);
    float deltas[kVariant.units];
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      const int unit = own_unit<kVariant>(slot);
      deltas[slot] = unit < units_ ? rest_.deltas(0)[unit] : 0;
    }
    first_.train_step(deltas, step);
    return loss;
  }

 private:
  const MlpJob& job_;
  RegisterLayer<kVariant> first_;
  OnlineLayers<1> rest_;
  int units_;
};

template <OnlineVariant kVariant>
class AllInRegisters {
 public:
  __device__ AllInRegisters(const MlpJob& job, const OnlineLayout& /*layout*/)
      : job_(job), loss_(job.config.loss) {}

  __device__ __forceinline__ void import() {
    first_.import(job_);
    last_.import(job_);
  }

  __device__ __forceinline__ void export_to_job(const float* inputs) {
    first_.export_to(job_, inputs);
    last_.export_to(job_);
  }

  template <class Function>
  __device__ __forceinline__ void forward(StagedEvent event, const ActivationOp<Function>& op) {
    label_ = *reinterpret_cast<const float2*>(event.labels);  // This load starts early.
    float values[kVariant.units];
    ValueAndDerivative<float> activations[kVariant.units];
    first_.sum(event.inputs, values);
    op.apply(values, activations, 0, own_unit<kVariant>(0), kVariant.lanes);
#pragma unroll
    for (int slot = 0; slot < kVariant.units; ++slot) {
      values[slot] = activations[slot].value;
      derivatives_[slot] = activations[slot].derivative;
    }
    output_ = last_.sum(values);
  }

  __device__ float output(int /*index*/) const { return output_; }

  __device__ __forceinline__ float train_step(const EventView& train, StagedEvent /*event*/,
                                              const OptimizerStep& step) {
    const Head head = train.head == Head::kBinary ? Head::kBinary : Head::kRegression;
    const float loss =
        loss_.differentiate<OnlineMath>(head, train.regression, {&output_, 1, 1}, &label_.y);
    last_.train_step(label_.x * output_, step, derivatives_);
    first_.train_step(derivatives_, step);
    return label_.x * loss;
  }

 private:
  const MlpJob& job_;
  Loss loss_;
  RegisterLayer<kVariant> first_;
  SingleOutputLayer<kVariant> last_;
  float derivatives_[kVariant.units];
  float output_;
  float2 label_;  // x is the weight and y the target.
};

template <OnlineVariant kVariant, class Layers>
class OnlineNetwork {
 public:
  __device__ OnlineNetwork(const MlpProblem& problem, const MlpJob& job, const OnlineLayout& layout)
      : problem_(problem),
        job_(job),
        layout_(layout),
        loader_(problem.train),
        layers_(job, layout) {}

  __device__ __forceinline__ void train(const EpochSlice& slice, double& loss) {
    BlockTeam::for_each(layout_.floats, [](int i) { shared_at<float>(0)[i] = 0; });
    __syncwarp();
    layers_.import();
    if (slice.positions.begin == slice.positions.end) return;

    const Optimizer optimizer = job_.config.optimizer;
    const Dropout dropout = Dropout::of_epoch(job_.config, slice.epoch);
    const float rate = optimizer.rate_in(slice.epoch, job_.config.epochs);
    StepCount steps = job_.progress->steps;
    OptimizerStep step{};
    if (kVariant.units > 0) step = steps.next(optimizer, rate, 1);  // Plain SGD's steps are equal.

    StagedEvent last{};
    with_activation_op(dropout, [&](auto op) {
      last = loader_.for_each({problem_.train, slice.order, true}, slice.positions, loss,
                              [&](int position, StagedEvent event) {
                                if (kVariant.units == 0)
                                  step = steps.next<OnlineMath>(optimizer, rate, 1);
                                op.position = position;
                                layers_.forward(event, op);
                                return layers_.train_step(problem_.train, event, step);
                              });
    });
    if (own_unit<kVariant>(0) != 0) loss = 0;
    if (!needs_epoch(job_)) return;
    layers_.export_to_job(last.inputs);
    if (own_unit<kVariant>(0) == 0) job_.progress->steps = steps;
  }

  __device__ __forceinline__ void validate(IndexRange events) {
    const int count = problem_.validation.output_count;
    float* outputs = needs_epoch(job_) ? job_.outputs : nullptr;
    const Activation activation = job_.shape.activation;
    double no_loss = 0;
    __syncwarp();
    if (events.begin == events.end) return;
    const EventSource source{problem_.validation, {.first_sent = events.begin}, false};
    loader_.for_each(source, events, no_loss, [&](int position, StagedEvent event) {
      layers_.forward(event, AnyActivationOp{{activation}});
      if constexpr (kInRegisters) {
        if (outputs != nullptr && own_unit<kVariant>(0) == 0) outputs[position] = layers_.output(0);
      } else {
#pragma unroll 1
        for (int k = lane_index(); k < count && outputs != nullptr; k += kWarpSize) {
          row_of(outputs, position, count)[k] = layers_.output(k);
        }
      }
      return 0.0F;
    });
  }

 private:
  static constexpr bool kInRegisters = std::is_same_v<Layers, AllInRegisters<kVariant>>;

  // For a network in registers, branches on activation and dropout would take much of the time.
  template <class Use>
  __device__ __forceinline__ void with_activation_op(const Dropout& dropout, Use use) const {
    if constexpr (kInRegisters) {
      if (!__syncthreads_or(dropout.threshold > 0)) {
        return with_activation(job_.shape.activation,
                               [&](auto known) { use(ActivationOp<decltype(known)>{known}); });
      }
    }
    use(AnyActivationOp{{job_.shape.activation}, dropout});
  }

  const MlpProblem& problem_;
  const MlpJob& job_;
  const OnlineLayout& layout_;
  OnlineLoader<kVariant> loader_;
  Layers layers_;
};

template <OnlineVariant kVariant, class Layers>
__device__ __forceinline__ void run(const MlpLaunch& launch, const MlpJob* jobs,
                                    const OnlineLayout& layout) {
  OnlineNetwork<kVariant, Layers> network(launch.problem, jobs[lane_index() / kVariant.lanes],
                                          layout);
  run_window<kVariant.jobs_per_warp()>(network, launch, jobs);
}

template <int kIndex>
constexpr OnlineVariant kVariantAt = kOnlineVariants[kIndex];

template <int kIndex>
__global__ void __launch_bounds__(kWarpSize, kVariantAt<kIndex>.blocks_per_sm())
    train_online(const __grid_constant__ MlpLaunch launch) {
  constexpr OnlineVariant kVariant = kVariantAt<kIndex>;
  __shared__ MlpJob jobs[kVariant.jobs_per_warp()];
  __shared__ OnlineLayout layout;
  if (BlockTeam::leads()) {
    for (int m = 0; m < kVariant.jobs_per_warp(); ++m)
      jobs[m] = launch.jobs[blockIdx.x * kVariant.jobs_per_warp() + m];
    layout = OnlineLayout::of(jobs[0], launch.problem.train, kVariant);
  }
  BlockTeam::sync();
  if constexpr (kVariant.units == 0) {
    run<kVariant, AllShared>(launch, jobs, layout);
  } else if (kVariant.jobs_per_warp() > 1 || has_single_output(jobs[0].shape)) {
    run<kVariant, AllInRegisters<kVariant>>(launch, jobs, layout);
  } else if constexpr (kVariant.jobs_per_warp() == 1) {
    run<kVariant, FirstInRegisters<kVariant>>(launch, jobs, layout);
  }
}

}  // namespace

MlpKernel online_kernel(int variant) {
  return [=]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array{ptx::entry(train_online<kIndex>)...}[variant];
  }
  (std::make_index_sequence<std::size(kOnlineVariants)>{});
}

}  // namespace lockstep::kernels::cuda
