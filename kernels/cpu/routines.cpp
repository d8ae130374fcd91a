// This file fills the table of routines. It is compiled once for each instruction set.
#include "kernels/cpu/routines.hpp"

#include "kernels/common/ensemble/selection.hpp"
#include "kernels/common/mlp/epochs.hpp"
#include "kernels/common/mlp/initial_weights.hpp"
#include "kernels/common/mlp/lbfgs.hpp"
#include "kernels/common/mlp/saturation.hpp"
#include "kernels/cpu/bnn/pass.hpp"
#include "kernels/cpu/mlp/batch_network.hpp"
#include "kernels/cpu/mlp/lane_networks.hpp"
#include "kernels/cpu/mlp/online_network.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {
namespace {

size_t prediction_floats(const MlpShape& shape) {
  return ForwardPass(shape, nullptr).scratch_floats();
}

// Training in batches needs more than anything else that a job does.
size_t scratch_floats(const MlpProblem& problem, const MlpJob& job) {
  return BatchNetwork(problem, {job.shape, job.config}).scratch_floats();
}

void initialise(const MlpJob& job) {
  ThreadTeam team;
  draw_initial_weights(team, job);
  draw_initial_embedding(team, job);
  balance_initial_terms(team, job);
}

void predict(const MlpJob& job, const float* inputs, int count) {
  ForwardPass network(job.shape, job.scratch);
  network.load(job.weights);
  network.predict(inputs, count, job.outputs);
}

[[gnu::noinline]] double lbfgs_epoch(ThreadTeam& team, const MlpProblem& problem, const MlpJob& job,
                                     TrainingState& network) {
  const double summed_loss =
      run_lbfgs_epoch(team, job, problem.train.count, [&] { return network.train_epoch(0); });
  network.load(job.weights);
  return summed_loss;
}

[[gnu::noinline]] void train_one(const MlpProblem& problem, const MlpJob& job,
                                 const StopSignal& stop, TrainingState&& network) {
  ThreadTeam team;
  job.progress->seconds -= steady_seconds();
  while (needs_epoch(job) && !is_raised(stop)) {
    const double summed_loss = job.config.uses_lbfgs() ? lbfgs_epoch(team, problem, job, network)
                                                       : network.train_epoch(job.progress->epoch);
    network.validate();
    finish_epoch(team, problem, job, summed_loss);
  }
  job.progress->seconds += steady_seconds();
}

// The jobs share the time evenly.
void run_lane_epoch(const MlpProblem& problem, const LaneJobs& jobs) {
  ThreadTeam team;
  const double start = steady_seconds();
  double losses[kWidth] = {};
  LaneNetworks(problem.train, jobs).train_epoch(losses);
  for (int lane = 0; lane < jobs.count; ++lane) {
    const MlpJob& job = *jobs.job[lane];
    predict(job, problem.validation.inputs, problem.validation.count);
    finish_epoch(team, problem, job, losses[lane]);
  }
  const double seconds = (steady_seconds() - start) / jobs.count;
  for (int lane = 0; lane < jobs.count; ++lane) jobs.job[lane]->progress->seconds += seconds;
}

[[gnu::noinline]] void train_in_lanes(const MlpProblem& problem, const MlpJob* const* group,
                                      int count, const StopSignal& stop) {
  while (!is_raised(stop)) {
    LaneJobs running{};
    for (int i = 0; i < count; ++i) {
      if (needs_epoch(*group[i])) running.job[running.count++] = group[i];
    }
    if (running.count == 0) return;
    run_lane_epoch(problem, running);
  }
}

void train(const MlpProblem& problem, const MlpJob* const* group, int count,
           const StopSignal& stop) {
  const MlpJob& job = *group[0];
  switch (select_kernel(job)) {
    case CpuKernel::kLanes: train_in_lanes(problem, group, count, stop); break;
    case CpuKernel::kOnline: train_one(problem, job, stop, OnlineNetwork(problem, job)); break;
    case CpuKernel::kBatch: train_one(problem, job, stop, BatchNetwork(problem, job)); break;
  }
}

void inspect(const MlpProblem& problem, const MlpJob& job) {
  ThreadTeam team;
  ForwardPass network(job.shape, job.scratch);
  network.load(job.best_weights);
  measure_saturation(team, network, problem.train, job, job.scratch + network.scratch_floats());
  rank_best_epoch(team, problem, job);
}

Scores score(const EventView& events, float* outputs, const float* sort_keys, RankedEvent* scratch,
             const CutSettings& cuts) {
  ThreadTeam team;
  Scores scores = score_pointwise(team, events, outputs);
  score_ranking(team, events, sort_keys, scratch, scores);
  score_cuts(team, events, outputs, scratch, cuts, scores);
  return scores;
}

float ensemble_loss(const SelectionStep& step, int subset, int candidate) {
  const float* values = row_of(step.values, candidate, step.count);
  const float* factors = row_of(step.factors, subset, step.count);
  const float* sums = row_of(step.sums, subset, step.count);
  // A longer sum in float32 would round away the differences between candidates.
  constexpr int kBlock = 256;
  double total = 0;
  for (int first = 0; first < step.count; first += kBlock) {
    Floats part{};
    for (int i = first; i < lesser(first + kBlock, step.count); i += kWidth) {
      part +=
          step.weighted_loss<SimdMath>(load_unaligned(values + i), load_unaligned(factors + i),
                                       load_unaligned(sums + i), load_unaligned(step.targets + i));
    }
    total += lane_sum(part)[0];
  }
  return static_cast<float>(total);
}

size_t bnn_floats(const BnnShape& shape, const BnnEvents& events, bool needs_gradient) {
  return BnnPass({&shape, &events}, needs_gradient).scratch_floats();
}

void bnn_predict(const BnnRange& range, float* out) { BnnPass(range, false).predict(out); }
void bnn_losses(const BnnRange& range, double* out) { BnnPass(range, false).sum_losses(out); }
void bnn_differentiate(const BnnRange& range, float* out) {
  BnnPass(range, true).differentiate(out);
}

}  // namespace

const Routines& routines() {
  static constexpr Routines kRoutines{kWidth,
                                      scratch_floats,
                                      initialise,
                                      train,
                                      inspect,
                                      prediction_floats,
                                      predict,
                                      score,
                                      ensemble_loss,
                                      bnn_floats,
                                      bnn_predict,
                                      bnn_losses,
                                      bnn_differentiate,
                                      likelihood_part,
                                      gmm_part};
  return kRoutines;
}

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
