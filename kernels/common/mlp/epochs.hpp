// This header runs between a candidate's epochs. It scores the epoch, keeps the best weights, and
// stops on patience or divergence.
//
// Every decision follows from team-wide sums, so all members take the same path.
#pragma once

#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

// Targets are standardised and weights average 1, so an untrained network's loss is near 1.
constexpr double kDivergedLoss = 1e8;

// A member has several wide loads in flight, since one block of a GPU may read megabytes here.
template <class Team>
LOCKSTEP_PORTABLE bool weights_are_finite(Team& team, const MlpJob& job) {
  struct alignas(16) Quad {
    float a, b, c, d;
  };
  constexpr int kInFlight = 8;
  const auto* quads = reinterpret_cast<const Quad*>(job.weights);
  const int count = job.shape.size() / 4;
  float nan_if_infinite = 0;
  for (int first = team.rank(); first < count; first += kInFlight * team.size()) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kInFlight; ++i) {
      const Quad quad = quads[lesser(first + i * team.size(), count - 1)];
      nan_if_infinite += 0 * quad.a + 0 * quad.b + 0 * quad.c + 0 * quad.d;
    }
  }
  return team.sum(nan_if_infinite) == 0;
}

template <class Team>
LOCKSTEP_PORTABLE void add_ranked_scores(Team& team, const MlpProblem& problem, const MlpJob& job,
                                         const float* outputs, Scores& scores) {
  score_ranking(team, problem.validation, outputs, job.ranking, scores);
  score_cuts(team, problem.validation, outputs, job.ranking, problem.cuts, scores);
}

// Scores the outputs of epoch `epoch` (from 1), records them, and returns the candidate's status.
template <class Team>
LOCKSTEP_PORTABLE MlpStatus score_epoch(Team& team, const MlpProblem& problem, const MlpJob& job,
                                        int epoch, double train_loss) {
  if (!(fabs(train_loss) < kDivergedLoss) || !weights_are_finite(team, job)) {
    return MlpStatus::kDiverged;
  }
  const EventView& events = problem.validation;
  const Metric objective = problem.objective;
  MlpProgress& progress = *job.progress;
  const double best = progress.best.of[objective];
  int best_epoch = progress.best_epoch;
  const auto improves = [&](double score) {
    return best_epoch == 0 || (is_minimised(objective) ? score < best : score > best);
  };

  Scores scores = score_pointwise(team, events, job.outputs);
  if (needs_ranking(objective)) add_ranked_scores(team, problem, job, job.outputs, scores);
  const double score = scores.of[objective];
  const double validation_loss = scores.of[loss_metric(events.head)];
  if (!is_finite(validation_loss) || !is_finite(score)) return MlpStatus::kUnscorable;

  if (team.leads()) job.curve[epoch - 1] = {train_loss, validation_loss, score};
  if (improves(score)) {
    best_epoch = epoch;
    team.copy(job.best_weights, job.scored_weights(), job.shape.size());
    if (problem.keeps_best_outputs()) {
      team.copy(job.best_outputs, job.outputs,
                static_cast<size_t>(events.count) * events.output_count);
    }
    if (team.leads()) {
      progress.best = scores;
      progress.unranked = problem.defers_ranking();
      progress.train_loss = train_loss;
      progress.best_epoch = epoch;
    }
  }
  return job.status_after(progress, epoch, best_epoch);
}

// Completes the scores of the best epoch.
template <class Team>
LOCKSTEP_PORTABLE void rank_best_epoch(Team& team, const MlpProblem& problem, const MlpJob& job) {
  MlpProgress& progress = *job.progress;
  if (!progress.unranked) return;
  Scores scores = progress.best;
  add_ranked_scores(team, problem, job, job.best_outputs, scores);
  team.sync();
  if (!team.leads()) return;
  progress.best = scores;
  progress.unranked = false;
}

LOCKSTEP_PORTABLE bool needs_epoch(const MlpJob& job) {
  return job.progress->status == MlpStatus::kTraining && job.progress->epoch < job.until_epoch;
}

// Ends an epoch after its validation pass. `summed_loss` sums the weighted training losses.
template <class Team>
LOCKSTEP_PORTABLE void finish_epoch(Team& team, const MlpProblem& problem, const MlpJob& job,
                                    double summed_loss) {
  MlpProgress& progress = *job.progress;
  const MlpStatus status =
      score_epoch(team, problem, job, progress.epoch + 1, summed_loss / problem.train.count);
  team.sync();
  if (team.leads()) {
    progress.status = status;
    ++progress.epoch;
  }
  team.sync();
}

}  // namespace lockstep::kernels
