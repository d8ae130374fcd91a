#include "engine/families/bnn/family.hpp"

#include <nlohmann/json.hpp>

#include "engine/families/bnn/metrics.hpp"
#include "engine/families/bnn/model.hpp"
#include "engine/families/bnn/trainer.hpp"
#include "engine/hmc/plots.hpp"

namespace lockstep::bnn {
namespace {

// A key that would change nothing is more likely a slip than a wish.
void check_noise_keys(const Config& config, Task task) {
  const bool has_scale = config.find("noise_scale") != nullptr;
  const bool has_prior = config.find("noise_prior_scale") != nullptr;
  if (task == Task::kClassification && (has_scale || has_prior)) {
    refuse("space.{}: only a regression has noise. Remove it, or set data.task.",
           has_scale ? "noise_scale" : "noise_prior_scale");
  }
  if (has_scale && has_prior) {
    refuse(
        "space.noise_scale fixes the noise, and space.noise_prior_scale is for inferring it. "
        "Remove one.");
  }
}

void check_layer_keys(const Config& config) {
  const Layers& hidden = config.layers("hidden");
  for (int group = 2 * std::ssize(hidden); group < 2 * kernels::kBnnMostHidden; ++group) {
    const std::string key = scale_key(group, kernels::kBnnMostHidden);
    if (config.find(key) == nullptr) continue;
    refuse("space.{}: the network {} has no such hidden layer. The output layer's key is {}.", key,
           to_text(hidden), scale_key(group % 2, 0));
  }
}

void warn_of_poor_comparisons(const EngineOptions& options) {
  const auto changing = std::ranges::find_if(options.varying, changes_posterior);
  if (changing != options.varying.end() && !needs_events(options.objective)) {
    options.warn(
        fmt::format("space.{} changes the posterior, and {} favours the easiest to sample, however "
                    "it predicts. "
                    "log_predictive_density compares models.",
                    *changing, options.objective));
  }
  if (!options.varying.empty() && options.objective == "ess_per_gradient" &&
      options.settings.integer("sampler.draws") < hmc::kDrawsToCompare) {
    options.warn(fmt::format(
        "with fewer than {} draws, ess_per_gradient flatters slow chains. Raise sampler.draws, or "
        "use esjd_per_gradient.",
        hmc::kDrawsToCompare));
  }
}

class BnnFamily final : public Family {
 public:
  std::string name() const override { return kFamilyName; }

  std::string help() const override {
    return "Bayesian neural networks, sampled by Hamiltonian Monte Carlo. Each trial is a group of "
           "chains. [Bayesian networks](bayesian-networks.md) explains them.";
  }

  std::vector<Parameter> parameters(Task task) const override { return declare_parameters(task); }
  std::vector<Parameter> settings() const override { return declare_settings(); }
  std::vector<MetricInfo> metrics(Task task) const override { return declare_metrics(task); }
  // The posterior that is easiest to sample is the one that has learned least.
  std::string default_objective(const Events& /*events*/, const Names& varying) const override {
    return std::ranges::any_of(varying, changes_posterior) ? "log_predictive_density"
                                                           : "ess_per_gradient";
  }
  bool samples() const override { return true; }
  EventNeeds needs() const override { return {.takes_negative_weights = false}; }

  std::vector<TrialView> trial_views() const override { return hmc::step_size_views(); }
  Names cautions(const Metrics& metrics) const override { return cautions_about(metrics); }

  void check(const Events& events) const override {
    const size_t negative =
        std::ranges::count_if(events.train.weights, [](double w) { return w < 0; });
    if (negative == 0) return;
    refuse(
        "the weight is negative in {}, and a posterior with such weights need not exist. Set "
        "data.negative_weights to absolute or ignore.",
        counted(negative, "training event"));
  }

  void check_options(const EngineOptions& options, const Events& events) const override {
    if (events.validation.size() == 0 && needs_events(options.objective)) {
      refuse(
          "{} is measured on validation events, and there are none. Set data.split.validation "
          "above 0.",
          options.objective);
    }
    for (const std::string& name : options.varying) {
      if (!is_preprocessing(name)) continue;
      refuse("space.{}: all Bayesian networks of a study see the events alike. Give one value.",
             name);
    }
    if (events.folds.balanced && options.settings.text("event_weights") == "counts") {
      refuse("data.balance_classes rescales the weights, so event_weights cannot be counts.");
    }
    if (!contains(options.varying, "hidden")) {
      check_layer_keys(options.first);
      const auto inputs = static_cast<int>(events.train.features.columns.size());  // at least
      const std::string fault =
          fault_of(widths_of(options.first, inputs, 1), options.settings.integer("sampler.chains"));
      if (!fault.empty()) refuse("space.hidden: {}. Choose a smaller one.", fault);
    }
    check_noise_keys(options.first, events.target.task);
    hmc::sampler_of(options.first, options.settings).check();
  }

  // The figures are rounded from the benchmarks in docs/performance.md.
  Effort effort(const Config& config, const Events& events, const Config& settings) const override {
    const hmc::Settings sampler = hmc::sampler_of(config, settings);
    const Layers widths =
        widths_of(config, static_cast<int>(events.train.features.columns.size()), 1);
    double products = 0;
    for (size_t l = 1; l < widths.size(); ++l) products += (widths[l - 1] + 10.0) * widths[l];
    products *= static_cast<double>(events.train.size());
    const double gradients = (sampler.warmup + 1.0 * sampler.draws) *
                             sampler.leapfrog_steps.value_or(widths.size() > 2 ? 100 : 5);
    const bool wants_gpu = settings.text("precision") == "mixed";
    return {wants_gpu ? HUGE_VAL : sampler.chains * gradients * (1e-6 + products / 3e10),
            gradients * (4e-6 + sampler.chains * products / 3e12)};
  }

  Json recipe(const Events& /*events*/, const Config& /*settings*/,
              const Allowance& /*allowance*/) const override {
    return {{"space", {{"prior_scales", "inferred"}}}};
  }

  std::unique_ptr<Engine> prepare(Events events, kernels::Device& device,
                                  const EngineOptions& options) const override {
    check(events);
    check_options(options, events);
    warn_of_poor_comparisons(options);
    return make_engine(std::move(events), device, options);
  }

  std::unique_ptr<Model> load_model(const Json& json) const override {
    return BnnModel::from_json(json);
  }
};

}  // namespace

const Family& family() {
  static const BnnFamily instance;
  return instance;
}

}  // namespace lockstep::bnn
