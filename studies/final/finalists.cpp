#include "studies/final/finalists.hpp"

#include <numeric>

#include "base/system/parallel.hpp"
#include "engine/models/ensemble.hpp"
#include "studies/run/wave.hpp"

namespace lockstep {
namespace {

// What is still training at the deadline is lost, so early waves leave room for a wrong forecast.
constexpr double kShareOfTimeForWave = 0.6;
constexpr double kShareOfTimeForLastWave = 0.95;
constexpr double kShareOfTimeForRefits = 0.35;
constexpr double kBytesStoredPerSecond = 100e6;

// Returns the mean time to store one of their models.
double seconds_to_store(std::span<const Contender> contenders) {
  const Stopwatch clock;
  double bytes = 0;
  for (const Contender& contender : contenders) {
    if (const auto& model = contender.models.back()) {
      bytes += static_cast<double>(serialise(*model).size());
    }
  }
  return (clock.seconds() + bytes / kBytesStoredPerSecond) / static_cast<double>(contenders.size());
}

}  // namespace

Finalists::Finalists(const RunContext& context, const FinalSettings& settings,
                     std::span<const Sample> held_out, double deadline, size_t closing_rows)
    : context_(context),
      settings_(settings),
      held_out_(held_out),
      deadline_(deadline),
      kept_for_refits_(context.study.refits() && std::isfinite(deadline)
                           ? kShareOfTimeForRefits * (deadline - context.clock.seconds())
                           : 0),
      closing_rows_(closing_rows) {}

Finalists::Field Finalists::train(const StudyReader& reader, RunProgress progress) {
  const std::vector<Trial> trials = reader.trials({.top = settings_.finalists});
  std::vector<Contender> borrowed;
  borrowed.reserve(trials.size());
  for (const Trial& trial : trials) borrowed.push_back(borrow(reader, trial));
  predict(borrowed);
  seconds_to_store_ = seconds_to_store(borrowed);
  Contender best = borrowed.front();

  std::vector<Contender> whole;
  const auto admit = [&](std::span<Contender> contenders) {
    for (Contender& contender : contenders) {
      if (contender.is_whole()) whole.push_back(std::move(contender));
    }
    progress.final_models = models_ = whole.size() * held_out_.size();
    context_.hooks.report(progress);
  };
  std::ranges::copy_if(borrowed, std::back_inserter(waiting_), std::not_fn(&Contender::is_whole));
  admit(borrowed);
  for (int seed = 1; seed < settings_.seeds; ++seed) {
    for (const Trial& trial : trials) {
      Contender& contender = waiting_.emplace_back(Contender{trial, seed});
      contender.models.resize(held_out_.size());
      contender.held_out.resize(held_out_.size());
    }
  }
  for (std::vector<Contender> wave; !raised() && !(wave = next_wave()).empty();) {
    const Stopwatch clock;
    const double expected = forecast(wave);
    train_wave(wave);
    predict(wave);
    if (expected > 0) slowness_ *= clock.seconds() / expected;
    admit(wave);
  }
  const bool has_best = std::ranges::any_of(
      whole, [&](const Contender& one) { return one.trial.number == best.trial.number; });
  return {std::move(whole), has_best ? std::nullopt : std::optional(std::move(best))};
}

size_t Finalists::refit(std::span<Contender> contenders, std::span<const double> weights) {
  kept_for_refits_ = 0;
  std::vector<size_t> order(contenders.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return weights[i] == 0; });
  std::ranges::stable_sort(order, std::greater{}, [&](size_t i) { return weights[i]; });
  const std::array all_folds = context_.study.events.refit_folds();
  const auto folds =
      std::span(all_folds).first(std::min<size_t>(all_folds.size(), settings_.ensemble));
  std::vector<Candidate> candidates;
  for (const size_t i : order) {
    for (const int fold : folds) {
      candidates.push_back(
          {.config = contenders[i].trial.config, .fold = fold, .seed = contenders[i].seed});
    }
  }
  models_ = order.size() * held_out_.size();
  size_t trained = 0;
  for (size_t done = 0; done < candidates.size() && !raised();) {
    const size_t count = std::min(candidates.size() - done, context_.parallelism());
    Wave wave(context_, std::span(candidates).subspan(done, count), 1, *this);
    for (size_t i = 0; i < wave.trials(); ++i, ++done) {
      if (wave.take_evaluation(i).state != Evaluation::State::kComplete) continue;
      contenders[order[done / folds.size()]].refits.push_back(wave.model(i));
      ++trained;
    }
  }
  return trained;
}

