#include "studies/distributed/worker.hpp"

#include <atomic>

#include "base/version.hpp"
#include "studies/run/runner.hpp"
#include "studies/stored/record.hpp"

namespace lockstep::studies::distributed {
namespace {

// While a rank trains, the only requests that can come are kStop and kExit. The first poll does not
// look for them, so that a rank that is stopped often still makes progress.
std::vector<engine::Evaluation> train_until_stopped(WorkerState& worker, const Batch& batch,
                                                    Transport& transport) {
  constexpr double kPollSeconds = 2e-3;
  const Stopwatch clock;
  std::atomic<double> next_poll = 0;
  std::atomic<bool> is_raised = false;
  const engine::StopWhen stop([&]() -> bool {
    const double now = clock.seconds();
    double due = next_poll;
    const bool polls = now >= due && next_poll.compare_exchange_strong(due, now + kPollSeconds);
    if (polls && due > 0 && transport.has_message(0)) is_raised = true;
    return is_raised;
  });
  return worker.train(batch, stop);
}

Reply handle(const Request& request, engine::Trainer& trainer, WorkerState& worker,
             Transport& transport) {
  using enum Request::Kind;
  try {
    if (request.kind == kTrain) {
      return {.evaluations = train_until_stopped(worker, request.batch, transport)};
    }
    if (request.kind == kSave) return {.bytes = worker.save(request.index)};
    if (request.kind == kRange) {
      const engine::RangeRequest& range = request.range;
      return {.numbers = range.kind == engine::RangeRequest::Kind::kToys
                             ? trainer.final_fitter()->fit_toys(range)
                             : trainer.data_parallel()->sum_parts(range)};
    }
    const std::vector<uint8_t> model = worker.stored_model(request.index);
    const std::span bytes = std::as_bytes(std::span(model));
    return {.bytes = {bytes.begin(), bytes.end()}};
  } catch (const std::exception&) {
    return {RemoteError::current()};
  }
}

}  // namespace

WorkerState::WorkerState(engine::Trainer& trainer, const Study& study) : trainer_(trainer) {
  if (study.scored_folds == 1 && study.objectives.size() == 1 && !study.final &&
      !study.budget.seconds && !study.scores_on_host() &&
      study.search.pruning == search::Pruning::kNone) {
    filter_ = {study.objective(), static_cast<size_t>(study.keep_models)};
  }
}

double WorkerState::ModelFilter::score_of(const engine::Evaluation& evaluation) const {
  const double score = engine::value_of(evaluation.metrics, objective.name);
  return std::isfinite(score) ? engine::oriented_score(objective.direction, score) : -HUGE_VAL;
}

std::vector<engine::Evaluation> WorkerState::train(const Batch& batch,
                                                   const kernels::StopSignal& stop) {
  keeps_states_ = batch.keeps_states;
  std::vector<engine::Evaluation> evaluations;
  while (evaluations.size() < batch.candidates.size()) {
    offload();
    const auto rest = std::span(batch.candidates).subspan(evaluations.size());
    population_ = trainer_.pack(rest.first(trainer_.wave_capacity(rest)));
    population_->advance(batch.steps, stop);
    size_t index = 0;
    for (engine::Evaluation& evaluation : population_->evaluate()) {
      packed_[batch.indices[evaluations.size()]] = {
          index++, evaluation.state == engine::Evaluation::State::kComplete ||
                       (evaluation.state == engine::Evaluation::State::kUnfinished &&
                        !evaluation.metrics.empty())};
      if (filter_) {
        // An unfinished candidate may be cut short and lead, whatever the complete ones score.
        const bool is_complete = evaluation.state == engine::Evaluation::State::kComplete;
        const double score = packed_[batch.indices[evaluations.size()]].score =
            is_complete ? filter_->score_of(evaluation) : HUGE_VAL;
        if (is_complete) filter_->best.insert(score);
        if (filter_->best.size() > filter_->count) filter_->best.erase(filter_->best.begin());
      }
      evaluations.push_back(std::move(evaluation));
    }
  }
  return evaluations;
}

engine::Snapshot WorkerState::save(size_t member) const {
  const auto packed = packed_.find(member);
  return packed == packed_.end() ? offloaded_.at(member).state
                                 : population_->save(packed->second.index);
}

std::vector<uint8_t> WorkerState::stored_model(size_t member) const {
  const auto packed = packed_.find(member);
  if (packed != packed_.end()) return engine::serialise(*population_->model(packed->second.index));
  if (const auto& model = offloaded_.at(member).model) return engine::serialise(*model);
  throw std::logic_error("a paused or failed candidate's model is not kept");
}

void WorkerState::reset() {
  if (filter_) filter_->best.clear();
  offloaded_.clear();
  packed_.clear();
  population_.reset();
}

void WorkerState::offload() {
  for (const auto& [member, packed] : packed_) {
    const bool may_lead =
        !filter_ || filter_->best.empty() || packed.score >= *filter_->best.begin();
    offloaded_[member] = {
        keeps_states_ ? population_->save(packed.index) : engine::Snapshot(),
        packed.has_model && may_lead ? population_->model(packed.index) : nullptr};
  }
  packed_.clear();
  population_.reset();
}

void serve(Transport& transport, const std::function<StartedStudy(const ResumeState&)>& start) {
  const auto earlier = await<ResumeState>(transport, 0);
  Handshake handshake{.machine = transport.rank_info().machine, .version = version()};
  StartedStudy started;
  std::unique_ptr<engine::Trainer> trainer;
  try {
    started = start(earlier);
    handshake.study = record_of(started.study);
    trainer = make_trainer(started.study, *started.device,
                           started.study.trainer_options([](const std::string&) {}));
    handshake.device = trainer->description();
  } catch (const std::exception&) {
    handshake.error = RemoteError::current();
  }
  transport.send(0, encode(std::move(handshake)));
  if (!trainer) {
    await<Request>(transport, 0);  // The only request that can come is kExit.
    return;
  }
  WorkerState worker(*trainer, started.study);
  using enum Request::Kind;
  for (Request request; (request = await<Request>(transport, 0)).kind != kExit;) {
    if (request.kind == kReset) {
      worker.reset();
    } else if (request.kind != kStop) {
      transport.send(0, encode(handle(request, *trainer, worker, transport)));
    }
  }
}

}  // namespace lockstep::studies::distributed
