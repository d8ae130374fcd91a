// A Study is ready to run: its names are resolved, its defaults filled in and its events loaded.
#pragma once

#include "engine/calibration/thresholds.hpp"
#include "engine/registry.hpp"
#include "results/records.hpp"
#include "search/budget.hpp"
#include "search/controller.hpp"
#include "studies/config/data_section.hpp"
#include "studies/own_metric.hpp"

namespace lockstep::studies {

// After the search, the best trials are trained again, and some of their models are averaged.
struct FinalSettings {
  int finalists = 8;
  int seeds = 3;
  int ensemble = 50;  // The ensemble has at most so many models, counting each fold's.
  std::optional<double> seconds;
  // If set, the finalists are the trials that an ensemble gains most from, and not the best.
  bool by_ensemble = false;
  bool is_implicit = false;  // This is set if a split by time implies the section.
};

struct OtherDevice {
  std::string name;
  std::function<std::unique_ptr<kernels::Device>()> open;
};

struct Study {
  std::string name;
  std::shared_ptr<const engine::Family> family;
  search::Config settings;  // These are the values of FamilySpec::settings.

  DataSpec data;
  FileFacts file;
  engine::Events events;
  std::vector<results::RowFold> row_folds;
  // Test events with equal numbers here are not independent: they share a group or a block of time,
  // or are copies. The vector is empty if all are independent.
  std::vector<uint64_t> test_clusters;
  Names warnings;  // Loading the events gave these.
  // If the host scores the trials, each fold's validation events stay here without their features.
  std::vector<engine::Sample> validation_labels;
  // If scores must be independent and several folds or refits give them, these training events
  // stay.
  engine::Sample background;

  search::Space space;
  search::Config first_values;          // The first trial takes these values, whatever is proposed.
  std::vector<search::Config> presets;  // The trials take these values in turn.
  engine::Objectives objectives;
  std::optional<OwnMetric> own_metric;  // If it is set, it is the only one of `objectives`.
  const search::Method* method = nullptr;
  search::SearchSettings search;
  int scored_folds = 1;  // Each trial trains on so many folds.
  search::Budget budget;
  int64_t keep_models = 10;
  double checkpoint_seconds = 30;
  std::optional<FinalSettings> final;
  std::vector<OtherDevice> other_devices;  // These share its trials with the device that runs it.

  const engine::FamilySpec& spec() const { return family->spec(); }
  uint64_t split_seed() const { return data.split.seed.value_or(search.seed); }
  const engine::MetricInfo& objective() const { return objectives.front(); }
  // Returns those that the study file names.
  const engine::Objectives& named_objectives() const {
    return own_metric ? own_metric->replaced : objectives;
  }

  // Returns the metric that a model's Decision is chosen for, if any.
  std::optional<std::string> threshold_metric() const {
    const Names names = names_of(named_objectives());
    const bool is_first = data.edition == engine::Edition::kFirst && !contains(names, "f1");
    if (!spec().can.ensembles || is_first) return std::nullopt;
    const auto found = std::ranges::find_if(names, engine::has_threshold);
    if (found != names.end()) return *found;
    return events.target.cuts.enabled ? std::optional("ams") : std::nullopt;
  }
  // Returns whether a trial's metrics come from its validation predictions, and not the kernels.
  bool scores_on_host() const {
    const engine::Target& target = events.target;
    return own_metric || threshold_metric() ||
           (spec().can.ensembles && (target.has_backgrounds || !target.independent_of.empty()));
  }

  // Returns whether the study asks for a final fit, and would have one even without a search.
  bool requests_final_fit() const {
    const engine::FinalFitSpec& fit = spec().final_fit;
    return fit.when == engine::FinalFitSpec::When::kAlways ||
           std::ranges::any_of(settings.entries(), [&](const search::Config::Entry& one) {
             return fit.has_key(one.name);
           });
  }
  bool has_final_fit() const {
    return requests_final_fit() ||
           (spec().final_fit.when == engine::FinalFitSpec::When::kAfterSearch && space_size() > 1);
  }
  // Returns whether the work after the search must fit into search.seconds, because the study did
  // not ask for it.
  bool shares_search_budget() const {
    return budget.seconds &&
           (final ? final->is_implicit : has_final_fit() && !requests_final_fit());
  }
  // Returns when that work must end. Each run counts on its own clock, so a rerun makes progress.
  double final_deadline() const {
    constexpr double kOverrun = 1.1;
    constexpr double kMinSeconds = 1;
    return shares_search_budget() ? std::max(kOverrun * budget.seconds.value_or(0), kMinSeconds)
                                  : HUGE_VAL;
  }
  // Returns whether the final models train again, with the latest events included.
  bool refits() const {
    return final && data.split.by == SplitBy::kTime && data.edition != engine::Edition::kFirst &&
           data.validation_files.empty();
  }
  engine::TrainerOptions trainer_options(const Warn& warn) const {
    engine::TrainerOptions options{.seed = search.seed,
                                   .objective = objective().name,
                                   .settings = settings,
                                   .warn = warn,
                                   .first = space.first(),
                                   .samples_events = search.prunes_over_events,
                                   .refits = refits(),
                                   .edition = data.edition,
                                   .reports_held_out = final && final->by_ensemble,
                                   .reports_predictions = scores_on_host()};
    for (const auto& [parameter, domain] : space.dimensions()) {
      if (domain->size() > 1) options.varying.push_back(parameter.name);
    }
    std::ranges::copy(names_of(search.growth), std::back_inserter(options.varying));
    for (const search::Config& preset : presets) {
      std::ranges::copy(names_of(preset.entries()), std::back_inserter(options.varying));
    }
    return options;
  }

  // Returns the number of configurations that the method can reach, or kContinuous.
  double space_size() const {
    return (method->is_exhaustive ? space.on_grid(search.points) : space).size();
  }
};

}  // namespace lockstep::studies
