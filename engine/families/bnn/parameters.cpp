#include "engine/families/bnn/parameters.hpp"

namespace lockstep::engine::bnn {
namespace {

constexpr int kDefaultDegrees = 4;
constexpr int kMaxUnits = 4096;
constexpr int64_t kMaxParameters = int64_t{1} << 20;
// This limits all chains of a trial together.
constexpr int64_t kMaxCoordinates = int64_t{1} << 26;

// Their squares and inverse squares are finite in float32.
constexpr search::Limits kScales{1e-12, 1e12};
constexpr search::Limits kNoises{1e-100, 1e100};

void declare_group_scales(std::vector<search::Parameter>& all) {
  for (int group = 0; group < 2 * kernels::kBnnMaxLayers; ++group) {
    const int layer = group / 2 + 1;
    all.push_back({.name = scale_key(group, kernels::kBnnMaxHidden),
                   .default_value = 1.0,
                   .limits = kScales,
                   .help = layer > kernels::kBnnMaxHidden
                               ? "The prior scale of the output layer alone."
                               : fmt::format("The prior scale of hidden layer {} alone.", layer),
                   .if_absent = group % 2 == 0 ? "`weight_scale`" : "`bias_scale`"});
  }
}

void declare_noise(std::vector<search::Parameter>& all) {
  all.push_back(
      {.name = "noise",
       .default_value = "varying",
       .choices = {"varying", "constant"},
       .help =
           "For regression: whether the noise's scale is an output of the network, or one number.",
       .if_absent = "`varying`, but `constant` without a hidden layer, or with a `step_size` or a "
                    "key of its scale"});
  all.push_back(
      {.name = "noise_shape",
       .default_value = noise_shapes().front(),
       .choices = noise_shapes(),
       .help = "The distribution of a varying noise. `log_normal` needs `regression.positive`.",
       .if_absent = "`normal`"});
  all.push_back({.name = "noise_degrees",
                 .default_value = int64_t{kDefaultDegrees},
                 .limits = {3, kMaxDegrees},
                 .help = "The degrees of freedom of `student_t`.",
                 .if_absent = std::to_string(kDefaultDegrees)});
  all.push_back(
      {.name = "noise_scale",
       .default_value = 1.0,
       .limits = kNoises,
       .help = "For regression: a constant noise's standard deviation, in the target's units.",
       .if_absent = "inferred"});
  all.push_back({.name = "noise_prior_scale",
                 .default_value = 1.0,
                 .limits = kNoises,
                 .help = "The scale of an inferred noise's half-Cauchy prior, in the same units.",
                 .if_absent = "the target's standard deviation"});
  all.push_back({.name = "noise_floor",
                 .default_value = 0.01,
                 .limits = {0, 1},
                 .help = "An inferred noise stays above about this fraction of the target's "
                         "standard deviation."});
}

}  // namespace

std::vector<search::Parameter> declare_parameters(Task /*task*/) {
  std::vector<search::Parameter> all{
      {.name = "hidden",
       .default_value = search::Layers{16},
       .limits = {1, kMaxUnits},
       .max_layers = kernels::kBnnMaxHidden,
       .help = "The widths of the hidden layers. `[]` is linear or logistic regression."},
      activation_parameter("tanh"),
      {.name = "weight_scale",
       .default_value = 1.0,
       .limits = kScales,
       .help = "A weight's prior is normal, with this over the root of its layer's inputs as the "
               "standard deviation."},
      {.name = "bias_scale",
       .default_value = 1.0,
       .limits = kScales,
       .help = "The standard deviation of a bias's normal prior."}};
  declare_group_scales(all);
  all.push_back({.name = "prior_scales",
                 .default_value = "fixed",
                 .choices = {"fixed", "inferred"},
                 .help = "`inferred` gives each layer's weights, and its biases, a scale with a "
                         "log-normal prior, whose median is the scale above."});
  all.push_back({.name = "scale_spread",
                 .default_value = 1.0,
                 .limits = {1e-3, 10},
                 .only_if = search::Condition{"prior_scales", {"inferred"}},
                 .help = "The standard deviation of a scale's logarithm."});
  declare_noise(all);
  std::ranges::move(hmc::declare_trajectory(), std::back_inserter(all));
  all.push_back(
      {.name = "start",
       .default_value = "random",
       .choices = {"random", "mlp"},
       .help = "Chains start from small random weights, or each from its own trained MLP."});
  all.push_back({.name = "start_epochs",
                 .default_value = int64_t{1},
                 .limits = {1, 1e6},
                 .help = "The epochs of those MLPs.",
                 .if_absent = "as many as hold a million events, up to 300"});
  all.push_back(replicate_parameter("starts and momenta"));
  std::ranges::move(preprocessing_parameters(), std::back_inserter(all));
  for (search::Parameter& parameter : mlp_preprocessing_parameters()) {
    if (parameter.name == "category_embedding") continue;
    parameter.if_absent = fmt::format("`{}`", search::to_text(parameter.default_value));
    all.push_back(std::move(parameter));
  }
  return all;
}

std::vector<search::Parameter> declare_settings() {
  std::vector<search::Parameter> all{
      precision_setting("computes leapfrog gradients on tensor cores; energies stay in float32"),
      {.name = "event_weights",
       .default_value = "relative",
       .choices = {"relative", "counts"},
       .help = "`relative` scales the weights to sum to their effective number, (sum w)^2 / sum "
               "w^2. Under `counts`, a weight of 3 is three such events."}};
  std::ranges::move(hmc::declare_settings(), std::back_inserter(all));
  all.push_back({.name = kFinalEvents,
                 .default_value = "train",
                 .choices = {"train", "all"},
                 .help = "`all` starts new chains for the final fit, on the training and the "
                         "validation events together.",
                 .if_absent = "`train`"});
  all.push_back(
      {.name = kFinalMaxSteps,
       .default_value = int64_t{1},
       .limits = {1, hmc::kMaxLeapfrogSteps},
       .help = "The largest `leapfrog_steps` that such new chains may choose.",
       .if_absent = "what suits `sampler.final.seconds`, or else `sampler.max_leapfrog_steps`"});
  all.push_back({.name = kFinalSeconds,
                 .default_value = 1.0,
                 .limits = {.high = 1e9, .low_excluded = true},
                 .help = "The final fit's time. It sets those of its sizes that are not given, and "
                         "ends the draws.",
                 .if_absent = "no limit"});
  return all;
}

Names noise_shapes() { return {"normal", "student_t", "log_normal"}; }

// A given step size suits one posterior, whose curvature a varying noise would change.
bool has_varying_noise(const search::Config& config, const Target& target, Edition edition) {
  if (target.task != Task::kRegression) return false;
  if (const auto noise = config.given<std::string>("noise")) return *noise == "varying";
  if (config.find("noise_scale") != nullptr || config.find("noise_prior_scale") != nullptr) {
    return false;
  }
  return target.regression.is_positive || config.find("noise_shape") != nullptr ||
         (edition != Edition::kFirst && !config.layers("hidden").empty() &&
          config.find("step_size") == nullptr);
}

// A key that would change nothing is most likely a mistake.
std::string noise_error(const search::Config& config, const Target& target, bool varies) {
  const auto has = [&](const char* key) { return config.find(key) != nullptr; };
  for (const char* key :
       {"noise", "noise_shape", "noise_degrees", "noise_scale", "noise_prior_scale"}) {
    if (target.task == Task::kRegression || !has(key)) continue;
    return fmt::format("space.{}: only a regression has noise. Remove it, or set data.task", key);
  }
  if (has("noise_scale") && has("noise_prior_scale")) {
    return "space.noise_scale fixes the noise, and space.noise_prior_scale is for inferring it. "
           "Remove one";
  }
  if (varies && (has("noise_scale") || has("noise_prior_scale"))) {
    return "a varying noise has no space.noise_scale or space.noise_prior_scale. Remove it";
  }
  const std::string shape = config.given<std::string>("noise_shape").value_or("normal");
  if (!varies && (shape != "normal" || target.regression.is_positive)) {
    return fmt::format("{} needs a varying noise",
                       shape != "normal" ? "space.noise_shape" : "regression.positive");
  }
  const bool lacks_link = shape == "log_normal" && !target.regression.is_positive;
  return lacks_link ? "a log_normal noise needs regression.positive" : "";
}

std::string group_name(int group, int hidden) {
  return (group % 2 == 0 ? "weight_" : "bias_") +
         (group / 2 == hidden ? "out" : std::to_string(group / 2 + 1));
}

std::string scale_key(int group, int hidden) {
  const std::string name = group_name(group, hidden);
  return name.substr(0, name.find('_')) + "_scale" + name.substr(name.find('_'));
}

std::string network_error(const search::Layers& widths, int chains) {
  if (widths.size() < 2 || widths.size() > kernels::kBnnMaxLayers + 1 ||
      std::ranges::min(widths) < 1) {
    return search::to_text(widths) + " is not a network";
  }
  double parameters = 0;
  for (size_t l = 1; l < widths.size(); ++l) parameters += (widths[l - 1] + 1.0) * widths[l];
  if (parameters > kMaxParameters) {
    return fmt::format("the network has more than the {} parameters that lockstep can sample",
                       with_commas(kMaxParameters));
  }
  if (parameters * chains <= kMaxCoordinates) return {};
  return fmt::format("{} chains of the network have more than {} parameters together",
                     with_commas(chains), with_commas(kMaxCoordinates));
}

double products_of(const search::Layers& widths, size_t events) {
  double products = 0;
  for (size_t l = 1; l < widths.size(); ++l) products += (widths[l - 1] + 10.0) * widths[l];
  return products * static_cast<double>(events);
}

kernels::BnnShape shape_of(const search::Layers& widths, const std::string& activation) {
  kernels::BnnShape shape{.hidden = static_cast<int>(widths.size()) - 2,
                          .activation = choice<kernels::Activation>(activations(), activation)};
  for (int l = 0; l <= shape.hidden; ++l) {
    shape.layers[l] = {widths[l], widths[l + 1], l == 0 ? 0 : shape.layers[l - 1].end()};
  }
  return shape;
}

// A density would grow without bound on whole numbers, which carry the noise of their rounding.
kernels::VaryingNoise varying_noise_of(const search::Config& config, const Encoding& encoding,
                                       double rounding) {
  const auto shape = choice<kernels::NoiseShape>(
      noise_shapes(), config.given<std::string>("noise_shape").value_or("normal"));
  const double floor =
      std::max(config.real("noise_floor"), shape == kernels::NoiseShape::kLogNormal ? 0 : rounding);
  return {true,
          shape,
          static_cast<int>(config.given<int64_t>("noise_degrees").value_or(kDefaultDegrees)),
          static_cast<float>(floor),
          encoding.regression().is_positive,
          encoding.regression().shift};
}

kernels::BnnPosterior posterior_of(const search::Config& config, const search::Layers& widths,
                                   bool regresses, const kernels::VaryingNoise& varying) {
  const std::optional<double> fixed_noise = config.given<double>("noise_scale");
  kernels::BnnPosterior posterior{
      .shape = shape_of(widths, config.text("activation")),
      .scale_spread = config.given<double>("scale_spread").value_or(0),
      .noises = regresses && !fixed_noise && !varying.is_used ? widths.back() : 0,
      .noise = fixed_noise.value_or(config.given<double>("noise_prior_scale").value_or(0)),
      .noise_floor = static_cast<float>(config.real("noise_floor")),
      .varying = varying};
  std::ranges::fill(posterior.starts, posterior.shape.parameters());
  for (int group = 0; group < posterior.shape.groups(); ++group) {
    posterior.starts[group] = posterior.shape.group_start(group);
    const bool is_bias = group % 2 == 1;
    const double scale = config.given<double>(scale_key(group, posterior.shape.hidden))
                             .value_or(config.real(is_bias ? "bias_scale" : "weight_scale"));
    posterior.log_scales[group] = std::log(is_bias ? scale : scale / std::sqrt(widths[group / 2]));
    posterior.precisions[group] = static_cast<float>(std::exp(-2 * posterior.log_scales[group]));
  }
  return posterior;
}

bool changes_posterior(std::string_view parameter) {
  return !contains({"step_size", "leapfrog_steps", "jitter", "mass_matrix", "start", "start_epochs",
                    "replicate"},
                   parameter);
}

std::string warmup_key(const search::Config& config) {
  const bool has_step_size = config.find("step_size") != nullptr;
  std::string key;
  for (const auto& [name, value] : config.entries()) {
    const bool is_for_draws = contains({"step_size", "leapfrog_steps", "mass_matrix"}, name);
    if (name != "jitter" && !(has_step_size && is_for_draws)) {
      key += name + search::to_text(value) + ";";
    }
  }
  return key;
}

}  // namespace lockstep::engine::bnn
