// A Family is all that the code above the engine knows of a kind of model. registry.hpp creates one
// by name, and CONTRIBUTING.md shows how to add one.
#pragma once

#include "base/error.hpp"
#include "engine/data/edition.hpp"
#include "engine/family_spec.hpp"
#include "engine/trainer.hpp"

namespace lockstep::engine {

struct TrainerOptions {
  uint64_t seed = 0;
  std::string objective;
  search::Config settings;  // This has a value for each of FamilySpec::settings.
  Warn warn = [](const std::string&) {};
  // The rest describes the candidates to come. A trainer may keep less where less varies.
  search::Config first;         // If it is empty, the first candidate has the defaults.
  Names varying;                // Others may differ from the first in these hyperparameters.
  bool samples_events = false;  // Some will see a fraction of the events.
  bool refits = false;          // Some will have one of Events::refit_folds.
  Edition edition = kLatestEdition;
  bool reports_held_out = false;  // If set, a family with ensembles fills Evaluation::held_out.
  // If set, it fills Evaluation::predictions, from which the caller measures the objective.
  bool reports_predictions = false;
};

// A CostEstimate is a candidate's training time, to within a factor of a few.
struct CostEstimate {
  double cpu_seconds;  // This is for one thread. It is infinite if the settings ask for a GPU.
  double gpu_seconds;  // This is for a candidate among about a hundred, or fewer.
};

class Family {
 public:
  explicit Family(FamilySpec spec) : spec_(std::move(spec)) {}
  virtual ~Family() = default;

  const FamilySpec& spec() const { return spec_; }

  // `varying` names the hyperparameters that are searched.
  virtual std::string default_objective(const Events& events, const Names& varying) const = 0;
  // These two throw InputError if the family cannot train on these events, or not in this way.
  virtual void validate_events(const Events& events, const Warn& warn) const = 0;
  virtual void validate_options(const TrainerOptions& /*options*/, const Events& /*events*/) const {
  }
  virtual CostEstimate estimate_cost(const search::Config& config, const Events& events,
                                     const search::Config& settings) const = 0;
  // The device must outlive the trainer. The events give up their memory as they reach the device,
  // so move large ones in.
  virtual std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                                const TrainerOptions& options) const = 0;
  // Returns what a user must be told of a model with these metrics, in plain sentences.
  virtual Names warnings_for(const Metrics& /*metrics*/) const { return {}; }

 private:
  FamilySpec spec_;
};

struct TuneOptions {
  search::Config settings;
  Json given;  // The user has set these keys of the space.
  kernels::DeviceProperties device;
  bool for_tmva = false;          // If set, TMVA's MLP must be able to express the model.
  bool is_amount = false;         // If set, no prediction should be negative.
  bool has_budget = false;        // The user has given seconds or trials.
  std::optional<double> seconds;  // The search and the final fit have this time, if it is limited.
};

struct TrialSize {
  std::map<std::string, int> factors;  // They multiply hyperparameters, as under search.growth.
  double seconds;  // A typical candidate of this size takes so long, as CostEstimate counts it.
};

struct TuneSpace {
  Json keys;  // These are `space`, any presets and any settings, as a study file has them.
  // The smallest comes first. Without any, the keys plan the search and share out its time too.
  std::vector<TrialSize> sizes;
};

// A family has this optional interface if `lockstep tune` can choose its space.
class Tunable {
 public:
  virtual ~Tunable() = default;

  // Returns the keys of the space that say how text columns are encoded. Loading the events needs
  // them. The user has set the keys in `given`.
  virtual Json category_space(const Json& given) const = 0;
  // Returns false if the study has one trial that tunes itself, and so needs no validation events.
  virtual bool searches(bool has_budget) const = 0;
  virtual TuneSpace tune_space(const Events& events, const TuneOptions& options) const = 0;
};

// A family has this optional interface if it can make the events of data.toy before any training.
class ToySimulator {
 public:
  virtual ~ToySimulator() = default;

  // Without a count, it makes as many events as its model expects.
  virtual Table simulate(uint64_t seed, std::optional<size_t> count) const = 0;
};

}  // namespace lockstep::engine
