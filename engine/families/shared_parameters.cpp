#include "engine/families/shared_parameters.hpp"

namespace lockstep::engine {
namespace {

// The names are in the order of Scaler.
Names scalers() { return {"standard", "robust", "quantile", "decorrelate"}; }

}  // namespace

search::Parameter replicate_parameter(std::string_view what) {
  return {.name = "replicate",
          .default_value = int64_t{0},
          .limits = {0, 1e9},
          .help = fmt::format("Each value picks other {}.", what)};
}

Names activations() { return {"linear", "sigmoid", "tanh", "radial", "relu", "selu", "silu"}; }

search::Parameter activation_parameter(const std::string& default_value) {
  return {.name = "activation",
          .default_value = default_value,
          .choices = activations(),
          .aliases = {{"identity", "linear"}, {"logistic", "sigmoid"}, {"swish", "silu"}},
          .help = "The activation of the hidden layers. `radial` is exp(-x^2/2)."};
}

search::Layers widths_of(const search::Config& config, int inputs, int outputs) {
  search::Layers widths = config.layers("hidden");
  widths.insert(widths.begin(), inputs);
  widths.push_back(outputs);
  return widths;
}

std::vector<search::Parameter> preprocessing_parameters() {
  return {
      {.name = "scaling",
       .default_value = scalers().front(),
       .choices = scalers(),
       .aliases = {{"decorrelation", "decorrelate"}, {"quantile_normal", "quantile"}},
       .help =
           "How columns of numbers become inputs; see [Preprocessing](studies.md#preprocessing)."},
      {.name = "embedding_bins",
       .default_value = int64_t{0},
       .limits = {0, 1024},
       .help = "Each column of numbers also gets an input for each of this many bins, which rises "
               "through its bin."},
      {.name = "missing_indicators",
       .default_value = "on",
       .choices = {"on", "off"},
       .aliases = {{"true", "on"}, {"false", "off"}},
       .help = "Whether a column of numbers with missing cells gets an input that marks them."},
      {.name = "min_category_count",
       .default_value = int64_t{1},
       .limits = {1, 1e9},
       .help = "Categories with fewer training events than this share one input."},
  };
}

bool is_preprocessing(std::string_view parameter) {
  return contains({"scaling", "embedding_bins", "missing_indicators", "min_category_count"},
                  parameter);
}

PreprocessingOptions preprocessing_of(const search::Config& config) {
  if (config.entries().empty()) return {};
  return {.scaler = choice<Scaler>(scalers(), config.text("scaling")),
          .bins = config.integer("embedding_bins"),
          .marks_missing = config.text("missing_indicators") == "on",
          .min_category_count = config.integer("min_category_count")};
}

search::Parameter precision_setting(const std::string& mixed) {
  return {.name = "precision",
          .default_value = "auto",
          .choices = {"auto", "mixed", "float32"},
          .help = fmt::format("`mixed` {}. `auto` picks it on GPUs of compute capability 8.0 and "
                              "up, and `float32` elsewhere.",
                              mixed)};
}

bool chooses_mixed_precision(const kernels::Device& device, const TrainerOptions& options) {
  const std::string& precision = options.settings.text("precision");
  if (precision == "mixed" && !device.properties().has_tensor_cores) {
    options.warn(
        fmt::format("{} cannot train in mixed precision, so it uses float32.", device.name()));
  }
  return precision != "float32" && device.properties().has_tensor_cores;
}

}  // namespace lockstep::engine
