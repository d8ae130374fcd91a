// This header trains a network by full-batch L-BFGS on its mean loss plus the weight decay.
//
// Such a job is configured as plain SGD with a rate of 0 and one batch. An epoch of that moves
// nothing, and leaves the mean gradient in the first moments. So a back end needs no other pass.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

// run_pass() runs that epoch on the job's weights, and returns the whole team's summed loss.
template <class RunPass>
struct NetworkTarget {
  using Real = float;

  const MlpJob& job;
  int events;
  RunPass run_pass;
  double penalised = 0;

  template <class Team>
  LOCKSTEP_PORTABLE void gradient(Team& team, const float* x, float* out) {
    team.for_each(job.shape.size(), [&](int i) {
      job.weights[i] = x[i];
      job.first_moments[i] = 0;
    });
    team.sync();
    const double loss = run_pass() / events;
    team.for_each(job.shape.size(), [&](int i) { out[i] = -job.first_moments[i]; });
    team.sync();
    penalised = loss + add_decay(team, x, out);
  }

  template <class Team>
  LOCKSTEP_PORTABLE double log_density(Team& /*team*/, const float* /*x*/) const {
    return -penalised;
  }

  // Returns the penalty, subtracts its gradient from `out` if given, and ends with a barrier.
  template <class Team>
  LOCKSTEP_PORTABLE double add_decay(Team& team, const float* x, float* out) const {
    const float decay = job.config.optimizer.weight_decay;
    double squares = 0;
    for (int l = 0; l <= job.shape.last(); ++l) {
      const MlpLayer& layer = job.shape.layers[l];
      for (int i = layer.offset + team.rank(); i < layer.biases(); i += team.size()) {
        squares += square<double>(x[i]);
        if (out != nullptr) out[i] -= decay * x[i];
      }
    }
    return decay * team.sum(squares) / 2;
  }
};

// Takes an epoch's evaluations, leaves the best point so far in the weights, and returns its summed
// loss. It ends with a barrier.
template <class Team, class RunPass>
LOCKSTEP_PORTABLE double run_lbfgs_epoch(Team& team, const MlpJob& job, int events,
                                         RunPass run_pass) {
  MlpProgress& progress = *job.progress;
  const TrainConfig& config = job.config;
  const bool begins = progress.lbfgs.evaluations == 0;
  const LbfgsJob<float> lbfgs{
      .dimension = job.shape.size(),
      .history = kLbfgsHistory,
      .max_evaluations = progress.lbfgs.evaluations + kPassesPerLbfgsEpoch,
      .progress = &progress.lbfgs,
      .results = job.lbfgs,
      .scratch = row_of(job.lbfgs, LbfgsJob<float>::kResults, job.shape.size())};
  team.sync();
  if (begins) {
    team.for_each(lbfgs.dimension, [&](int i) { lbfgs.position()[i] = job.weights[i]; });
    if (team.leads()) {
      progress.lbfgs_decay = config.optimizer.weight_decay;
      progress.lbfgs_smoothing = config.loss.smoothing;
    }
    team.sync();
  }
  NetworkTarget<RunPass> target{job, events, run_pass};
  minimise(team, target, lbfgs, [](const LbfgsProgress& /*now*/) { return true; });
  team.for_each(lbfgs.dimension, [&](int i) { job.weights[i] = lbfgs.position()[i]; });
  team.sync();
  const double penalty = target.add_decay(team, job.weights, nullptr);
  const bool has_started = progress.lbfgs.state != LbfgsStatus::kBadStart;
  return has_started ? (progress.lbfgs.value - penalty) * events : HUGE_VAL;
}

}  // namespace lockstep::kernels
