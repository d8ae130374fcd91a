// Compiled once per instruction set.
#include "kernels/cpu/routines.hpp"

#include "kernels/common/mlp/epochs.hpp"
#include "kernels/common/mlp/initial_terms.hpp"
#include "kernels/common/mlp/lbfgs.hpp"
#include "kernels/common/mlp/saturation.hpp"
#include "kernels/cpu/bnn/pass.hpp"
#include "kernels/cpu/mlp/batch_network.hpp"
#include "kernels/cpu/mlp/lane_networks.hpp"
#include "kernels/cpu/mlp/online_network.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {
namespace {

size_t prediction_floats(const Shape& shape) {
  ThreadTeam team;
  Arena counter;
  const ThreadForward network(team, shape, counter);
  return counter.floats();
}

// Training in batches needs more than anything else that a job does.
size_t scratch_floats(const MlpProblem& problem, const Shape& shape, int batch_size) {
  ThreadTeam team;
  Arena counter;
  const MlpJob job{.shape = shape, .recipe = {.batch_size = batch_size}};
  const BatchNetwork network(team, problem, job, counter);
  return counter.floats();
}

void initialise(const MlpJob& job) {
  ThreadTeam team;
  draw_initial_weights(team, job);
  balance_initial_terms(team, job);
}

void predict(const Prediction& p) {
  ThreadTeam team;
  Arena arena(p.scratch);
  ThreadForward network(team, *p.shape, arena);
  network.load(p.weights);
  network.predict(p.inputs, p.count, p.outputs);
}

[[gnu::noinline]] double descend(ThreadTeam& team, const MlpProblem& problem, const MlpJob& job,
                                 ThreadLearner& network) {
  const double summed_loss =
      descend_epoch(team, job, problem.train.count, [&] { return network.train_epoch(0); });
  network.reload();
  return summed_loss;
}

void train(const MlpProblem& problem, const MlpJob& job, const StopSignal& stop) {
  ThreadTeam team(&stop);
  Arena arena(job.scratch);
  const auto run = [&](ThreadLearner && network) __attribute__((noinline)) {
    job.progress->seconds -= ThreadTeam::clock();
    while (wants_epoch(job) && !team.told_to_stop()) {
      const double summed_loss = job.recipe.descends() ? descend(team, problem, job, network)
                                                       : network.train_epoch(job.progress->epoch);
      network.validate();
      finish_epoch(team, problem, job, summed_loss);
    }
    job.progress->seconds += ThreadTeam::clock();
  };
  if (job.recipe.batch_size == 1) {
    run(OnlineNetwork(team, problem, job, arena));
  } else {
    run(BatchNetwork(team, problem, job, arena));
  }
}

// Its members' time is shared evenly.
void run_epoch(ThreadTeam& team, const MlpProblem& problem, const LaneJobs& jobs) {
  const double start = ThreadTeam::clock();
  double losses[kWidth] = {};
  LaneNetworks(problem.train, jobs).train_epoch(losses);
  for (int lane = 0; lane < jobs.count; ++lane) {
    const MlpJob& job = *jobs.job[lane];
    const EventView& events = problem.validation;
    predict({&job.shape, job.weights, events.inputs, job.outputs, job.scratch, events.count});
    finish_epoch(team, problem, job, losses[lane]);
  }
  const double seconds = (ThreadTeam::clock() - start) / jobs.count;
  for (int lane = 0; lane < jobs.count; ++lane) jobs.job[lane]->progress->seconds += seconds;
}

void train_in_lanes(const MlpProblem& problem, const MlpJob* const* squad, int count,
                    const StopSignal& stop) {
  ThreadTeam team(&stop);
  while (!team.told_to_stop()) {
    LaneJobs going{};
    for (int i = 0; i < count; ++i) {
      if (wants_epoch(*squad[i])) going.job[going.count++] = squad[i];
    }
    if (going.count == 0) return;
    run_epoch(team, problem, going);
  }
}

void inspect(const MlpProblem& problem, const MlpJob& job) {
  ThreadTeam team;
  Arena arena(job.scratch);
  ThreadForward network(team, job.shape, arena);
  network.load(job.best_weights);
  measure_saturation(team, network, problem.train, job, job.scratch + arena.floats());
  rank_best_epoch(team, problem, job);
}

Scores score(const EventView& events, float* outputs, const float* standings, Ranked* scratch,
             const CutSettings& cuts) {
  ThreadTeam team;
  Scores scores = score_pointwise(team, events, outputs);
  score_ranking(team, events, standings, scratch, scores);
  score_cuts(team, events, outputs, scratch, cuts, scores);
  return scores;
}

size_t bnn_floats(const BnnShape& shape, const BnnEvents& events, bool differentiates) {
  Arena counter;
  const BnnStretch stretch{&shape, &events};
  const BnnPass pass(stretch, counter, differentiates);
  return counter.floats();
}

void bnn_predict(const BnnStretch& stretch, float* outputs) {
  Arena arena(stretch.scratch);
  BnnPass(stretch, arena, false).predict(outputs);
}

void bnn_tally(const BnnStretch& stretch, double* tallies) {
  Arena arena(stretch.scratch);
  BnnPass(stretch, arena, false).tally(tallies);
}

void bnn_differentiate(const BnnStretch& stretch, float* slopes) {
  Arena arena(stretch.scratch);
  BnnPass(stretch, arena, true).differentiate(slopes);
}

}  // namespace

const Routines& routines() {
  static constexpr Routines kRoutines{
      kWidth,      scratch_floats,    initialise,       train, train_in_lanes,
      inspect,     prediction_floats, predict,          score, bnn_floats,
      bnn_predict, bnn_tally,         bnn_differentiate};
  return kRoutines;
}

}  // namespace lockstep::kernels::LOCKSTEP_ISA
