// Trains MLPs an event at a time, in float32.
//
// Mapping:    a block is one warp. It owns one job, or two tiny ones with the same activation.
// Invariants: the job's arrays are current between epochs, when scoring reuses the shared memory.
//             A network's sums stay within its own lanes, so its partner changes nothing.
#include <type_traits>
#include <utility>

#include "kernels/cuda/mlp/block_epochs.cuh"
#include "kernels/cuda/mlp/online/networks.cuh"

namespace lockstep::kernels {
namespace {

template <OnlineClass kClass, class Layers>
class OnlineNetwork {
 public:
  __device__ OnlineNetwork(const MlpProblem& problem, const MlpJob& job, const OnlinePlan& plan)
      : problem_(problem), job_(job), plan_(plan), feed_(problem.train), layers_(job, plan) {}

  __device__ __forceinline__ void train(const Lap& lap, double& loss) {
    BlockTeam::for_each(plan_.floats, [](int i) { on_chip<float>(0)[i] = 0; });
    __syncwarp();
    layers_.import();
    if (lap.positions.begin == lap.positions.end) return;

    const Optimizer optimizer = job_.recipe.optimizer;
    const Dropout dropout = Dropout::of_epoch(job_.recipe, lap.epoch);
    const float rate = optimizer.rate_in(lap.epoch, job_.recipe.epochs);
    StepCount steps = job_.progress->steps;
    Step step{};
    if (kClass.units > 0) step = steps.next(optimizer, rate, 1);  // plain SGD's are all alike

    StagedEvent last{};
    with_responder(dropout, [&](auto responder) {
      last = feed_.for_each({problem_.train, lap.order, true}, lap.positions, loss,
                            [&](int position, StagedEvent event) {
                              if (kClass.units == 0)
                                step = steps.next<QuickMath>(optimizer, rate, 1);
                              responder.position = position;
                              layers_.forward(event, responder);
                              return layers_.learn(problem_.train, event, step);
                            });
    });
    if (own_unit<kClass>(0) != 0) loss = 0;
    if (!wants_epoch(job_)) return;
    layers_.export_to_job(last.inputs);
    if (own_unit<kClass>(0) == 0) job_.progress->steps = steps;
  }

  __device__ __forceinline__ void validate(Stretch events) {
    const int count = problem_.validation.output_count;
    float* outputs = wants_epoch(job_) ? job_.outputs : nullptr;
    const Activation activation = job_.shape.activation;
    double no_loss = 0;
    __syncwarp();
    if (events.begin == events.end) return;
    const EventSource source{problem_.validation, {.first_sent = events.begin}, false};
    feed_.for_each(source, events, no_loss, [&](int position, StagedEvent event) {
      layers_.forward(event, AnyResponder{{activation}});
      if constexpr (kInRegisters) {
        if (outputs != nullptr && own_unit<kClass>(0) == 0) outputs[position] = layers_.output(0);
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
  static constexpr bool kInRegisters = std::is_same_v<Layers, AllInRegisters<kClass>>;

  // Within registers, the branches on activation and dropout would be much of each event's time.
  template <class Use>
  __device__ __forceinline__ void with_responder(const Dropout& dropout, Use use) const {
    if constexpr (kInRegisters) {
      if (!__syncthreads_or(dropout.threshold > 0)) {
        return with_activation(job_.shape.activation,
                               [&](auto known) { use(Responder<decltype(known)>{known}); });
      }
    }
    use(AnyResponder{{job_.shape.activation}, dropout});
  }

  const MlpProblem& problem_;
  const MlpJob& job_;
  const OnlinePlan& plan_;
  OnlineFeed<kClass> feed_;
  Layers layers_;
};

template <OnlineClass kClass, class Layers>
__device__ __forceinline__ void run(const MlpLaunch& launch, const MlpJob* members,
                                    const OnlinePlan& plan) {
  OnlineNetwork<kClass, Layers> network(launch.problem, members[lane_index() / kClass.lanes], plan);
  run_window<kClass.members()>(network, launch, members);
}

template <int kIndex>
constexpr OnlineClass kClassAt = kOnlineClasses[kIndex];

template <int kIndex>
__global__ void __launch_bounds__(kWarpSize, kClassAt<kIndex>.blocks())
    train_online(const __grid_constant__ MlpLaunch launch) {
  constexpr OnlineClass kClass = kClassAt<kIndex>;
  __shared__ MlpJob members[kClass.members()];
  __shared__ OnlinePlan plan;
  if (BlockTeam::leads()) {
    for (int m = 0; m < kClass.members(); ++m)
      members[m] = launch.jobs[blockIdx.x * kClass.members() + m];
    plan = OnlinePlan::of(members[0], launch.problem.train, kClass);
  }
  BlockTeam::sync();
  if constexpr (kClass.units == 0) {
    run<kClass, AllShared>(launch, members, plan);
  } else if (kClass.members() > 1 || has_lone_output(members[0].shape)) {
    run<kClass, AllInRegisters<kClass>>(launch, members, plan);
  } else if constexpr (kClass.members() == 1) {
    run<kClass, FirstInRegisters<kClass>>(launch, members, plan);
  }
}

template <int... kIndex>
MlpKernel pick(int index, std::integer_sequence<int, kIndex...> /*all*/) {
  const MlpKernel kernels[] = {ptx::entry(train_online<kIndex>)...};
  return kernels[index];
}

}  // namespace

MlpKernel online_kernel(int online_class) {
  return pick(online_class, std::make_integer_sequence<int, kOnlineClassCount>{});
}

}  // namespace lockstep::kernels
