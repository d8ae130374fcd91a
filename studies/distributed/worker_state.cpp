#include "studies/distributed/worker_state.hpp"

namespace lockstep::cluster {

std::vector<Evaluation> WorkerState::train(const Batch& batch, const kernels::StopSignal& stop) {
  keeps_states_ = batch.keeps_states;
  std::vector<Evaluation> evaluations;
  while (evaluations.size() < batch.candidates.size()) {
    offload();
    const auto rest = std::span(batch.candidates).subspan(evaluations.size());
    population_ = trainer_.pack(rest.first(trainer_.wave_capacity(rest)));
    population_->advance(batch.steps, stop);
    size_t index = 0;
    for (Evaluation& evaluation : population_->evaluate()) {
      packed_[batch.indices[evaluations.size()]] = {
          index++,
          evaluation.state == Evaluation::State::kComplete ||
              (evaluation.state == Evaluation::State::kUnfinished && !evaluation.metrics.empty())};
      evaluations.push_back(std::move(evaluation));
    }
  }
  return evaluations;
}

Snapshot WorkerState::save(size_t member) const {
  const auto packed = packed_.find(member);
  return packed == packed_.end() ? offloaded_.at(member).state
                                 : population_->save(packed->second.index);
}

std::vector<uint8_t> WorkerState::stored_model(size_t member) const {
  const auto packed = packed_.find(member);
  if (packed != packed_.end()) return serialise(*population_->model(packed->second.index));
  if (const auto& model = offloaded_.at(member).model) return serialise(*model);
  throw std::logic_error("a paused or failed candidate's model is not kept");
}

void WorkerState::reset() {
  offloaded_.clear();
  packed_.clear();
  population_.reset();
}

void WorkerState::offload() {
  for (const auto& [member, packed] : packed_) {
    offloaded_[member] = {keeps_states_ ? population_->save(packed.index) : Snapshot(),
                          packed.has_model ? population_->model(packed.index) : nullptr};
  }
  packed_.clear();
  population_.reset();
}

}  // namespace lockstep::cluster
