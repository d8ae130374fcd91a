// A study that is ready to run: every name resolved, every default filled in, the events loaded.
#pragma once

#include "engine/registry.hpp"
#include "results/records.hpp"
#include "search/budget.hpp"
#include "search/controller.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep {

// What follows the search: its best trials are trained again, and some of those models averaged.
struct FinalSettings {
  int finalists = 8;
  int seeds = 3;
  int ensemble = 50;  // the most models, each fold's counted
  std::optional<double> seconds;
  bool is_implicit = false;  // whether the study has no such section, but is split by time
};

struct Study {
  std::string name;
  std::shared_ptr<const Family> family;
  Config settings;  // the family's

  DataSpec data;
  FileFacts file;
  Events events;
  std::vector<RowFold> row_folds;
  // Test events with equal numbers here are not independent: a group, a block of time, or copies.
  // Empty if all are.
  std::vector<uint64_t> test_clusters;
  Names remarks;  // the warnings about those events

  Space space;
  Config opening;  // values that the first trial takes, whatever is proposed
  Objectives objectives;
  const Method* method = nullptr;
  SearchSettings search;
  int scored_folds = 1;  // that each trial trains on
  Budget budget;
  int64_t keep_models = 10;
  double checkpoint_seconds = 30;
  std::optional<FinalSettings> final;

  const FamilySpec& spec() const { return family->spec(); }
  const MetricInfo& objective() const { return objectives.front(); }

  // Returns whether the study asks for a final fit, and would have one even without a search.
  bool requests_final_fit() const;
  bool has_final_fit() const {
    return requests_final_fit() ||
           (spec().final_fit.when == FinalFitSpec::When::kAfterSearch && space_size() > 1);
  }
  // Whether what follows the search has to fit into search.seconds, as nobody asked for its size.
  bool shares_seconds() const {
    return budget.seconds &&
           (final ? final->is_implicit : has_final_fit() && !requests_final_fit());
  }
  // When that has to end, on the clock of its own run, so that a repeated one goes on with it.
  double shared_deadline() const;
  // Whether the final networks train again, on the latest events too.
  bool refits() const {
    return final && data.split.by == SplitBy::kTime && data.edition != Edition::kFirst &&
           data.validation_files.empty();
  }
  TrainerOptions trainer_options(const Warn& warn) const;

  // The configurations that the method can reach, or kContinuous.
  double space_size() const {
    return (method->ends_by_itself ? space.on_grid(search.points) : space).size();
  }
};

}  // namespace lockstep
