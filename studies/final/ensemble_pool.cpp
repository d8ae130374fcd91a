#include "studies/final/ensemble_pool.hpp"

#include "base/system/parallel.hpp"
#include "engine/models/ensemble.hpp"

namespace lockstep::studies {

EnsemblePool::EnsemblePool(const Study& study, const HeldOutEvents& held_out, size_t capacity,
                           kernels::Device& device)
    : held_out_(held_out),
      first_fold_(held_out.folds.size() - study.scored_folds),
      capacity_(capacity),
      selector_(study.events.target, held_out.labels(first_fold_), device) {}

void EnsemblePool::restore(const results::StudyReader& reader,
                           std::span<const results::Trial> trials) {
  for (const results::Trial& trial : trials) {
    if (!reader.has_model(trial.number)) continue;
    const std::shared_ptr<const engine::Model> model = reader.model(trial.number);
    engine::Predictions predictions;
    for (size_t fold = first_fold_; fold < held_out_.folds.size(); ++fold) {
      const engine::Sample& events = held_out_.folds[fold];
      predictions.append(
          predict_sample(*model, events, std::vector(events.size(), static_cast<int>(fold))));
    }
    members_.push_back({trial.number, selector_.values_of(predictions), model});
  }
}

void EnsemblePool::add(int64_t trial, std::span<const float> held_out) {
  HeldOutValues& values = members_.emplace_back(Member{trial}).values;
  const size_t width = selector_.values_per_event();
  for (size_t fold = first_fold_; fold < held_out_.folds.size(); ++fold) {
    size_t next = values.size();
    values.resize(next + held_out_.rows[fold].size() * width);
    for (const size_t row : held_out_.rows[fold]) {
      for (size_t k = 0; k < width; ++k) values[next++] = held_out[row * width + k];
    }
    held_out = held_out.subspan(held_out_.sizes[fold] * width);
  }
}

void EnsemblePool::trim() {
  if (members_.size() <= capacity_) return;
  const std::vector<int64_t> chosen = choose();
  std::erase_if(members_, [&](const Member& member) {
    return std::ranges::count(chosen, member.trial) == 0;
  });
}

std::vector<int64_t> EnsemblePool::choose() const {
  if (members_.empty()) return {};
  std::vector<std::span<const float>> values;
  values.reserve(members_.size());
  for (const Member& member : members_) values.emplace_back(member.values);
  const std::vector<size_t> order = heaviest_first(selector_.weights(values, capacity_));
  std::vector<int64_t> trials;
  trials.reserve(order.size());
  for (const size_t i : order) trials.push_back(members_[i].trial);
  return trials;
}

std::function<void()> EnsemblePool::storing(const results::StudyReader& reader,
                                            results::StudyWriter& writer) const {
  static constexpr size_t kWorkPerModel = 1 << 20;  // in bytes of equivalent work
  std::vector<Member> present;
  present.reserve(members_.size());
  for (const Member& member : members_) present.push_back({member.trial, {}, member.model});
  return [&reader, &writer, missing = std::move(present)]() mutable {
    std::erase_if(missing, [&](const Member& member) { return reader.has_model(member.trial); });
    std::vector<results::TrialModel> models(missing.size());
    in_parallel(models.size(), models.size() * kWorkPerModel, [&](size_t i) {
      models[i] = {missing[i].trial, engine::serialise(*missing[i].model)};
    });
    writer.store_models(models);
  };
}

std::shared_ptr<const engine::Model> EnsemblePool::model_of(int64_t trial) const {
  const auto found = std::ranges::find(members_, trial, &Member::trial);
  return found == members_.end() ? nullptr : found->model;
}

}  // namespace lockstep::studies
