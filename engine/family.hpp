// The seam between model families and everything else. Nothing above it names a family.
//
//   Family      declarations: hyperparameters, settings, metrics
//   Engine      a family with its events on a device
//   Population  candidates packed on that device, advancing together
#pragma once

#include "base/error.hpp"
#include "base/node.hpp"
#include "engine/data/edition.hpp"
#include "engine/model.hpp"
#include "kernels/common/device.hpp"
#include "search/space/parameter.hpp"

namespace lockstep {

// A candidate's whole state, which only its family can read.
using Snapshot = std::vector<std::byte>;

struct Candidate {
  Config config;
  // Empty for a fresh start. Another candidate's snapshot makes a clone, which may go on under
  // other hyperparameters as long as the model's shape is the same.
  Snapshot state;
  int fold = 0;
  int seed = 0;           // picks other random numbers, as each fold does too
  double steps = 1;       // the share of its steps after which it pauses
  double events = 1;      // the share of the training events that it sees
  bool restarts = false;  // whether it takes its state through all its steps anew
  // If there is one, this is the study's production run, which goes on from the winner's model.
  std::shared_ptr<const Model> winner;
  std::vector<Metrics> rivals;  // there, of every complete trial, unless the family samples
};

struct Evaluation {
  enum class State { kUnfinished, kPaused, kComplete, kFailed };

  State state = State::kUnfinished;
  std::string reason;  // of a failure
  Metrics metrics;     // the best so far; a failure may have none
  std::vector<Curve> curves;
  double seconds = 0;
};

class Population {
 public:
  static constexpr int kToTheEnd = std::numeric_limits<int>::max();

  virtual ~Population() = default;

  // Trains each candidate until it has done `steps` in all, in the family's unit (epochs, or
  // draws), or pauses, ends or sees `stop`.
  virtual void advance(int steps, const kernels::StopSignal& stop) = 0;
  virtual std::vector<Evaluation> evaluate() = 0;
  virtual Snapshot save(size_t index) const = 0;
  virtual std::unique_ptr<Model> model(size_t index) const = 0;
};

using Bytes = std::vector<std::byte>;

// Other processes that have the same engine, each of which can take a share of the events.
class Helpers {
 public:
  virtual ~Helpers() = default;

  virtual size_t count() const = 0;
  // Each question goes to that helper's Engine::help, and its answer must be taken.
  virtual void ask(size_t helper, Bytes question) = 0;
  virtual Bytes answer(size_t helper) = 0;
};

class Engine {
 public:
  virtual ~Engine() = default;

  // How it computes, such as "cuda (NVIDIA H100), mixed precision". Trials repeat exactly where
  // this and the build are the same.
  virtual std::string description() const = 0;
  // How many of the first candidates fit in memory together: at least one, or it throws.
  virtual size_t fitting(std::span<const Candidate> candidates) = 0;
  // How many like it train in the place and the time of one, as in the lanes of a vector.
  virtual size_t abreast(const Candidate& /*candidate*/) { return 1; }
  // The engine must outlive the population.
  virtual std::unique_ptr<Population> pack(std::span<const Candidate> candidates) = 0;

  // From now on it shares its sums over the events with these, which must outlive it. No result
  // changes. Returns false if it cannot.
  virtual bool split_events(Helpers& /*helpers*/) { return false; }
  virtual Bytes help(std::span<const std::byte> /*question*/) { return {}; }
};

struct EngineOptions {
  uint64_t seed = 0;
  std::string objective;
  Config settings;  // a value for each of Family::settings
  Warn warn = [](const std::string&) {};
  // What the candidates will be like. An engine may keep less where less varies.
  Config first;                 // empty for the defaults
  Names varying;                // the hyperparameters in which others may differ from it
  bool samples_events = false;  // whether any will see a share of the events
  bool refits = false;          // whether any will have one of Events::refit_folds
  Edition edition = kLatestEdition;
};

// A candidate's training time, to within a factor of a few.
struct Effort {
  double cpu_seconds;  // on one thread; infinite if the settings ask for a GPU
  double gpu_seconds;  // with the GPU to itself
};

// What a search may spend.
struct Allowance {
  bool on_gpu;
  double seconds;  // for a typical candidate, as Effort counts them
};

struct KeyInfo {
  std::string name;  // dotted
  std::string fallback;
  std::string help;
};

// What a family asks of the `data` section.
struct EventNeeds {
  // Without one, the task is Task::kDensity and all features are numbers. Such models are not
  // averaged, bred or cross-validated, and they have findings.
  bool target = true;
  bool holds_out = true;       // whether any events validate and test
  std::vector<Node> features;  // if any, these and no others
  bool takes_negative_weights = true;
  std::vector<Extent> ranges;  // of those features, if its density is normalised over them
};

constexpr std::string_view kProductionKeys = "sampler.final.";

class Family {
 public:
  virtual ~Family() = default;

