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
    const float decay = job.recipe.optimizer.weight_decay;
    double squares = 0;
    for (int l = 0; l <= job.shape.last(); ++l) {
      const Layer& layer = job.shape.layers[l];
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
LOCKSTEP_PORTABLE double descend_epoch(Team& team, const MlpJob& job, int events,
                                       RunPass run_pass) {
  Progress& progress = *job.progress;
  const Recipe& recipe = job.recipe;
  const bool begins = progress.descent.evaluations == 0;
  const DescentJob<float> descent{
      .dimension = job.shape.size(),
      .history = kLbfgsHistory,
      .most_evaluations = progress.descent.evaluations + kPassesInDescentEpoch,
      .progress = &progress.descent,
      .results = job.descent,
      .scratch = row_of(job.descent, DescentJob<float>::kResults, job.shape.size())};
  team.sync();
  if (begins) {
    team.for_each(descent.dimension, [&](int i) { descent.position()[i] = job.weights[i]; });
    if (team.leads()) {
      progress.descent_decay = recipe.optimizer.weight_decay;
      progress.descent_smoothing = recipe.loss.smoothing;
    }
    team.sync();
  }
  NetworkTarget<RunPass> target{job, events, run_pass};
  minimise(team, target, descent, [](const DescentProgress& /*now*/) { return true; });
  team.for_each(descent.dimension, [&](int i) { job.weights[i] = descent.position()[i]; });
  team.sync();
  const double penalty = target.add_decay(team, job.weights, nullptr);
  const bool has_started = progress.descent.state != Descent::kBadStart;
  return has_started ? (progress.descent.value - penalty) * events : HUGE_VAL;
}

}  // namespace lockstep::kernels
