#include "engine/bnn/parameters.hpp"

namespace lockstep::bnn {
namespace {

constexpr int kMostUnits = 4096;
constexpr int64_t kMostParameters = int64_t{1} << 20;
constexpr int64_t kMostCoordinates = int64_t{1} << 26;  // of all chains of a trial
constexpr int kMostKeptDraws = 100000;
constexpr int kProductionFactor = 4;

// Their squares and inverse squares are finite in float32.
constexpr Limits kScales{1e-12, 1e12};
constexpr Limits kNoises{1e-100, 1e100};

void declare_group_scales(std::vector<Parameter>& all) {
  for (int group = 0; group < 2 * kernels::kBnnMostLayers; ++group) {
    const int layer = group / 2 + 1;
    all.push_back({.name = scale_key(group, kernels::kBnnMostHidden),
                   .fallback = 1.0,
                   .limits = kScales,
                   .help = layer > kernels::kBnnMostHidden
                               ? "That of the output layer alone."
                               : fmt::format("That of hidden layer {} alone.", layer),
                   .if_absent = group % 2 == 0 ? "`weight_scale`" : "`bias_scale`"});
  }
}

void declare_noise(std::vector<Parameter>& all) {
  all.push_back({.name = "noise_scale",
                 .fallback = 1.0,
                 .limits = kNoises,
                 .help = "For regression: the noise's standard deviation, in the target's units.",
                 .if_absent = "inferred"});
  all.push_back({.name = "noise_prior_scale",
                 .fallback = 1.0,
                 .limits = kNoises,
                 .help = "The scale of an inferred noise's half-Cauchy prior, in the same units.",
                 .if_absent = "the target's standard deviation"});
  all.push_back(
      {.name = "noise_floor",
       .fallback = 0.01,
       .limits = {0, 1},
       .help =
           "An inferred noise stays above about this share of the target's standard deviation."});
}

void declare_trajectory(std::vector<Parameter>& all) {
  all.push_back({.name = "step_size",
                 .fallback = 1.0,
                 .limits = {.high = 1e30, .low_excluded = true},
                 .help = "Of a leapfrog step.",
                 .if_absent = "tuned"});
  all.push_back({.name = "leapfrog_steps",
                 .fallback = int64_t{1},
                 .limits = {1, hmc::kMostLeapfrogSteps},
                 .help = "In a trajectory, on average.",
                 .if_absent = "tuned"});
  all.push_back({.name = "jitter",
                 .fallback = hmc::Settings().jitter,
                 .limits = {0, 1},
                 .help = "The share of those by which a trajectory may be shorter or longer."});
  all.push_back({.name = "mass_matrix",
                 .fallback = "unit",
                 .choices = {"adapted", "unit"},
                 .help = "Whether the draws use the diagonal masses that the warm-up finds.",
                 .if_absent = "`unit` with a `step_size`, else `adapted`"});
}

template <class T>
std::optional<T> given(const Config& config, std::string_view name) {
  const Value* value = config.find(name);
  return value == nullptr ? std::nullopt : std::optional(std::get<T>(*value));
}

}  // namespace

std::vector<Parameter> declare_parameters(Task /*task*/) {
  std::vector<Parameter> all{
      {.name = "hidden",
       .fallback = Layers{16},
       .limits = {1, kMostUnits},
       .max_layers = kernels::kBnnMostHidden,
       .help = "The widths of the hidden layers. `[]` is linear or logistic regression."},
      activation_parameter("tanh"),
      {.name = "weight_scale",
       .fallback = 1.0,
       .limits = kScales,
       .help = "A weight's prior is normal, with this over the root of its layer's inputs as the "
               "standard deviation."},
      {.name = "bias_scale",
       .fallback = 1.0,
       .limits = kScales,
       .help = "The standard deviation of a bias's normal prior."}};
  declare_group_scales(all);
  all.push_back({.name = "prior_scales",
                 .fallback = "fixed",
                 .choices = {"fixed", "inferred"},
                 .help = "`inferred` gives each layer's weights, and its biases, a scale with a "
                         "log-normal prior, whose median is the scale above."});
  all.push_back({.name = "scale_spread",
                 .fallback = 1.0,
                 .limits = {1e-3, 10},
                 .only_if = Condition{"prior_scales", "inferred"},
                 .help = "The standard deviation of a scale's logarithm."});
  declare_noise(all);
  declare_trajectory(all);
  all.push_back(
      {.name = "start",
       .fallback = "random",
       .choices = {"random", "mlp"},
       .help = "Chains start from small random weights, or each from its own trained MLP."});
  all.push_back({.name = "replicate",
                 .fallback = int64_t{0},
                 .limits = {0, 1e9},
                 .help = "Picks other starts and momenta."});
  for (Parameter& parameter : preprocessing_parameters()) {
    parameter.help += " It cannot be searched.";
    all.push_back(std::move(parameter));
  }
  return all;
}

std::vector<Parameter> declare_settings() {
  const hmc::Settings usual;
  const auto count = [](const char* name, int fallback, Limits limits, const char* help,
                        const std::string& if_absent = "") {
    return Parameter{.name = name,
                     .fallback = int64_t{fallback},
                     .limits = limits,
                     .help = help,
                     .if_absent = if_absent};
  };
  const Limits chains{1, hmc::kMostChains};
  const Limits warmup{0, hmc::kMostDraws};
  const Limits draws{hmc::kFewestDraws, hmc::kMostDraws};
  const Limits keep{1, kMostKeptDraws};
  return {
      precision_setting("computes leapfrog gradients on tensor cores; energies stay in float32"),
      {.name = "event_weights",
       .fallback = "relative",
       .choices = {"relative", "counts"},
       .help = "`relative` scales the weights to sum to their effective number, (sum w)^2 / sum "
               "w^2. Under `counts`, a weight of 3 is three such events."},
      count("sampler.chains", usual.chains, chains, "In each trial."),
      count("sampler.warmup", usual.warmup, warmup,
            "The transitions that bring each chain to the posterior, and tune it."),
      count("sampler.draws", usual.draws, draws, "Of each chain, after those."),
      count("sampler.keep", usual.keep, keep,
            "How many of all chains' draws a model keeps, evenly thinned; at least one of each."),
      {.name = "sampler.target_acceptance",
       .fallback = usual.target_acceptance,
       .limits = {0, 1, true, true},
       .help = "What the warm-up aims for, and `acceptance_distance` counts from."},
      count("sampler.max_leapfrog_steps", usual.max_leapfrog_steps, {1, hmc::kMostLeapfrogSteps},
            "The most that the warm-up may choose, on average."),
      count("sampler.final.chains", 1, chains,
            "In the winner's production sample, which follows any search, and any one trial if a "
            "`sampler.final` key is given.",
            "`sampler.chains`"),
      count("sampler.final.warmup", 0, warmup, "Its first transitions, which are discarded.",
            "`sampler.warmup`"),
      count("sampler.final.draws", 1, draws, "Of each of its chains.",
            fmt::format("{} times `sampler.draws`", kProductionFactor)),
      count("sampler.final.keep", 1, keep, "The draws that the final model keeps.",
            "`sampler.keep`")};
}

std::string group_name(int group, int hidden) {
  return (group % 2 == 0 ? "weight_" : "bias_") +
         (group / 2 == hidden ? "out" : std::to_string(group / 2 + 1));
}

std::string scale_key(int group, int hidden) {
  const std::string name = group_name(group, hidden);
  return name.substr(0, name.find('_')) + "_scale" + name.substr(name.find('_'));
}

Layers widths_of(const Config& config, int inputs, int outputs) {
  Layers widths = config.layers("hidden");
  widths.insert(widths.begin(), inputs);
  widths.push_back(outputs);
  return widths;
}

std::string fault_of(const Layers& widths, int chains) {
  if (widths.size() < 2 || widths.size() > kernels::kBnnMostLayers + 1 ||
      std::ranges::min(widths) < 1) {
    return to_text(widths) + " is not a network";
  }
  double parameters = 0;
  for (size_t l = 1; l < widths.size(); ++l) parameters += (widths[l - 1] + 1.0) * widths[l];
  if (parameters > kMostParameters) {
    return fmt::format("the network has more than the {} parameters that lockstep can sample",
                       with_commas(kMostParameters));
  }
  if (parameters * chains <= kMostCoordinates) return {};
  return fmt::format("{} chains of the network have more than {} parameters together",
                     with_commas(chains), with_commas(kMostCoordinates));
}

kernels::BnnShape shape_of(const Layers& widths, const std::string& activation) {
  kernels::BnnShape shape{.hidden = static_cast<int>(widths.size()) - 2,
                          .activation = choice<kernels::Activation>(activations(), activation)};
  for (int l = 0; l <= shape.hidden; ++l) {
    shape.layers[l] = {widths[l], widths[l + 1], l == 0 ? 0 : shape.layers[l - 1].end()};
  }
  return shape;
}

kernels::BnnPosterior posterior_of(const Config& config, const Layers& widths, bool regresses) {
  const std::optional<double> fixed_noise = given<double>(config, "noise_scale");
  kernels::BnnPosterior posterior{
      .shape = shape_of(widths, config.text("activation")),
      .scale_spread = given<double>(config, "scale_spread").value_or(0),
      .noises = regresses && !fixed_noise ? widths.back() : 0,
      .noise = fixed_noise.value_or(given<double>(config, "noise_prior_scale").value_or(0)),
      .noise_floor = static_cast<float>(config.real("noise_floor"))};
  std::ranges::fill(posterior.starts, posterior.shape.parameters());
  for (int group = 0; group < posterior.shape.groups(); ++group) {
    posterior.starts[group] = posterior.shape.group_start(group);
    const bool is_bias = group % 2 == 1;
    const double scale = given<double>(config, scale_key(group, posterior.shape.hidden))
                             .value_or(config.real(is_bias ? "bias_scale" : "weight_scale"));
    posterior.log_scales[group] = std::log(is_bias ? scale : scale / std::sqrt(widths[group / 2]));
    posterior.precisions[group] = static_cast<float>(std::exp(-2 * posterior.log_scales[group]));
  }
  return posterior;
}

hmc::Settings sampler_of(const Config& config, const Config& settings) {
  hmc::Settings sampler{.chains = settings.integer("sampler.chains"),
                        .warmup = settings.integer("sampler.warmup"),
                        .draws = settings.integer("sampler.draws"),
                        .keep = settings.integer("sampler.keep"),
                        .target_acceptance = settings.real("sampler.target_acceptance"),
                        .max_leapfrog_steps = settings.integer("sampler.max_leapfrog_steps"),
                        .step_size = given<double>(config, "step_size"),
                        .leapfrog_steps = given<int64_t>(config, "leapfrog_steps"),
                        .jitter = config.real("jitter")};
  if (const auto mass = given<std::string>(config, "mass_matrix")) {
    sampler.adapted_mass = *mass == "adapted";
  }
  return sampler;
}

hmc::Settings production_of(const Config& config, const Config& settings) {
  hmc::Settings sampler = sampler_of(config, settings);
  const auto own = [&](const std::string& key, int64_t fallback) {
    const std::string name = std::string(kProductionKeys) + key;
    return static_cast<int>(given<int64_t>(settings, name).value_or(fallback));
  };
  sampler.chains = own("chains", sampler.chains);
  sampler.warmup = own("warmup", sampler.warmup);
  sampler.draws =
      own("draws", std::min<int64_t>(int64_t{kProductionFactor} * sampler.draws, hmc::kMostDraws));
  sampler.keep = own("keep", sampler.keep);
  return sampler;
}

bool changes_posterior(std::string_view parameter) {
  return !contains({"step_size", "leapfrog_steps", "jitter", "mass_matrix", "start", "replicate"},
                   parameter);
}

std::string warmup_key(const Config& config) {
  const bool has_step_size = config.find("step_size") != nullptr;
  std::string key;
  for (const auto& [name, value] : config.entries()) {
    const bool is_for_draws = contains({"step_size", "leapfrog_steps", "mass_matrix"}, name);
    if (name != "jitter" && !(has_step_size && is_for_draws)) key += name + to_text(value) + ";";
  }
  return key;
}

}  // namespace lockstep::bnn
