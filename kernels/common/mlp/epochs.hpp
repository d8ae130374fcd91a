// A candidate's life: train an epoch, score it, keep the best weights, and stop on patience or
// divergence. Network supplies the two hot passes:
//
//   double train_epoch(int epoch)   updates the job's state; returns the summed weighted loss
//   void validate()                 fills the job's outputs, straight after train_epoch
//
// Every decision follows from team-wide sums, so all members take the same path.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

// Targets are standardised and weights average 1, so an untrained network's loss is near 1.
constexpr double kDivergedLoss = 1e8;

template <class Team>
LOCKSTEP_PORTABLE bool weights_are_finite(Team& team, const MlpJob& job) {
  float poison = 0;
  for (int i = team.rank(); i < job.shape.size(); i += team.size()) poison += 0 * job.weights[i];
  return team.sum(poison) == 0;
}

// Scores the outputs of epoch `epoch` (from 1), records them, and returns the candidate's status.
template <class Team>
LOCKSTEP_PORTABLE Status close_epoch(Team& team, const MlpProblem& problem, const MlpJob& job,
                                     int epoch, double train_loss) {
  if (!(fabs(train_loss) < kDivergedLoss) || !weights_are_finite(team, job)) {
    return Status::kDiverged;
  }
  const EventView& events = problem.validation;
  const Metric objective = problem.objective;
  Progress& progress = *job.progress;
  const double best = progress.best.of[objective];
  int best_epoch = progress.best_epoch;
  const auto improves = [&](double score) {
    return best_epoch == 0 || (is_minimised(objective) ? score < best : score > best);
  };

  Scores scores = score_pointwise(team, events, job.outputs);
  if (needs_ranking(objective) || improves(scores.of[objective])) {
    score_ranking(team, events, job.outputs, job.ranking, scores);
  }
  const double score = scores.of[objective];
  const double validation_loss = scores.of[loss_metric(events.head)];
  if (!is_finite(validation_loss) || !is_finite(score)) return Status::kUnscorable;

  if (team.leads()) job.curve[epoch - 1] = {train_loss, validation_loss, score};
  if (improves(score)) {
    best_epoch = epoch;
    team.for_each(job.shape.size(), [&](int i) { job.best_weights[i] = job.weights[i]; });
    if (team.leads()) {
      progress.best = scores;
      progress.train_loss = train_loss;
      progress.best_epoch = epoch;
    }
  }
  return job.recipe.status_after(epoch, best_epoch);
}

LOCKSTEP_PORTABLE bool wants_epoch(const MlpJob& job) {
  return job.progress->status == Status::kTraining && job.progress->epoch < job.until_epoch;
}

// Follows train_epoch, which gave `summed_loss`, and validate.
template <class Team>
LOCKSTEP_PORTABLE void finish_epoch(Team& team, const MlpProblem& problem, const MlpJob& job,
                                    double summed_loss) {
  Progress& progress = *job.progress;
  const Status status =
      close_epoch(team, problem, job, progress.epoch + 1, summed_loss / problem.train.count);
  team.sync();
  if (team.leads()) {
    progress.status = status;
    ++progress.epoch;
  }
  team.sync();
}

template <class Team, class Network>
LOCKSTEP_PORTABLE void run_epochs(Team& team, Network& network, const MlpProblem& problem,
                                  const MlpJob& job) {
  if (team.leads()) job.progress->seconds -= team.clock();
  while (wants_epoch(job) && !team.told_to_stop()) {
    const double summed_loss = network.train_epoch(job.progress->epoch);
    network.validate();
    finish_epoch(team, problem, job, summed_loss);
  }
  if (team.leads()) job.progress->seconds += team.clock();
}

}  // namespace lockstep::kernels
