#include "engine/families/shared_parameters.hpp"

namespace lockstep::engine {
namespace {

// The names are in the order of Scaler.
Names scalers() { return {"standard", "robust", "quantile", "decorrelate"}; }
Names date_inputs() { return {"hold", "extend", "number"}; }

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
       .help = "How columns of numbers become inputs; see [Preprocessing](preprocessing.md)."},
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
      {.name = "dates",
       .default_value = date_inputs().front(),
       .choices = date_inputs(),
       .help = "Whether a trend stops at the last training date or goes on. Under both, a "
               "[date](preprocessing.md#dates) also gives its time of day, weekday and season; "
               "under `number` it does not."},
  };
}

std::vector<search::Parameter> mlp_preprocessing_parameters() {
  return {
      {.name = "category_embedding",
       .default_value = int64_t{0},
       .limits = {0, 256},
       .help = "A column with more categories than this gets a learned vector of this width for "
               "each, in place of one-hot inputs. 0 keeps every column one-hot."},
      {.name = "target_statistics",
       .default_value = "off",
       .choices = {"off", "on"},
       .aliases = {{"true", "on"}, {"false", "off"}},
       .help = "Whether categories, their useful combinations and numbers that repeat also give "
               "their out-of-fold mean target and their count as inputs."},
      {.name = "bin_edges",
       .default_value = "quantile",
       .choices = {"quantile", "target"},
       .help = "Whether the edges of `embedding_bins` are a column's quantiles, or the thresholds "
               "of a decision tree that predicts the target from it."},
  };
}

bool is_preprocessing(std::string_view parameter) {
  return contains({"scaling", "embedding_bins", "missing_indicators", "min_category_count",
                   "category_embedding", "target_statistics", "bin_edges", "dates"},
                  parameter);
}

PreprocessingOptions preprocessing_of(const search::Config& config) {
  if (config.entries().empty()) return {};
  // Without bins the choice changes nothing, and equal options share their encoded events.
  const bool follows_target =
      config.integer("embedding_bins") > 0 && config.given<std::string>("bin_edges") == "target";
  return {.scaler = choice<Scaler>(scalers(), config.text("scaling")),
          .bins = config.integer("embedding_bins"),
          .marks_missing = config.text("missing_indicators") == "on",
          .min_category_count = config.integer("min_category_count"),
          .max_one_hot = static_cast<int>(config.given<int64_t>("category_embedding").value_or(0)),
          .target_statistics = config.given<std::string>("target_statistics") == "on",
          .bin_edges = follows_target ? BinEdges::kTarget : BinEdges::kQuantile,
          .dates = choice<DateInputs>(date_inputs(),
                                      config.given<std::string>("dates").value_or("hold"))};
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
