#include "studies/dataset/event_loader.hpp"

#include <cmath>
#include <numeric>

#include "engine/models/ensemble.hpp"
#include "engine/preprocessing/preprocessing.hpp"
#include "studies/dataset/checks/warnings.hpp"
#include "studies/dataset/row_keys.hpp"
#include "studies/dataset/signal_parameters.hpp"

namespace lockstep::studies {
namespace {

void check_categories(const Column& column, const LoadOptions& options, const Warn& warn) {
  const size_t limit =
      options.indexes_categories ? engine::kMaxIndexedCategories : engine::kMaxCategories;
  if (column.levels.size() <= limit) return;
  if (!options.pools_categories && !options.indexes_categories) {
    refuse(
        "column {} has {} different texts, such as {}, and at most {} can be one-hot inputs. List "
        "it under data.ignore, learn a vector for each with space.category_embedding, or pool the "
        "rare ones with space.min_category_count.",
        quote(column.name), with_commas(column.levels.size()), quote(column.levels[0]),
        with_commas(limit));
  }
  // Pooling rare categories is what the study asks for, and needs no warning.
  const int least = options.pools_categories ? engine::kRareCategory : 1;
  std::vector<int> counts(column.levels.size());
  size_t common = 0;
  for (const int code : column.codes) {
    if (code != Column::kMissing && ++counts[code] == least) ++common;
  }
  if (common <= limit) return;
  warn(fmt::format(
      "column {} has {} categories with {} or more, and all but the {} commonest are pooled.{}",
      quote(column.name), with_commas(common), counted(least, "training event"), with_commas(limit),
      options.indexes_categories ? "" : " An MLP keeps them with space.category_embedding."));
}

void check_features(const Table& features, const LoadOptions& options, const Warn& warn) {
  bool any_present = false;
  for (const Column& column : features.columns) {
    check_categories(column, options, warn);
    any_present = any_present || column.count_missing() < column.size();
  }
  if (!any_present) refuse("every feature is missing in every training event.");
}

void check_classes(const engine::Events& events, bool has_other_files, const Warn& warn) {
  const Names& classes = events.target.classes;
  const auto absent_from = [&](const engine::Sample& sample) {
    Names absent;
    const std::vector<size_t> counts = sample.class_counts(classes.size());
    for (size_t k = 0; k < classes.size(); ++k) {
      if (counts[k] == 0 && sample.size() > 0) absent.push_back(quote(classes[k]));
    }
    return absent;
  };
  if (const Names absent = absent_from(events.train); !absent.empty()) {
    // A split by group or time may take all of a rare class.
    const std::string message = fmt::format("the training events have no class {}", join(absent));
    if (has_other_files) refuse("{}, which the other files have. Check its spelling.", message);
    if (absent.size() + 2 > classes.size()) refuse("{}. Split them another way.", message);
    warn(message + ", so the model will not learn it.");
  }
  if (const Names absent = absent_from(events.validation); absent.size() + 1 == classes.size()) {
    refuse("the validation events are all of one class. They need some of {}.", join(absent));
  } else if (!absent.empty()) {
    warn(fmt::format("the validation events have no class {}.", join(absent)));
  }
  if (const Names absent = absent_from(events.test); !absent.empty()) {
    warn(fmt::format("the test events have no class {}.", join(absent)));
  }
}

// Groups, times and event numbers may not divide as asked.
void check_sample_sizes(const engine::Events& events, const SplitSpec& spec) {
  if (!spec.column) return;
  const auto check = [&](const engine::Sample& sample, bool is_wanted, std::string_view part) {
    if (!is_wanted || sample.size() > 0) return;
    spec.column->fail("this column has too few different values to leave any {} events.", part);
  };
  check(events.train, true, "training");
  check(events.validation, spec.validation > 0, "validation");
  check(events.test, spec.test > 0, "test");
}

void check_folds(const engine::Events& events) {
  if (events.folds.count == 0) return;
  const engine::Sample labels = events.train.without_features();
  const size_t classes = events.target.classes.size();
  for (int fold = 0; fold < events.folds.count; ++fold) {
    const engine::Sample held_out = labels.select(events.folds.validation_rows(fold));
    std::string problem;
    if (held_out.size() == 0 || events.folds.training_rows(fold).empty()) {
      problem = held_out.size() == 0 ? "no events" : "no events to train on";
    } else if (classes > 0 && std::ranges::max(held_out.class_counts(classes)) == held_out.size()) {
      problem = "only events of class " +
                quote(events.target.classes[static_cast<size_t>(held_out.targets[0])]);
    }
    if (problem.empty()) continue;
    refuse(
        "of {} folds, fold {} has {}. Lower data.split.folds or data.split.test. A column to split "
        "by needs several values, of which none has most rows.",
        events.folds.count, fold, problem);
  }
}

std::vector<results::RowFold> folds_by_row(const RawDataset& raw, const Split& split) {
  std::vector<int> folds(raw.all.size(), engine::Ensemble::kAnyFold);
  for (size_t i = 0; i < split.train.size(); ++i) folds[split.train[i]] = split.folds[i];
  for (const auto& [row, keeper] : split.separated) folds[row] = folds[keeper];
  const std::vector<uint64_t> used = fingerprint_rows(raw.all.features.columns);
  const std::vector<uint64_t> left_out = fingerprint_rows(raw.left_out_features.columns);
  std::vector<results::RowFold> rows;
  for (size_t skipped = 0; rows.size() < used.size() + left_out.size();) {
    if (skipped < left_out.size() && raw.left_out[skipped] == rows.size()) {
      rows.push_back({left_out[skipped++], engine::Ensemble::kAnyFold});
    } else {
      rows.push_back({used[rows.size() - skipped], folds[rows.size() - skipped]});
    }
  }
  return rows;
}

// Rows that are near in time have correlated errors, so a split by time has a few long blocks.
std::vector<uint64_t> test_clusters(const RawDataset& raw, const Split& split, SplitBy by) {
  constexpr size_t kTimeBlocks = 6;
  const SplitKeys& split_keys = raw.split_keys;
  std::vector<uint64_t> keys = raw.test_keys;
  const bool is_split = !split.test.empty() && split.test.back() < split_keys.keys.size();
  if (is_split) {
    for (const size_t row : split.test) keys.push_back(split_keys.keys[row]);
  }
  if (keys.empty() && !split_keys.originals.empty()) {
    for (const size_t row : split.test) keys.push_back(split_keys.originals[row]);
  } else if (by == SplitBy::kTime) {
    keys = ranks_of(keys);
    for (uint64_t& key : keys) key = key * kTimeBlocks / keys.size();
  }
  return keys;
}

void check_split(const engine::Events& events, const SplitSpec& split_spec, bool has_other_files,
                 const Warn& warn) {
  if (events.train.size() == 0 && !split_spec.column) refuse("no row is left to train on.");
  check_sample_sizes(events, split_spec);
  if (events.target.task == engine::Task::kClassification) {
    check_classes(events, has_other_files, warn);
  }
  check_folds(events);
}

void check_sums(const engine::Sample& sample, std::string_view part, const engine::Target& target,
                const std::string& location) {
  const auto check = [&](double sum, size_t count, const std::string& of_class) {
    if (count == 0 || (sum > 0 && std::isfinite(sum))) return;
    refuse(
        "{}the weights of the {} {}{} sum to {:.6g}, and must sum to more than 0. Check the "
        "column. If negative weights cancel the others by chance, use more events or another seed.",
        location, with_commas(count), fmt::format("{} event{}", part, count == 1 ? "" : "s"),
        of_class, sum);
  };
  if (target.task != engine::Task::kClassification) {
    check(std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0), sample.size(), "");
    return;
  }
  const std::vector<size_t> counts = sample.class_counts(target.classes.size());
  const std::vector<double> sums = sample.class_weights(target.classes.size());
  for (size_t k = 0; k < sums.size(); ++k) {
    check(sums[k], counts[k], " of class " + quote(target.classes[k]));
  }
}

void treat_negative_weights(engine::Sample& train, std::optional<NegativeWeights> policy,
                            const Warn& warn) {
  size_t negative = 0;
  for (double& weight : train.weights) {
    if (weight >= 0) continue;
    ++negative;
    if (policy == NegativeWeights::kAbsolute) weight = -weight;
    if (policy == NegativeWeights::kIgnore) weight = 0;
  }
  if (negative == 0 || policy) return;
  warn(
      fmt::format("the weight is negative in {}, and the loss keeps that sign. Set "
                  "data.negative_weights to keep, absolute or ignore to choose.",
                  counted(negative, "training event")));
}

// Refuses a sample or a class whose weights sum to 0 or less. Then it applies the policy for
// negative weights to the training events, and balances the classes of each sample if asked.
void prepare_weights(engine::Events& events, const DataSpec& spec, const Warn& warn) {
  engine::Folds& folds = events.folds;
  const std::string location = spec.weight ? spec.weight->location() + ": " : "";
  check_sums(events.train, "training", events.target, location);
  check_sums(events.validation, "validation", events.target, location);
  check_sums(events.test, "test", events.target, location);
  for (int fold = 0; fold < folds.count; ++fold) {
    check_sums(events.train.without_features().select(folds.validation_rows(fold)),
               fmt::format("fold {}", fold), events.target, location);
  }
  if (folds.count > 0) folds.scoring_weights = events.train.weights;
  treat_negative_weights(events.train, spec.negative_weights, warn);
  if (folds.scoring_weights == events.train.weights) folds.scoring_weights = {};
  folds.balanced = spec.balance_classes;
  if (!spec.balance_classes) return;
  for (engine::Sample* sample : {&events.train, &events.validation, &events.test}) {
    sample->balance(events.target.classes.size());
  }
}

}  // namespace

