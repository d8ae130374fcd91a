#include "engine/families/bnn/family.hpp"

#include "engine/families/bnn/model.hpp"
#include "engine/families/bnn/scores.hpp"
#include "engine/hmc/keys.hpp"
#include "engine/hmc/report.hpp"

namespace lockstep::engine::bnn {
namespace {

void check_noise(const TrainerOptions& options, const Events& events) {
  const search::Config& config = options.first;
  const std::string error =
      noise_error(config, events.target, has_varying_noise(config, events.target, options.edition));
  if (!error.empty()) refuse("{}.", error);
  if (config.given<std::string>("noise_shape") == "log_normal" &&
      std::ranges::min(events.train.targets) <= 0) {
    refuse("space.noise_shape: a log_normal target is never 0, and {} is.",
           join(events.target.columns));
  }
}

void check_layer_keys(const search::Config& config) {
  const search::Layers& hidden = config.layers("hidden");
  for (int group = 2 * std::ssize(hidden); group < 2 * kernels::kBnnMaxHidden; ++group) {
    const std::string key = scale_key(group, kernels::kBnnMaxHidden);
    if (config.find(key) == nullptr) continue;
    refuse("space.{}: the network {} has no such hidden layer. The output layer's key is {}.", key,
           search::to_text(hidden), scale_key(group % 2, 0));
  }
}

void warn_of_poor_comparisons(const TrainerOptions& options) {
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

// Trials that differ only in their steps are compared by their chains, without validation events.
bool needs_no_validation(const Node& root) {
  const auto is_fixed_or_step = [](const Node& key) {
    const bool has_choices =
        key.is_map() ||
        (key.name == "hidden"
             ? std::ranges::any_of(key.children,
                                   [](const Node& one) { return one.kind != Node::Kind::kScalar; })
             : key.children.size() > 1);
    return !has_choices || key.name == "step_size" || key.name == "leapfrog_steps";
  };
  return root.find("objective") == nullptr &&
         root.section("data").section("split").find("validation") == nullptr &&
         std::ranges::all_of(root.section("space").children, is_fixed_or_step);
}

// Returns whether the study says how to sample, or asks for something else than predictions.
bool has_own_plan(const Node& root) {
  const auto is_size = [](const Node& key) {
    return contains({"chains", "warmup", "draws"}, key.name);
  };
  const Node objective = root.section("objective");
  return std::ranges::any_of(root.section("sampler").children, is_size) ||
         root.section("space").find("step_size") != nullptr || root.find("search") != nullptr ||
         !needs_events(objective.text) ||
         parse_number(root.section("data").section("split").section("validation").text) == 0.0;
}

FamilySpec make_spec(const Node* study) {
  FamilySpec spec{
      .name = kFamilyName,
      .help =
          "Bayesian neural networks, sampled by Hamiltonian Monte Carlo. Each trial is a group of "
          "chains. [Bayesian networks](bayesian-networks.md) explains them.",
      .step_unit = "draws",
      .settings = declare_settings(),
      .data = {.needs_validation = study == nullptr || !needs_no_validation(*study),
               .takes_negative_weights = false},
      .can = {.checkpoints = true, .positive = true},
      .final_fit = {FinalFitSpec::When::kAfterSearch, {hmc::kFinalSection}, kFinalSeconds},
      .trial_views = hmc::step_size_views()};
  for (const Task task : {Task::kClassification, Task::kRegression}) {
    spec.tasks[task] = {declare_parameters(task), declare_metrics(task)};
  }
  return spec;
}

class BnnFamily final : public Family, public Tunable {
 public:
  explicit BnnFamily(const Node* study)
      : Family(make_spec(study)),
        is_first_edition_(study != nullptr && study->section("edition").text == "1"),
        has_own_plan_(study != nullptr && has_own_plan(*study)) {}

  Json category_space(const Json& /*given*/) const override {
    return {{"min_category_count", kRareCategory}};
  }

  bool searches(bool has_budget) const override {
    return has_budget || !(is_first_edition_ || has_own_plan_);
  }

  TuneSpace tune_space(const Events& events, const TuneOptions& options) const override {
    if (options.for_tmva) {
      refuse("--for tmva: TMVA loads one network, and a Bayesian model has many.");
    }
    return {(searches(options.has_budget) ? search_keys : lone_trial_keys)(events, options)};
  }

  // The posterior that is easiest to sample is the one that has learned least. A lone trial is
  // there for its predictions, which need long trajectories.
  std::string default_objective(const Events& events, const Names& varying) const override {
    if (std::ranges::any_of(varying, changes_posterior)) return "log_predictive_density";
    if (!varying.empty() || is_first_edition_) return "ess_per_gradient";
    return events.validation.size() > 0 ? "log_predictive_density" : "esjd_per_gradient";
  }
  Names warnings_for(const Metrics& metrics) const override { return sample_warnings(metrics); }

  void validate_events(const Events& events, const Warn& /*warn*/) const override {
    events.train.refuse_negative_weights("a posterior with such weights need not exist");
  }

  void validate_options(const TrainerOptions& options, const Events& events) const override {
    if (events.validation.size() == 0 && needs_events(options.objective)) {
      refuse(
          "{} is measured on validation events, and there are none. Set data.split.validation "
          "above 0.",
          options.objective);
    }
    if (events.folds.balanced && options.settings.text("event_weights") == "counts") {
      refuse("data.balance_classes rescales the weights, so event_weights cannot be counts.");
    }
    if (!contains(options.varying, "hidden")) {
      check_layer_keys(options.first);
      // Encoding may add more.
      const auto inputs = static_cast<int>(events.train.features.columns.size());
      const std::string error = network_error(widths_of(options.first, inputs, 1),
                                              options.settings.integer("sampler.chains"));
      if (!error.empty()) refuse("space.hidden: {}. Choose a smaller one.", error);
    }
    check_noise(options, events);
    hmc::settings_of(options.first, options.settings).check();
  }

  // The figures are rounded from the benchmarks in docs/performance.md.
  CostEstimate estimate_cost(const search::Config& config, const Events& events,
                             const search::Config& settings) const override {
    const hmc::Settings sampler = hmc::settings_of(config, settings);
    const search::Layers widths =
        widths_of(config, static_cast<int>(events.train.features.columns.size()), 1);
    const double products = products_of(widths, events.train.size());
    const double gradients = (sampler.warmup + 1.0 * sampler.draws) *
                             sampler.leapfrog_steps.value_or(widths.size() > 2 ? 100 : 5);
    const bool wants_gpu = settings.text("precision") == "mixed";
    return {wants_gpu ? HUGE_VAL : sampler.chains * gradients * (1e-6 + products / 3e10),
            gradients * (4e-6 + sampler.chains * products / 3e12)};
  }

  std::unique_ptr<Trainer> make_trainer(Events events, kernels::Device& device,
                                        const TrainerOptions& options) const override {
    validate_events(events, options.warn);
    validate_options(options, events);
    warn_of_poor_comparisons(options);
    return bnn::make_trainer(std::move(events), device, options);
  }

 private:
  bool is_first_edition_, has_own_plan_;
};

}  // namespace

FamilyEntry entry() { return make_entry<BnnFamily, BnnModel>(kFamilyName); }

}  // namespace lockstep::engine::bnn
