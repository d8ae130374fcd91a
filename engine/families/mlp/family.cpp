#include "engine/families/mlp/family.hpp"

#include <nlohmann/json.hpp>

#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/families/mlp/cost_estimate.hpp"
#include "engine/families/mlp/model.hpp"
#include "engine/families/mlp/parameters.hpp"
#include "engine/families/mlp/trainer.hpp"
#include "engine/families/mlp/tune_space.hpp"

namespace lockstep::mlp {
namespace {

class MlpFamily final : public Family {
 public:
  std::string name() const override { return kFamilyName; }

  std::string help() const override {
    return "Multilayer perceptrons for classification and regression. Each trial keeps the weights "
           "of its best validation epoch.";
  }

  std::vector<Parameter> parameters(Task task) const override { return declare_parameters(task); }

  std::vector<Parameter> settings() const override {
    return {
        precision_setting("trains on tensor cores, with float32 master weights"),
        {.name = "best_epoch_by",
         .fallback = "objective",
         .choices = {"objective", "loss"},
         .help =
             "What picks the epoch whose weights a trial keeps, and what `patience` watches. "
             "`loss` is `log_loss` or `rmse`, which vary less by chance than a rank or a cut."}};
  }

  std::vector<MetricInfo> metrics(Task task) const override {
    using enum Direction;
    std::vector<MetricInfo> all = supervised_metrics(task);
    all.insert(
        all.end(),
        {{"train_loss", kNone, "The mean loss over the batches of the best epoch."},
         {"best_epoch", kNone, "The epoch whose weights were kept, from 1."},
         {"epochs_run", kNone, "Fewer than `epochs` if `patience` ran out, or it was pruned."},
         {.name = "parameters",
          .direction = kMinimise,
          .help = "The number of weights and biases.",
          .is_cost = true},
         {"saturated_units", kNone,
          "The share of hidden units that are saturated or dead: their slope is below 0.01 on at "
          "least 95% of 256 training events."}});
    return all;
  }

  std::string default_objective(const Events& events, const Names& /*varying*/) const override {
    return default_supervised_objective(events.target);
  }

  bool can_be_cut_short() const override { return true; }

  void check(const Events& events) const override {
    if (events.validation.size() == 0 && events.folds.count == 0) {
      refuse(
          "networks are chosen on validation events, and there are none. Set "
          "data.split.validation above 0, or give data.validation or data.split.folds.");
    }
  }

  // Among other networks, one that is too large is a failed trial.
  void check_options(const EngineOptions& options, const Events& events) const override {
    if (options.first.entries().empty() || contains(options.varying, "hidden")) return;
    const auto inputs = static_cast<int>(events.train.features.columns.size());  // at least
    const std::string fault = Architecture::of(options.first, inputs, 1).fault();
    if (!fault.empty()) refuse("space.hidden: {}. Choose a smaller one.", fault);
  }

  Effort effort(const Config& config, const Events& events, const Config& settings) const override {
    return effort_of(config, events, settings);
  }

  Json recipe(const Events& events, const Config& settings,
              const Allowance& allowance) const override {
    return recipe_for(events, settings, allowance);
  }

  std::unique_ptr<Engine> prepare(Events events, kernels::Device& device,
                                  const EngineOptions& options) const override {
    check(events);
    return make_engine(std::move(events), device, options);
  }

  std::unique_ptr<Model> load_model(const Json& json) const override {
    return MlpModel::from_json(json);
  }
};

}  // namespace

const Family& family() {
  static const MlpFamily instance;
  return instance;
}

}  // namespace lockstep::mlp