LoadedEvents load_events(RawDataset raw, const DataSpec& spec, const LoadOptions& options,
                         const Warn& warn) {
  const SplitSpec split_spec =
      raw.has_own_split ? SplitSpec{.validation = 0, .test = 0} : spec.split;
  Split split = split_rows(raw.split_keys, split_spec, options.seed);
  LoadedEvents loaded{.test_clusters = test_clusters(raw, split, split_spec.by),
                      .copies = count_copies(raw.split_keys.originals)};
  if (split_spec.folds > 0) loaded.row_folds = folds_by_row(raw, split);
  add_parameters(spec.parameters.size(), raw.target.signal, options.seed, raw.all);
  raw.all.groups = row_groups(raw.split_keys, split_spec.by);
  raw.split_keys = {};
  engine::Events& events = loaded.events = split_events(raw.target, std::move(raw.all), split);
  events.folds = {.count = split_spec.folds,
                  .of_event = std::move(split.folds),
                  .forward = split_spec.by == SplitBy::kTime};
  constexpr const char* kWayOut = "If they are separate events, set data.copies to apart.";
  try {
    check_split(events, split_spec, !spec.validation_files.empty() || !spec.test_files.empty(),
                warn);
  } catch (const InputError& error) {
    if (loaded.copies == 0) throw;
    refuse("{} The split keeps copies on one side, and there are {}. {}", error.what(),
           with_commas(loaded.copies), kWayOut);
  }
  if (!split.separated.empty()) {
    warn(fmt::format("{} left out, as copies of rows on another side of the split. {}",
                     counted(split.separated.size(), "row is", "rows are"), kWayOut));
  }
  check_features(events.train.features, options, warn);
  prepare_weights(events, spec, warn);
  warn_of_suspect_events(events, spec, warn);
  return loaded;
}

}  // namespace lockstep::studies
