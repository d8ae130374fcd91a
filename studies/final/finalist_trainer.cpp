#include "studies/final/finalist_trainer.hpp"

#include <numeric>

#include "base/system/parallel.hpp"
#include "engine/models/ensemble.hpp"
#include "engine/models/on_gpu.hpp"
#include "studies/final/ensemble_pool.hpp"
#include "studies/run/wave.hpp"

namespace lockstep::studies {
namespace {

// What is still training at the deadline is lost, so early waves leave room for a wrong forecast.
constexpr double kWaveTimeFraction = 0.6;
constexpr double kLastWaveTimeFraction = 0.95;
constexpr double kRefitTimeFraction = 0.35;
constexpr double kBytesStoredPerSecond = 200e6;

// Returns the mean time to store one of their models, in an ensemble that shares their tables.
double seconds_to_store(const engine::Target& target, std::span<const Finalist> finalists) {
  const Stopwatch clock;
  std::vector<engine::Ensemble::Member> members;
  for (const Finalist& finalist : finalists) {
    if (const auto& model = finalist.models.back()) members.push_back({model});
  }
  const auto bytes =
      static_cast<double>(engine::serialise(engine::Ensemble(target, std::move(members))).size());
  return (clock.seconds() + bytes / kBytesStoredPerSecond) / static_cast<double>(finalists.size());
}

}  // namespace

FinalistTrainer::FinalistTrainer(const RunContext& context, const FinalSettings& settings,
                                 std::span<const engine::Sample> held_out, double deadline,
                                 size_t rows_to_score)
    : context_(context),
      settings_(settings),
      held_out_(held_out),
      deadline_(deadline),
      refit_seconds_(context.study.refits() && std::isfinite(deadline)
                         ? kRefitTimeFraction * (deadline - context.clock.seconds())
                         : 0),
      closing_rows_(rows_to_score) {}

FinalistTrainer::Result FinalistTrainer::train(const results::StudyReader& reader,
                                               std::span<const results::Trial> trials,
                                               RunProgress progress) {
  std::vector<Finalist> loaded;
  loaded.reserve(trials.size());
  for (const results::Trial& trial : trials) loaded.push_back(load_finalist(reader, trial));
  predict(loaded);
  seconds_to_store_ = seconds_to_store(context_.study.events.target, loaded);
  Finalist best = loaded.front();

  std::vector<Finalist> complete;
  const auto admit = [&](std::span<Finalist> finalists) {
    for (Finalist& finalist : finalists) {
      if (finalist.is_complete()) complete.push_back(std::move(finalist));
    }
    progress.final_models = models_ = complete.size() * held_out_.size();
    context_.hooks.report(progress);
  };
  std::ranges::copy_if(loaded, std::back_inserter(waiting_), std::not_fn(&Finalist::is_complete));
  admit(loaded);
  for (int seed = 1; seed < settings_.seeds; ++seed) {
    for (const results::Trial& trial : trials) waiting_.emplace_back(trial, seed, held_out_.size());
  }
  for (std::vector<Finalist> wave; !raised() && !(wave = next_wave()).empty();) {
    const Stopwatch clock;
    const double expected = forecast(wave);
    train_wave(wave);
    predict(wave);
    if (expected > 0) forecast_ratio_ *= clock.seconds() / expected;
    admit(wave);
  }
  const bool has_best = std::ranges::any_of(
      complete, [&](const Finalist& one) { return one.trial.number == best.trial.number; });
  return {std::move(complete), has_best ? std::nullopt : std::optional(std::move(best))};
}

size_t FinalistTrainer::refit(std::span<Finalist> finalists, std::span<const double> weights) {
  refit_seconds_ = 0;
  std::vector<size_t> order(finalists.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return weights[i] == 0; });
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return weights[i]; });
  const std::array all_folds = context_.study.events.refit_folds();
  const auto folds =
      std::span(all_folds).first(std::min<size_t>(all_folds.size(), settings_.ensemble));
  std::vector<engine::Candidate> candidates;
  for (const size_t i : order) {
    for (const int fold : folds) {
      candidates.push_back(
          {.config = finalists[i].trial.config, .fold = fold, .seed = finalists[i].seed});
    }
  }
  models_ = order.size() * held_out_.size();
  size_t trained = 0;
  for (size_t done = 0; done < candidates.size() && !raised();) {
    const size_t count = std::min(candidates.size() - done, context_.parallelism());
    const Wave wave(context_, std::span(candidates).subspan(done, count), 1, *this);
    for (size_t i = 0; i < wave.trials(); ++i, ++done) {
      if (!wave.is_complete(i)) continue;
      finalists[order[done / folds.size()]].refits.push_back(wave.model(i));
      ++trained;
    }
  }
  return trained;
}

bool FinalistTrainer::raised() const {
  return context_.hooks.interrupt.raised() || seconds_left() <= 0;
}

