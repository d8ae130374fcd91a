#include "studies/distributed/worker_state.hpp"

namespace lockstep::cluster {

std::vector<Evaluation> Station::train(const Batch& batch, const kernels::StopSignal& stop) {
  keeps_states_ = batch.keeps_states;
  std::vector<Evaluation> evaluations;
  while (evaluations.size() < batch.candidates.size()) {
    set_aside();
    const auto rest = std::span(batch.candidates).subspan(evaluations.size());
    population_ = trainer_.pack(rest.first(trainer_.wave_capacity(rest)));
    population_->advance(batch.steps, stop);
    size_t index = 0;
    for (Evaluation& evaluation : population_->evaluate()) {
      packed_[batch.places[evaluations.size()]] = {
          index++,
          evaluation.state == Evaluation::State::kComplete ||
              (evaluation.state == Evaluation::State::kUnfinished && !evaluation.metrics.empty())};
      evaluations.push_back(std::move(evaluation));
    }
  }
  return evaluations;
}

Snapshot Station::save(size_t place) const {
  const auto packed = packed_.find(place);
  return packed == packed_.end() ? aside_.at(place).state : population_->save(packed->second.index);
}

std::vector<uint8_t> Station::stored_model(size_t place) const {
  const auto packed = packed_.find(place);
  if (packed != packed_.end()) return serialise(*population_->model(packed->second.index));
  if (const auto& model = aside_.at(place).model) return serialise(*model);
  throw std::logic_error("a paused or failed candidate's model is not kept");
}

void Station::forget() {
  aside_.clear();
  packed_.clear();
  population_.reset();
}

void Station::set_aside() {
  for (const auto& [place, packed] : packed_) {
    aside_[place] = {keeps_states_ ? population_->save(packed.index) : Snapshot(),
                     packed.has_model ? population_->model(packed.index) : nullptr};
  }
  packed_.clear();
  population_.reset();
}

}  // namespace lockstep::cluster
