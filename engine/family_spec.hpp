// A FamilySpec is the plain data that describes a model family. Study files are checked against it,
// the reference page is written from it, and the runner reads from it what the family can do.
#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "base/node.hpp"
#include "engine/data/events.hpp"
#include "engine/evaluation/metrics.hpp"
#include "engine/evaluation/plot.hpp"
#include "search/space/parameter.hpp"

namespace lockstep::engine {

// A KeyInfo documents one key of a study file.
struct KeyInfo {
  std::string name;  // Dots nest it in sections.
  std::string default_value;
  std::string help;
};

// A family makes these demands of the `data` section.
struct DataRequirements {
  // Without a target, the task is Task::kDensity and all features are numbers. The predictions() of
  // a density that holds events out are their log densities.
  bool target = true;
  bool holds_out = true;  // If not, all events train, and none validate or test.
  // If not, a split by time sets no events aside for validation, as they would be the latest.
  bool needs_validation = true;
  bool takes_negative_weights = true;
  std::vector<Node> features;  // If there are any, the family reads these and no others.
  // Its density is normalised over these ranges of the first features. Any others are cuts.
  std::vector<Extent> ranges;
};

struct Capabilities {
  bool folds = false;            // Its trials can be cross-validated.
  bool ensembles = false;        // Its models can be trained again and averaged.
  bool event_fractions = false;  // A candidate can train on a fraction of the events.
  bool pbt = false;              // A candidate can go on from another's snapshot.
  bool checkpoints = false;      // Its runs are long, so the runner stores their snapshots.
  bool partial_trials = false;   // A candidate that is stopped after any step has a usable model.
  bool positive = false;         // A regression can keep its predictions positive.
  bool summaries = false;        // Model::summary returns tables.
};

// After the search, the best trial may go on to a final fit, which gives the final model. That is a
// longer sample, or a fit's errors and toys. The family's trainer must then have a FinalFitter.
struct FinalFitSpec {
  // Under kAfterSearch, a study of one trial has a final fit only if it sets one of `keys`.
  enum class When { kNever, kAfterSearch, kAlways };

  When when = When::kNever;
  Names keys;  // These sections matter only to the final fit, so they may change on resuming.
  std::string seconds_key;  // This setting, if it is given, is its time.
  bool reads_all_trials = false;
  int revision = 1;           // A stored final fit of another revision is not reused.
  double cost_in_trials = 3;  // At its default length, it takes about as long as so many trials.

  bool has_key(std::string_view key) const {
    return std::ranges::any_of(keys, [&](const std::string& section) {
      return key == section || key.starts_with(section + ".");
    });
  }
};

struct TaskSpec {
  std::vector<search::Parameter> parameters;  // These are the keys under `space`.
  std::vector<MetricInfo> metrics;
};

struct FamilySpec {
  std::string name;
  std::string help;
  std::string step_unit;  // This names the unit of Population::advance, such as "epochs".
  std::map<Task, TaskSpec> tasks;
  std::vector<search::Parameter>
      settings;  // These keys are not searched. Dots nest them in sections.
  // The family reads these keys itself when it is created. `sections` holds what it read, with
  // every default filled in.
  std::vector<KeyInfo> own_keys;
  Json sections = Json::object();
  DataRequirements data;
  Capabilities can;
  FinalFitSpec final_fit;
  // If hyperparameters are only starting values, this prefix and a hyperparameter's name give the
  // metric that holds its final value.
  std::optional<std::string> estimate_prefix;
  std::vector<TrialView> trial_views;

  // A task that the family does not have gives the declarations of its first.
  const TaskSpec& of(Task task) const {
    return (tasks.contains(task) ? tasks.find(task) : tasks.begin())->second;
  }
};

}  // namespace lockstep::engine
