#include "engine/models/ensemble.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "base/system/parallel.hpp"
#include "engine/evaluation/scorer.hpp"
#include "engine/models/shared_arrays.hpp"
#include "engine/models/stored_model.hpp"

namespace lockstep::engine {
namespace {

const EncodedPredictor* encoded_predictor(const Ensemble::Member& member) {
  return dynamic_cast<const EncodedPredictor*>(member.model.get());
}

}  // namespace

Ensemble::Ensemble(Target target, std::vector<Member> members, Calibration calibration)
    : target_(std::move(target)),
      members_(std::move(members)),
      calibration_(std::move(calibration)),
      has_refits_(std::ranges::any_of(members_, &Member::is_refit)) {
  for (size_t i = 0; i < members_.size(); ++i) {
    const EncodedPredictor* own = encoded_predictor(members_[i]);
    auto entry = std::ranges::find_if(sharing_inputs_, [&](const std::vector<size_t>& others) {
      const EncodedPredictor* other = encoded_predictor(members_[others.front()]);
      return own != nullptr && other != nullptr && own->preprocessing() == other->preprocessing();
    });
    if (entry == sharing_inputs_.end()) entry = sharing_inputs_.emplace(entry);
    entry->push_back(i);
  }
}

std::unique_ptr<Ensemble> Ensemble::from_json(const Json& json) {
  Target target = Target::from_json(json);
  const Names columns = names_of(prediction_columns(target).columns);
  std::vector<Member> members;
  for (const Json& entry : json.at("members")) {
    Json stored = entry.at("model");
    if (json.contains("arrays") && stored.contains("encoding")) {
      restore_arrays(stored["encoding"], json.at("arrays"));
    }
    const auto& [model, weight, fold, is_refit] =
        members.emplace_back(Member{model_from_json(stored), entry.at("weight"),
                                    count_from(entry.at("fold")), entry.value("is_refit", false)});
    require_valid_model(weight > 0 &&
                        names_of(model->predict(model->features()).columns) == columns);
  }
  require_valid_model(!members.empty());
  Calibration calibration = Calibration::from_json(json, target);
  return std::make_unique<Ensemble>(std::move(target), std::move(members), std::move(calibration));
}

Json Ensemble::json() const {
  Json json{{"family", kFamilyName}};
  json.update(target_.json());
  calibration_.add_to(json);
  Json members;
  SharedArrays arrays;
  for (const auto& [model, weight, fold, is_refit] : members_) {
    members.push_back({{"weight", weight}, {"fold", fold}});
    if (is_refit) members.back()["is_refit"] = true;
    Json& stored = members.back()["model"] = model->json();
    if (stored.contains("encoding")) arrays.take_from(stored["encoding"]);
  }
  json["members"] = std::move(members);
  if (!arrays.empty()) json["arrays"] = std::move(arrays).json();
  return json;
}

Table Ensemble::features() const {
  Table columns = members_.front().model->features();
  if (calibration_.independence) columns.columns.push_back({calibration_.independence->column});
  return columns;
}

Predictions Ensemble::predictions(const Table& features) const { return calibrated(features, {}); }

Predictions Ensemble::calibrated(const Table& features, std::span<const int> folds) const {
  Predictions found = mean_predictions(features, folds);
  if (calibration_.independence) calibration_.independence->apply(target_, features, found, folds);
  return found;
}

Table Ensemble::predict_by_fold(const Table& features, std::span<const int> folds,
                                std::span<const double> levels) const {
  const std::optional<Intervals>& intervals = calibration_.intervals;
  if (!levels.empty() && !intervals) throw InputError(QuantilePredictor::kAbsent);
  const Predictions found = calibrated(features, folds);
  Table table = found.table(target_, calibration_.decision);
  if (levels.empty() || !intervals) return table;
  const Predictions spreads =
      intervals->spread ? intervals->spread->mean_predictions(features, folds) : Predictions();
  for (const double level : levels) {
    Table quantiles = intervals->quantiles(found, spreads, level).table(target_);
    for (size_t k = 0; k < found.width; ++k) {
      table.columns.push_back(std::move(quantiles.columns[k]));
      table.columns.back().name =
          "q" + shortest(level) + (found.width == 1 ? "" : "_" + target_.columns[k]);
    }
  }
  return table;
}

// It works in blocks of rows, whose inputs stay in the cache.
Predictions Ensemble::mean_predictions(const Table& features, std::span<const int> folds) const {
  constexpr size_t kBlockRows = 256;
  const size_t count = features.rows();
  const auto fold_of = [&](size_t row) { return folds.empty() ? kAnyFold : folds[row]; };
  std::map<int, std::vector<size_t>> rows_of_fold;
  for (size_t row = 0; row < count; ++row) rows_of_fold[fold_of(row)].push_back(row);
  const size_t width = std::max(target_.classes.size(), target_.columns.size());
  Predictions all{width, std::vector<double>(count * width, NAN)};
  std::vector<std::span<const size_t>> blocks;
  for (const auto& [fold, rows] : rows_of_fold) {
    if (delegate_ && delegate_(*this, fold, features, rows, all)) continue;
    for (size_t first = 0; first < rows.size(); first += kBlockRows) {
      blocks.emplace_back(&rows[first], std::min(kBlockRows, rows.size() - first));
    }
  }
  in_parallel(blocks.size(), count * members_.size() * kWorkPerRow, [&](size_t b) {
    const std::span<const size_t> rows = blocks[b];
    const Predictions mean = mean_of(features.select_compactly(rows), fold_of(rows.front()));
    for (size_t i = 0; i < mean.rows(); ++i) {
      std::copy_n(&mean.values[i * width], width, &all.values[rows[i] * width]);
    }
  });
  return all;
}

Predictions Ensemble::mean_of(const Table& features, int fold) const {
  std::vector<Predictions> found(members_.size());
  for (const std::vector<size_t>& sharing : sharing_inputs_) {
    std::vector<float> inputs;
    for (const size_t i : sharing) {
      if (!predicts(members_[i], fold)) continue;
      const EncodedPredictor* encoded = encoded_predictor(members_[i]);
      if (encoded != nullptr && inputs.empty()) inputs = encoded->preprocessing().apply(features);
      found[i] = encoded != nullptr ? encoded->predictions_of(inputs)
                                    : members_[i].model->predictions(features);
    }
  }
  // The sum runs in the members' order, so that sharing changes no bit of it.
  Predictions sum;
  double total = 0;
  for (size_t i = 0; i < members_.size(); ++i) {
    if (!predicts(members_[i], fold)) continue;
    sum.add(found[i], members_[i].weight);
    total += members_[i].weight;
  }
  for (double& value : sum.values) value /= total;
  return sum;
}

// A value that any fold's model trained on needs no warning, so the shortest list is returned.
Names Ensemble::input_warnings(const Table& features) const {
  std::map<int, Names> by_fold;
  for (const Member& member : members_) {
    if (!by_fold.contains(member.fold)) {
      by_fold[member.fold] = member.model->input_warnings(features);
    }
  }
  return std::ranges::min_element(by_fold, {}, [](const auto& one) { return one.second.size(); })
      ->second;
}

std::vector<Ensemble::Member> Ensemble::members_of(int fold) const {
  std::vector<Member> found;
  std::ranges::copy_if(members_, std::back_inserter(found),
                       [&](const Member& member) { return predicts(member, fold); });
  return found;
}

std::vector<NetworkGroup> Ensemble::networks_of(int fold) const {
  const std::vector<Member> members = members_of(fold);
  double total = 0;
  for (const Member& member : members) total += member.weight;
  std::vector<NetworkGroup> groups;
  for (const Member& member : members) {
    for (NetworkGroup& group : model_as<NetworkExport>(*member.model).networks()) {
      group.coefficient *= member.weight / total;
      group.fold = member.fold;
      groups.push_back(std::move(group));
    }
  }
  return groups;
}

Metrics Ensemble::score(Sample sample) const {
  return Scorer(target_, sample, predict_sample(*this, sample), calibration_.decision).score();
}

}  // namespace lockstep::engine
