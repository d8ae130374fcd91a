#include "engine/families/mlp/family.hpp"

#include <nlohmann/json.hpp>

#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/families/mlp/model.hpp"
#include "engine/families/mlp/parameters.hpp"

namespace lockstep::engine::mlp {
namespace {

std::vector<search::Parameter> declare_settings() {
  return {
      precision_setting("trains on tensor cores, with float32 master weights"),
      {.name = "best_epoch_by",
       .default_value = "objective",
       .choices = {"objective", "loss"},
       .help =
           "What picks the epoch whose weights a trial keeps, and what `patience` watches. "
           "For classes, `loss` is `log_loss`, which varies less by chance than a rank or a cut. "
           "It also stands in for an objective that needs a [threshold](classification.md) or "
           "`data.independent_of`."}};
}

std::vector<MetricInfo> declare_metrics(Task task) {
  using enum Direction;
  std::vector<MetricInfo> all = supervised_metrics(task, true);
  all.insert(
      all.end(),
      {{"train_loss", kNone, "The mean loss over the batches of the best epoch."},
       {"best_epoch", kNone, "The epoch whose weights were kept, from 1."},
       {"epochs_run", kNone, "It is below `epochs` if `patience` ran out or the trial was pruned."},
       {.name = "parameters",
        .direction = kMinimise,
        .help = "The number of weights and biases.",
        .is_cost = true},
       {"saturated_units", kNone,
        "The fraction of hidden units that are saturated or dead: their derivative is below 0.01 "
        "on at "
        "least 95% of 256 training events."}});
  return all;
}

FamilySpec make_spec() {
  FamilySpec spec{
      .name = kFamilyName,
      .help =
          "Multilayer perceptrons for classification and regression. Each trial keeps the weights "
          "of its best validation epoch.",
      .step_unit = "epochs",
      .settings = declare_settings(),
      .can = {.folds = true,
              .ensembles = true,
              .event_fractions = true,
              .pbt = true,
              .partial_trials = true,
              .positive = true}};
  for (const Task task : {Task::kClassification, Task::kRegression}) {
    spec.tasks[task] = {declare_parameters(task), declare_metrics(task)};
  }
  return spec;
}

class MlpFamily final : public Family, public Tunable {
 public:
  explicit MlpFamily(const Node* /*study*/) : Family(make_spec()) {}

  void validate_events(const Events& events, const Warn& /*warn*/) const override {
    if (events.validation.size() == 0 && events.folds.count == 0) {
      refuse(
          "networks are chosen on validation events, and there are none. Set "
          "data.split.validation above 0, or give data.validation or data.split.folds.");
    }
  }

  Json category_space(const Json& given) const override { return mlp::category_space(given); }

  bool searches(bool /*has_budget*/) const override { return true; }
  TuneSpace tune_space(const Events& events, const TuneOptions& options) const override {
    return mlp::tune_space(events, options);
  }

  std::string default_objective(const Events& events, const Names& /*varying*/) const override {
    return default_supervised_objective(events.target);
  }

  // Among other networks, one that is too large is a failed trial.
  void validate_options(const TrainerOptions& options, const Events& events) const override {
    if (options.first.entries().empty()) return;
    // Encoding may add more.
    const auto inputs = static_cast<int>(events.train.features.columns.size());
    const Architecture first = Architecture::of(options.first, {inputs}, 1);
    const std::string error = first.network_error();
    if (!error.empty() && !contains(options.varying, "hidden")) {
      refuse("space.hidden: {}. Choose a smaller one.", error);
    }
    const std::string conflict = training_error(options.first, first);
    if (error.empty() && !conflict.empty() && !contains(options.varying, "optimizer") &&
        !contains(options.varying, "neuron_input")) {
      refuse("space: {}. Leave one of them out.", conflict);
    }
  }

  CostEstimate estimate_cost(const search::Config& config, const Events& events,
                             const search::Config& settings) const override {
    return mlp::estimate_cost(config, events, settings);
  }

  std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                        const TrainerOptions& options) const override {
    validate_events(events, options.warn);
    return mlp::make_trainer(std::move(events), device, options);
  }
};

}  // namespace

FamilyEntry entry() { return make_entry<MlpFamily, MlpModel>(kFamilyName); }

}  // namespace lockstep::engine::mlp