double FinalistTrainer::seconds_left() const {
  const size_t members = std::min<size_t>(settings_.ensemble, models_ + held_out_.size()) + 1;
  const double closing = static_cast<double>(members) * closing_seconds_per_model();
  return deadline_ - refit_seconds_ - closing - context_.clock.seconds();
}

double FinalistTrainer::closing_seconds_per_model() const {
  return seconds_per_row_ * static_cast<double>(closing_rows_) + seconds_to_store_;
}

size_t FinalistTrainer::affordable_models(double overrun) const {
  const double seconds =
      std::max(deadline_ + overrun - refit_seconds_ - context_.clock.seconds(), 0.0);
  return static_cast<size_t>(std::fmin(seconds / closing_seconds_per_model(), settings_.ensemble));
}

// The search has trained the first seed on some folds already.
Finalist FinalistTrainer::load_finalist(const results::StudyReader& reader,
                                        const results::Trial& trial) const {
  Finalist finalist(trial, 0, held_out_.size());
  std::shared_ptr<const engine::Model> stored =
      context_.pool == nullptr ? nullptr : context_.pool->model_of(trial.number);
  if (stored == nullptr && !reader.has_model(trial.number)) return finalist;
  if (stored == nullptr) stored = reader.model(trial.number);
  if (const auto* folds = dynamic_cast<const engine::Ensemble*>(stored.get())) {
    for (const engine::Ensemble::Member& member : folds->members()) {
      finalist.models.at(member.fold) = member.model;
    }
  } else {
    finalist.models.front() = stored;
  }
  return finalist;
}

// Each model takes as long as in the search, and goes to the device slot that is free first.
double FinalistTrainer::forecast(std::span<const Finalist> wave) const {
  std::vector<double> slots(context_.parallelism());
  for (const Finalist& finalist : wave) {
    const double seconds = finalist.trial.seconds.value_or(0) / context_.study.scored_folds;
    for (const auto& model : finalist.models) {
      if (model == nullptr) *std::ranges::min_element(slots) += seconds;
    }
  }
  return forecast_ratio_ * std::ranges::max(slots);
}

// A finalist that would not end in time even alone is dropped in favour of quicker ones.
std::vector<Finalist> FinalistTrainer::next_wave() {
  const size_t capacity = std::max<size_t>(1, context_.wave_size() / held_out_.size());
  const double left = seconds_left();
  std::vector<Finalist> wave;
  for (; !waiting_.empty() && wave.size() < capacity; waiting_.pop_front()) {
    if (forecast({&waiting_.front(), 1}) > kLastWaveTimeFraction * left) continue;
    wave.push_back(waiting_.front());
    const bool fills_device = (wave.size() - 1) * held_out_.size() >= context_.parallelism();
    if (forecast(wave) > (fills_device ? kWaveTimeFraction : kLastWaveTimeFraction) * left) {
      wave.pop_back();
      break;
    }
  }
  return wave;
}

void FinalistTrainer::train_wave(std::span<Finalist> wave) {
  std::vector<engine::Candidate> candidates;
  std::vector<Finalist*> owners;
  for (Finalist& finalist : wave) {
    for (int fold = 0; fold < std::ssize(held_out_); ++fold) {
      if (finalist.models[fold] != nullptr) continue;
      candidates.push_back({.config = finalist.trial.config, .fold = fold, .seed = finalist.seed});
      owners.push_back(&finalist);
    }
  }
  for (size_t done = 0; done < candidates.size() && !raised();) {
    const Wave part(context_, std::span(candidates).subspan(done), 1, *this);
    for (size_t i = 0; i < part.trials(); ++i, ++done) {
      if (!part.is_complete(i)) continue;
      owners[done]->models[candidates[done].fold] = part.model(i);
    }
  }
}

void FinalistTrainer::predict(std::span<Finalist> finalists) {
  context_.hooks.profile.enter(Phase::kEnsemble);
  const Stopwatch clock;
  std::vector<std::pair<Finalist*, size_t>> tasks;
  size_t rows = 0;
  for (Finalist& finalist : finalists) {
    for (size_t fold = 0; fold < held_out_.size(); ++fold) {
      if (finalist.models[fold] == nullptr || finalist.held_out[fold].width > 0) continue;
      tasks.emplace_back(&finalist, fold);
      rows += held_out_[fold].size();
    }
  }
  in_parallel(tasks.size(), rows * engine::kWorkPerRow, [&](size_t i) {
    const auto [finalist, fold] = tasks[i];
    finalist->held_out[fold] = engine::OnGpu(*finalist->models[fold], context_.device)
                                   ->predictions(held_out_[fold].features);
  });
  if (rows == 0) return;
  const double busy =
      std::min(1.0, static_cast<double>(tasks.size()) / static_cast<double>(host_threads()));
  seconds_per_row_ = clock.seconds() * busy / static_cast<double>(rows);
}

}  // namespace lockstep::studies