bool Finalists::raised() const { return context_.hooks.interrupt.raised() || seconds_left() <= 0; }

double Finalists::seconds_left() const {
  const size_t members = std::min<size_t>(settings_.ensemble, models_ + held_out_.size()) + 1;
  const double closing =
      static_cast<double>(members) *
      (seconds_per_row_ * static_cast<double>(closing_rows_) + seconds_to_store_);
  return deadline_ - kept_for_refits_ - closing - context_.clock.seconds();
}

// The search has trained the first seed on some folds already.
Contender Finalists::borrow(const StudyReader& reader, const Trial& trial) const {
  Contender contender{trial};
  contender.models.resize(held_out_.size());
  contender.held_out.resize(held_out_.size());
  if (!reader.has_model(trial.number)) return contender;
  const std::shared_ptr<const Model> stored = reader.model(trial.number);
  if (const auto* folds = dynamic_cast<const Ensemble*>(stored.get())) {
    for (const Ensemble::Member& member : folds->members()) {
      contender.models.at(member.fold) = member.model;
    }
  } else {
    contender.models.front() = stored;
  }
  return contender;
}

// Each model takes as long as in the search, and goes to the device slot that is free first.
double Finalists::forecast(std::span<const Contender> wave) const {
  std::vector<double> places(context_.parallelism());
  for (const Contender& contender : wave) {
    const double seconds = contender.trial.seconds.value_or(0) / context_.study.scored_folds;
    for (const auto& model : contender.models) {
      if (model == nullptr) *std::ranges::min_element(places) += seconds;
    }
  }
  return slowness_ * std::ranges::max(places);
}

// A finalist that would not end in time even alone is dropped in favour of quicker ones.
std::vector<Contender> Finalists::next_wave() {
  const size_t room = std::max<size_t>(1, context_.wave_size() / held_out_.size());
  const double left = seconds_left();
  std::vector<Contender> wave;
  for (; !waiting_.empty() && wave.size() < room; waiting_.pop_front()) {
    if (forecast({&waiting_.front(), 1}) > kShareOfTimeForLastWave * left) continue;
    wave.push_back(waiting_.front());
    const bool fills_device = (wave.size() - 1) * held_out_.size() >= context_.parallelism();
    if (forecast(wave) > (fills_device ? kShareOfTimeForWave : kShareOfTimeForLastWave) * left) {
      wave.pop_back();
      break;
    }
  }
  return wave;
}

void Finalists::train_wave(std::span<Contender> wave) {
  std::vector<Candidate> candidates;
  std::vector<Contender*> owners;
  for (Contender& contender : wave) {
    for (int fold = 0; fold < std::ssize(held_out_); ++fold) {
      if (contender.models[fold] != nullptr) continue;
      candidates.push_back(
          {.config = contender.trial.config, .fold = fold, .seed = contender.seed});
      owners.push_back(&contender);
    }
  }
  for (size_t done = 0; done < candidates.size() && !raised();) {
    Wave part(context_, std::span(candidates).subspan(done), 1, *this);
    for (size_t i = 0; i < part.trials(); ++i, ++done) {
      if (part.take_evaluation(i).state != Evaluation::State::kComplete) continue;
      owners[done]->models[candidates[done].fold] = part.model(i);
    }
  }
}

void Finalists::predict(std::span<Contender> contenders) {
  context_.hooks.profile.enter(Phase::kEnsemble);
  const Stopwatch clock;
  std::vector<std::pair<Contender*, size_t>> tasks;
  size_t rows = 0;
  for (Contender& contender : contenders) {
    for (size_t fold = 0; fold < held_out_.size(); ++fold) {
      if (contender.models[fold] == nullptr || contender.held_out[fold].width > 0) continue;
      tasks.emplace_back(&contender, fold);
      rows += held_out_[fold].size();
    }
  }
  in_parallel(tasks.size(), rows * kWorkPerRow, [&](size_t i) {
    const auto [contender, fold] = tasks[i];
    contender->held_out[fold] = contender->models[fold]->predictions(held_out_[fold].features);
  });
  if (rows == 0) return;
  const double busy =
      std::min(1.0, static_cast<double>(tasks.size()) / static_cast<double>(host_threads()));
  seconds_per_row_ = clock.seconds() * busy / static_cast<double>(rows);
}

}  // namespace lockstep