  virtual std::string name() const = 0;
  virtual std::string help() const = 0;
  virtual std::vector<Parameter> parameters(Task task) const = 0;
  // Keys of a study file that are not searched. Dots nest them in sections.
  virtual std::vector<Parameter> settings() const = 0;
  virtual std::vector<MetricInfo> metrics(Task task) const = 0;
  // Keys that it reads itself, in shaped_by.
  virtual std::vector<KeyInfo> own_keys() const { return {}; }
  // The family as a study file shapes it. Throws InputError if its own keys are wrong.
  virtual std::shared_ptr<const Family> shaped_by(const Node& /*root*/) const {
    return {std::shared_ptr<const Family>(), this};
  }
  // Those keys' sections, with every default filled in.
  virtual Json own_sections() const;
  virtual EventNeeds needs() const { return {}; }
  // The events of data.toy: so many, or as many as it expects.
  virtual Table simulate(uint64_t seed, std::optional<size_t> count) const;
  // `varying` names the hyperparameters that are searched.
  virtual std::string default_objective(const Events& events, const Names& varying) const = 0;

  // Whether its models are samples of a posterior. Those are not averaged, bred or cross-validated.
  // Their runs are long, and are checkpointed.
  virtual bool samples() const { return false; }
  // Whether a candidate that is stopped after any step has a model and a score that can be used.
  virtual bool can_be_cut_short() const { return false; }
  // Whether the winner goes on in a production run, which gives the final model.
  virtual bool has_production(const Config& settings, bool searches) const;
  // Whether a setting or a section of its own matters only there, and so may change on resuming.
  virtual bool is_for_production(std::string_view key) const {
    return key.starts_with(kProductionKeys);
  }
  // If a hyperparameter is only a start, the metric that holds where it ended.
  virtual std::string outcome_of(std::string_view /*parameter*/) const { return {}; }
  virtual std::vector<TrialView> trial_views() const { return {}; }
  // What a user must be told of these events, in plain sentences.
  virtual Names remarks(const Events& /*events*/) const { return {}; }
  // What a user must be told of a model with these metrics, in plain sentences.
  virtual Names cautions(const Metrics& /*metrics*/) const { return {}; }

  // These throw InputError if it cannot train on these events, or not in this way.
  virtual void check(const Events& events) const = 0;
  virtual void check_options(const EngineOptions& /*options*/, const Events& /*events*/) const {}
  virtual Effort effort(const Config& config, const Events& events,
                        const Config& settings) const = 0;
  // For `tune`: a `space` that suits the training events, and any settings for it, as in a study
  // file.
  virtual Json recipe(const Events& events, const Config& settings,
                      const Allowance& allowance) const;
  // The device must outlive the engine. The events give up their memory as they reach the device,
  // so move large ones in.
  virtual std::unique_ptr<Engine> prepare(Events events, kernels::Device& device,
                                          const EngineOptions& options) const = 0;
  virtual std::unique_ptr<Model> load_model(const Json& json) const = 0;
};

const std::vector<const Family*>& families();
Names family_names();
// Null if there is none.
const Family* find_family(std::string_view name);

}  // namespace lockstep
