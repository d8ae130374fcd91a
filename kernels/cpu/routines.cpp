// Compiled once per instruction set.
#include "kernels/cpu/routines.hpp"

#include "kernels/common/mlp/epochs.hpp"
#include "kernels/common/mlp/initial_terms.hpp"
#include "kernels/common/mlp/saturation.hpp"
#include "kernels/cpu/thread_team.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {
namespace {

void initialise(const MlpJob& job) {
  ThreadTeam team;
  draw_initial_weights(team, job);
  balance_initial_terms(team, job);
}

void train(const MlpProblem& problem, const MlpJob& job, const StopSignal& stop) {
  ThreadTeam team(&stop);
  float* gradient = job.scratch + DenseLayout<kCpuChunkRows>::of(job.shape).size;
  DenseNetwork<ThreadTeam> network(team, problem, job, job.scratch, gradient);
  run_epochs(team, network, problem, job);
}

void inspect(const MlpProblem& problem, const MlpJob& job) {
  ThreadTeam team;
  measure_saturation(team, problem.train, job);
}

void predict(const Prediction& p) {
  ThreadTeam team;
  DenseForward<ThreadTeam>(team, *p.shape, p.weights, p.buffers)
      .predict(p.inputs, p.count, p.outputs);
}

Scores score(const EventView& events, float* outputs, const float* standings, Ranked* scratch) {
  ThreadTeam team;
  Scores scores = score_pointwise(team, events, outputs);
  score_ranking(team, events, standings, scratch, scores);
  return scores;
}

}  // namespace

const Routines& routines() {
  static constexpr Routines kRoutines{initialise, train, inspect, predict, score};
  return kRoutines;
}

}  // namespace lockstep::kernels::LOCKSTEP_ISA
