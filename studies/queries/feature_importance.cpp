#include "studies/queries/feature_importance.hpp"

#include <map>
#include <numeric>

#include "base/system/parallel.hpp"
#include "engine/evaluation/predictions.hpp"
#include "engine/evaluation/scorer.hpp"
#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/models/column_replacer.hpp"
#include "engine/models/on_gpu.hpp"
#include "studies/diagnostics/held_out.hpp"

namespace lockstep::studies {
namespace {

constexpr size_t kWorkPerPrediction = 4096;    // in bytes of equivalent work
constexpr double kWorkPerEncodedCell = 10000;  // in multiply-adds, for all of a fold's members
constexpr double kRoundingOfSums = 1e-11;

constexpr size_t kMaxBytesAtOnce = size_t{64} << 20;

// The index counts through each feature's shuffles.
using Shuffled = std::function<engine::ColumnReplacer::Replacement(size_t index)>;

// The same networks predict all of these rows.
struct RowsOfFold {
  std::vector<size_t> rows;
  Table features;
  std::vector<engine::NetworkGroup> networks;
};

std::vector<RowsOfFold> rows_by_fold(const HeldOut& held_out, const engine::Model& model) {
  const auto* ensemble = dynamic_cast<const engine::Ensemble*>(&model);
  const bool is_split = ensemble != nullptr && !held_out.folds.empty();
  std::map<int, std::vector<size_t>> rows;
  for (size_t row = 0; row < held_out.events.size(); ++row) {
    rows[is_split ? held_out.folds[row] : 0].push_back(row);
  }
  std::vector<RowsOfFold> parts;
  parts.reserve(rows.size());
  for (const auto& [fold, own] : rows) {
    parts.push_back({own, held_out.events.features.select_compactly(own),
                     is_split ? ensemble->networks_of(fold)
                              : engine::model_as<engine::NetworkExport>(model).networks()});
  }
  return parts;
}

std::vector<engine::Predictions> predict_replaced(
    std::span<const RowsOfFold> parts, size_t rows,
    std::span<const engine::ColumnReplacer::Replacement> replacements) {
  std::vector<engine::Predictions> all(replacements.size());
  for (const RowsOfFold& part : parts) {
    std::vector<engine::ColumnReplacer::Replacement> own;
    for (const auto& [feature, values] : replacements) {
      own.push_back({feature, values.select_compactly(part.rows)});
    }
    for (const engine::NetworkGroup& group : part.networks) {
      const std::vector<engine::Predictions> terms =
          engine::ColumnReplacer(group, part.features).predict(own);
      for (size_t i = 0; i < all.size(); ++i) {
        const size_t width = all[i].width = terms[i].width;
        all[i].values.resize(rows * width);
        for (size_t k = 0; k < terms[i].values.size(); ++k) {
          all[i].values[part.rows[k / width] * width + k % width] += terms[i].values[k];
        }
      }
    }
  }
  return all;
}

bool is_made_of_networks(const engine::Model& model) {
  const auto* ensemble = dynamic_cast<const engine::Ensemble*>(&model);
  if (engine::Calibration::of(model).independence) return false;
  return ensemble != nullptr ? is_made_of_networks(*ensemble->members().front().model)
                             : dynamic_cast<const engine::NetworkExport*>(&model) != nullptr;
}

// These two give the score of each replacement. The first recomputes only a part of the first
// layer.
std::vector<double> scores_of_networks(const engine::Target& target, const HeldOut& held_out,
                                       const engine::Model& model, const std::string& metric,
                                       size_t count, const Shuffled& shuffled) {
  const engine::Sample& events = held_out.events;
  const std::vector<RowsOfFold> parts = rows_by_fold(held_out, model);
  const size_t values_in_row = std::max(target.classes.size(), target.columns.size()) + 1;
  const size_t at_once = std::max<size_t>(
      kMaxBytesAtOnce / (events.size() * values_in_row * sizeof(double)), host_threads());
  const engine::Decision& decision = engine::Calibration::of(model).decision;
  std::vector<double> scores(count);
  for (size_t first = 0; first < count; first += at_once) {
    std::vector<engine::ColumnReplacer::Replacement> replacements(std::min(at_once, count - first));
    const size_t work = replacements.size() * events.size() * kWorkPerPrediction;
    in_parallel(replacements.size(), work,
                [&](size_t i) { replacements[i] = shuffled(first + i); });
    const std::vector<engine::Predictions> predictions =
        predict_replaced(parts, events.size(), replacements);
    in_parallel(replacements.size(), work, [&](size_t i) {
      scores[first + i] = engine::Scorer(target, events, predictions[i], decision).score(metric);
    });
  }
  return scores;
}

std::vector<double> scores_of_any_model(const engine::Target& target, const HeldOut& held_out,
                                        const engine::Model& model, const std::string& metric,
                                        size_t count, const Shuffled& shuffled) {
  const engine::Decision& decision = engine::Calibration::of(model).decision;
  std::vector<double> scores(count);
  in_parallel(count, count * held_out.events.size() * kWorkPerPrediction, [&](size_t index) {
    engine::ColumnReplacer::Replacement replacement = shuffled(index);
    HeldOut changed = held_out;
    changed.events.features.columns[replacement.feature] = std::move(replacement.values);
    scores[index] = target.task == engine::Task::kDensity
                        ? engine::value_of(model.score(std::move(changed.events)), metric)
                        : engine::Scorer(target, changed.events, changed.predict(model), decision)
                              .score(metric);
  });
  return scores;
}

}  // namespace

FeatureImportance rank_features(const Study& study, const engine::Model& model, size_t max_events,
                                int shuffles, const engine::DeviceChoice& device,
                                const Warn& warn) {
  const engine::Target& target = study.events.target;
  HeldOut held_out = HeldOut::of(study.events, max_events).known_to(model);
  FeatureImportance found{.sample = held_out.events.size() > 0 ? "validation" : "training"};
  if (held_out.events.size() == 0) held_out = {study.events.training_subsample(max_events)};
  const Table& features = held_out.events.features;
  found.events = features.rows();

  const bool is_density = target.task == engine::Task::kDensity;
  // The study's own family has only the metrics of its trials, which may be a sampler's.
  const std::vector<engine::MetricInfo> declared =
      engine::create_family(study.spec().name)->spec().of(target.task).metrics;
  const engine::MetricInfo& metric =
      is_density
          ? *find_named(declared, model.score({features, {}, held_out.events.weights}).front().name)
          : engine::prediction_metric(target, study.objective().name);

  // One more replacement changes nothing, and gives the model's own score with the same rounding.
  const size_t count = features.columns.size() * shuffles;
  const auto shuffled = [&](size_t index) -> engine::ColumnReplacer::Replacement {
    if (index == count) return {0, features.columns[0]};
    std::vector<size_t> order(found.events);
    std::iota(order.begin(), order.end(), 0);
    kernels::RandomSequence(study.search.seed, kernels::Stream::kShuffle, index).shuffle(order);
    return {index / shuffles, features.columns[index / shuffles].select_compactly(order)};
  };
  // A GPU predicts each shuffled table anew, which pays unless encoding it costs as much.
  const double folds = std::max(study.events.fold_count(), 1);
  const bool may_pay = engine::OnGpu::work_per_row(model) / folds >
                       kWorkPerEncodedCell * static_cast<double>(features.columns.size());
  const double rows = may_pay ? static_cast<double>(count * found.events) / folds : 0;
  const engine::OnGpu placed(model, device, rows, warn);
  const auto scores_of =
      is_made_of_networks(model) && !placed.uses_gpu() ? scores_of_networks : scores_of_any_model;
  std::vector<double> losses =
      scores_of(target, held_out, *placed, metric.name, count + 1, shuffled);
  found.score = {metric.name, losses.back()};
  for (double& loss : losses) {
    loss = engine::oriented_score(metric.direction, found.score.value - loss);
    if (std::abs(loss) <= kRoundingOfSums * std::abs(found.score.value)) loss = 0;
  }
  for (size_t i = 0; i < features.columns.size(); ++i) {
    const auto own = std::span(losses).subspan(i * shuffles, shuffles);
    const double mean = std::reduce(own.begin(), own.end()) / shuffles;
    double squares = 0;
    for (const double loss : own) squares += (loss - mean) * (loss - mean);
    found.ranking.push_back({features.columns[i].name, mean, std::sqrt(squares / (shuffles - 1))});
  }
  std::ranges::stable_sort(found.ranking, std::greater{}, [](const auto& one) {
    return std::isnan(one.loss) ? HUGE_VAL : one.loss;
  });
  return found;
}

}  // namespace lockstep::studies
