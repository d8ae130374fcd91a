#include "studies/run/wave.hpp"

#include <numeric>

#include "base/system/parallel.hpp"
#include "engine/models/ensemble.hpp"
#include "studies/final/ensemble_selection.hpp"

namespace lockstep::studies {
namespace {

using State = engine::Evaluation::State;

// A curve that ends early stays at its last value.
engine::Curve mean_curve(std::span<const engine::Evaluation> folds, size_t index) {
  engine::Curve mean{folds.front().curves[index].metric};
  for (const engine::Evaluation& fold : folds) {
    mean.values.resize(std::max(mean.values.size(), fold.curves[index].values.size()));
  }
  for (const engine::Evaluation& fold : folds) {
    const std::vector<double>& values = fold.curves[index].values;
    for (size_t step = 0; step < mean.values.size(); ++step) {
      mean.values[step] += values[std::min(step, values.size() - 1)];
    }
  }
  for (double& value : mean.values) value /= static_cast<double>(folds.size());
  return mean;
}

engine::Evaluation merge_folds(std::vector<engine::Evaluation> folds,
                               const std::string& objective) {
  if (folds.size() == 1) return std::move(folds.front());
  engine::Evaluation merged{.state = State::kComplete};
  for (const engine::Evaluation& fold : folds) merged.seconds += fold.seconds;
  // Whether an unfinished fold would have failed first is not known.
  for (const State state : {State::kUnfinished, State::kFailed}) {
    const auto found = std::ranges::find(folds, state, &engine::Evaluation::state);
    if (found == folds.end()) continue;
    found->seconds = merged.seconds;
    return std::move(*found);
  }
  std::vector<engine::Metrics> metrics;
  for (const engine::Evaluation& fold : folds) {
    if (fold.state == State::kPaused) merged.state = State::kPaused;
    metrics.push_back(fold.metrics);
    merged.held_out.insert(merged.held_out.end(), fold.held_out.begin(), fold.held_out.end());
  }
  merged.metrics = engine::mean_metrics(metrics);
  double squares = 0;
  for (const engine::Metrics& fold : metrics) {
    squares += std::pow(
        engine::value_of(fold, objective) - engine::value_of(merged.metrics, objective), 2);
  }
  merged.metrics.push_back(
      {"fold_spread", std::sqrt(squares / static_cast<double>(folds.size() - 1))});
  for (size_t i = 0; i < folds.front().curves.size(); ++i) {
    merged.curves.push_back(mean_curve(folds, i));
  }
  return merged;
}

}  // namespace

std::vector<int> scored_folds_of(const Study& study) {
  std::vector<int> folds(study.scored_folds);
  std::iota(folds.begin(), folds.end(), study.events.fold_count() - study.scored_folds);
  return folds;
}

std::unique_ptr<engine::Population> train_population(const RunContext& context,
                                                     const Checkpoints::Pack& pack,
                                                     std::span<const engine::Candidate> candidates,
                                                     const kernels::StopSignal& stop,
                                                     bool is_final_fit) {
  if (context.checkpoints != nullptr) {
    context.hooks.profile.enter(Phase::kKernels);
    return context.checkpoints->train(pack, candidates, stop, is_final_fit);
  }
  std::unique_ptr<engine::Population> population = pack(candidates);
  context.hooks.profile.enter(Phase::kKernels);
  population->advance(engine::Population::kToTheEnd, stop);
  return population;
}

Wave::Wave(const RunContext& context, std::span<const engine::Candidate> candidates, size_t folds,
           const kernels::StopSignal& stop, bool cuts_short)
    : context_(context), candidates_(candidates), folds_(folds), cuts_short_(cuts_short) {
  context.hooks.profile.enter(Phase::kPacking);
  const size_t fitting = context.trainer.wave_capacity(candidates);
  train(fitting < folds ? fitting : fitting - fitting % folds, stop);
  while (evaluations_.size() < folds) {
    offload();
    context.hooks.profile.enter(Phase::kPacking);
    train(context.trainer.wave_capacity(candidates.first(folds).subspan(offloaded_.size())), stop);
  }
}

// A trial that lacks a fold has failed, or has not begun.
void Wave::score_on_host() {
  const Study& study = context_.study;
  context_.hooks.profile.enter(Phase::kFetching);
  validations_.resize(trials());
  const size_t work = predictions_.size() * study.validation_labels[0].size() * engine::kWorkPerRow;
  in_parallel(trials(), work, [&](size_t trial) {
    std::vector<engine::Predictions> folds(study.validation_labels.size());
    for (size_t i = trial * folds_; i < (trial + 1) * folds_; ++i) {
      if (predictions_[i].rows() == 0) return;
      folds[candidates_[i].fold] = predictions_[i];
    }
    Validation& found = validations_[trial] =
        validate(study, study.validation_labels, std::move(folds));
    for (size_t k = 0, i = trial * folds_; k < folds_; ++k, ++i) {
      const int fold = candidates_[i].fold;
      engine::update_metrics(evaluations_[i].metrics, found.folds[k]);
      predictions_[i] = std::move(found.predictions[fold]);
      // An ensemble gains only from what a trial still knows once its scores are independent.
      if (found.calibration.independence) {
        evaluations_[i].held_out =
            held_out_values(study.events.target, study.validation_labels[fold], predictions_[i]);
      }
    }
  });
}

engine::Evaluation Wave::take_evaluation(size_t trial) {
  if (validations_.empty() && context_.study.scores_on_host()) score_on_host();
  std::vector<engine::Evaluation> folds;
  folds.reserve(folds_);
  for (size_t i = 0; i < folds_; ++i) folds.push_back(std::move(evaluations_[trial * folds_ + i]));
  const bool is_cut_short =
      cuts_short_ && !context_.hooks.interrupt.raised() &&
      std::ranges::count(folds, State::kUnfinished, &engine::Evaluation::state) > 0;
  for (engine::Evaluation& fold : folds) {
    if (is_cut_short && fold.state != State::kFailed) fold.state = State::kComplete;
  }
  engine::Evaluation merged = merge_folds(std::move(folds), context_.study.objective().name);
  if (!validations_.empty()) engine::update_metrics(merged.metrics, validations_[trial].metrics);
  if (is_cut_short) merged.metrics.push_back({results::kCutShort, 1});
  return merged;
}

std::shared_ptr<const engine::Model> Wave::trial_model(size_t trial) const {
  const engine::Events& events = context_.study.events;
  if (events.folds.count == 0 && validations_.empty()) return model(trial);
  std::vector<engine::Ensemble::Member> members;
  for (size_t i = trial * folds_; i < (trial + 1) * folds_; ++i) {
    const int fold = candidates_[i].fold;
    members.push_back({model(i), events.folds.weight_of(fold), fold});
  }
  engine::Calibration adapted = calibration(trial);
  adapted.adapt_to_mean(engine::Ensemble(events.target, members), context_.study.background);
  return std::make_shared<engine::Ensemble>(events.target, std::move(members), std::move(adapted));
}

// Only the calling thread may use the device.
std::vector<std::vector<uint8_t>> Wave::stored_models(std::span<const size_t> trials) const {
  constexpr size_t kWorkPerFeature = 4096;  // The unit is that of in_parallel.
  std::vector<std::vector<uint8_t>> stored(trials.size());
  for (size_t first = 0; first < trials.size(); first += host_threads()) {
    std::vector<std::shared_ptr<const engine::Model>> models;
    const size_t count = std::min(host_threads(), trials.size() - first);
    for (const size_t trial : trials.subspan(first, count)) models.push_back(trial_model(trial));
    const size_t features = models.front()->features().columns.size();
    in_parallel(models.size(), models.size() * folds_ * features * kWorkPerFeature,
                [&](size_t i) { stored[first + i] = engine::serialise(*models[i]); });
  }
  return stored;
}

engine::Snapshot Wave::save(size_t index) const {
  return index < offloaded_.size() ? offloaded_[index].first
                                   : population_->save(index - offloaded_.size());
}

std::shared_ptr<const engine::Model> Wave::model(size_t index) const {
  if (index < offloaded_.size()) return offloaded_[index].second;
  return population_->model(index - offloaded_.size());
}

void Wave::train(size_t count, const kernels::StopSignal& stop) {
  const std::span<const engine::Candidate> candidates =
      candidates_.subspan(offloaded_.size(), count);
  Profile& profile = context_.hooks.profile;
  for (size_t i = 0; profile.counts_kernels && i < count; ++i) {
    profile.count_kernel(context_.trainer.kernel_for(candidates[i]).name);
  }
  population_ =
      train_population(context_, std::bind_front(&engine::Trainer::pack, &context_.trainer),
                       candidates, stop, false);
  profile.enter(Phase::kFetching);
  std::vector<engine::Evaluation> found = population_->evaluate();
  const auto has_not_begun = [](const engine::Evaluation& one) {
    return one.state == State::kUnfinished && one.metrics.empty();
  };
  if (cuts_short_ && stop.raised() && std::ranges::any_of(found, has_not_begun)) {
    profile.enter(Phase::kKernels);
    population_->advance(1, context_.hooks.interrupt);
    found = population_->evaluate();
  }
  for (engine::Evaluation& evaluation : found) {
    predictions_.push_back(std::exchange(evaluation.predictions, {}));
    evaluations_.push_back(std::move(evaluation));
  }
}

void Wave::offload() {
  for (size_t i = 0; offloaded_.size() < evaluations_.size(); ++i) {
    const bool has_failed = evaluations_[offloaded_.size()].state == State::kFailed;
    offloaded_.emplace_back();
    if (!has_failed) offloaded_.back() = {population_->save(i), population_->model(i)};
  }
  population_.reset();
}

}  // namespace lockstep::studies
