#include "engine/families/mlp/parameters.hpp"

#include <fmt/format.h>

#include "engine/evaluation/supervised_metrics.hpp"

namespace lockstep::engine::mlp {
namespace {

constexpr int kMaxWidth = 65536;
constexpr int kMaxEpochs = 100000;
constexpr int64_t kMaxFloats = int64_t{1} << 27;  // Kernels index a network's buffers with an int.
constexpr double kFrequencyScale = 0.3;
constexpr double kInitialGain = 0.1;
constexpr double kEmbeddingRate = 3;

// Each list is in the order of its enumeration in kernels/common.
Names neuron_inputs() { return {"sum", "sqsum", "abssum"}; }
Names schedules() { return {"constant", "decay", "cosine"}; }

Names losses_of(Task task) {
  const Names all = loss_names();
  return task == Task::kClassification ? Names(all.begin(), all.begin() + 2)
                                       : Names(all.begin() + 1, all.end());
}

// A configuration has these only if its study names them.
std::vector<search::Parameter> optional_parameters() {
  std::vector<search::Parameter> all = mlp_preprocessing_parameters();
  all.insert(
      all.end(),
      {{.name = "periodic_embedding",
        .default_value = int64_t{0},
        .limits = {0, 256},
        .help = "Each column with more than two numbers also gets this many inputs "
                "sin(2 pi (f x + p)), whose frequencies f and phases p are learned."},
       {.name = "frequency_scale",
        .default_value = kFrequencyScale,
        .limits = {.high = 100, .low_excluded = true},
        .help = "The standard deviation of the initial frequencies, in turns for each unit of the "
                "scaled number."},
       {.name = "input_gains",
        .default_value = "off",
        .choices = {"off", "on"},
        .aliases = {{"true", "on"}, {"false", "off"}},
        .help = "Whether each input is multiplied by a learned gain, which weight decay shrinks. "
                "A network with an embedding always has them."},
       {.name = "initial_gain",
        .default_value = kInitialGain,
        .limits = {0, 100},
        .help = "The gains start at this, except those of categories' vectors, which start at 1."},
       {.name = "embedding_rate",
        .default_value = kEmbeddingRate,
        .limits = {.high = 1e3, .low_excluded = true},
        .adjustable = true,
        .help = "A factor on the learning rate of the gains, frequencies, phases and categories' "
                "vectors."},
       {.name = "planing",
        .default_value = kPlaning,
        .limits = {0, 1},
        .help = "Under `data.independent_of`, how far training reweights the signal and the "
                "background to one distribution of that column."},
       {.name = "weight_average",
        .default_value = 0.0,
        .limits = {0, kMaxEpochs},
        .only_if = search::Condition{"optimizer", {"lbfgs"}, true},
        .help = "The network that is scored and kept is an exponential moving average of the "
                "weights, which forgets by a factor of e in this many epochs. 0 takes the weights "
                "themselves."}});
  for (search::Parameter& parameter : all) {
    parameter.if_absent = fmt::format("`{}`", search::to_text(parameter.default_value));
  }
  return all;
}

int integer_or_zero(const search::Config& config, std::string_view name) {
  return static_cast<int>(config.given<int64_t>(name).value_or(0));
}

}  // namespace

std::vector<search::Parameter> declare_parameters(Task task) {
  const bool classifies = task == Task::kClassification;
  const search::Limits positive{.high = 1e30, .low_excluded = true};
  const search::Limits fraction{.high = 1, .high_excluded = true};
  const search::Condition in_steps{"optimizer", {"lbfgs"}, true};
  std::vector<search::Parameter> all{
      {.name = "hidden",
       .default_value = search::Layers{64, 32},
       .limits = {1, kMaxWidth},
       .max_layers = kernels::kMaxHiddenLayers,
       .help = "The widths of the hidden layers."},
      activation_parameter("relu"),
      {.name = "neuron_input",
       .default_value = "sum",
       .choices = neuron_inputs(),
       .help = "What a neuron adds up, as in TMVA: each weight times its input, or the squares or "
               "magnitudes of those products. It covers biases and the output layer, so under "
               "the last two no logit or standardised prediction is negative."},
      {.name = "optimizer",
       .default_value = "adam",
       .choices = {"sgd", "adam", "muon", "lbfgs"},
       .aliases = {{"adamw", "adam"}},
       .help = fmt::format("SGD with momentum, AdamW, Muon for the hidden weights with AdamW for "
                           "the rest, or full-batch L-BFGS, whose epoch is {} passes.",
                           kernels::kPassesPerLbfgsEpoch)},
      {.name = "momentum",
       .default_value = 0.0,
       .limits = fraction,
       .only_if = search::Condition{"optimizer", {"sgd"}},
       .adjustable = true,
       .help = "The fraction of the last step that is repeated."},
      {.name = "beta1",
       .default_value = 0.9,
       .limits = fraction,
       .only_if = search::Condition{"optimizer", {"adam", "muon"}},
       .adjustable = true,
       .help = "The decay of the gradient's running mean."},
      {.name = "beta2",
       .default_value = 0.999,
       .limits = fraction,
       .only_if = search::Condition{"optimizer", {"adam", "muon"}},
       .adjustable = true,
       .help = "The decay of the squared gradient's running mean."},
      {.name = "learning_rate",
       .default_value = 0.003,
       .limits = positive,
       .only_if = in_steps,
       .adjustable = true,
       .help = "The learning rate in the first epoch."},
      {.name = "schedule",
       .default_value = "cosine",
       .choices = schedules(),
       .only_if = in_steps,
       .help = "How the learning rate changes from epoch to epoch. `cosine` falls towards 0 over "
               "`epochs`."},
      {.name = "learning_rate_decay",
       .default_value = 0.95,
       .limits = {.high = 1, .low_excluded = true},
       .only_if = search::Condition{"schedule", {"decay"}},
       .adjustable = true,
       .help = "The factor on the learning rate after each epoch."},
      {.name = "weight_decay",
       .default_value = 0.0,
       .limits = {.high = positive.high},
       .adjustable = true,
       .help = "Each step shrinks weights, but not biases, by this times the learning rate. "
               "`lbfgs` adds half this times their squares to the mean loss."},
      {.name = "dropout",
       .default_value = 0.0,
       .limits = {.high = 0.99},
       .only_if = in_steps,
       .adjustable = true,
       .help = "The probability that a hidden unit is left out for a training event."},
      {.name = "loss",
       .default_value = losses_of(task).front(),
       .choices = losses_of(task),
       .aliases = {{"mse", "squared_error"}},
       .help = "Classifiers take `squared_error` on their probabilities. A regression has [its own "
               "losses](regression.md), and by default takes that of its objective."},
      {.name = "label_smoothing",
       .default_value = 0.0,
       .limits = classifies ? fraction : search::Limits{0, 0},
       .adjustable = true,
       .help = "The fraction of each label that is spread evenly over all classes."},
      {.name = "init_scale",
       .default_value = 1.0,
       .limits = positive,
       .help = "A factor on the initial weights, which are uniform with variance 1/inputs "
               "(2/inputs before `relu` and `silu`). Under `sqsum` and `abssum`, each neuron's "
               "squares or magnitudes add up to 1 instead."},
      {.name = "batch_size",
       .default_value = int64_t{64},
       .limits = {1, 1e9},
       .only_if = in_steps,
       .adjustable = true,
       .help = "The number of events in a step. An epoch's last batch may be shorter."},
      {.name = "epochs",
       .default_value = int64_t{40},
       .limits = {1, kMaxEpochs},
       .help = "The number of passes over the training events."},
      {.name = "patience",
       .default_value = int64_t{0},
       .limits = {0, kMaxEpochs},
       .help = "Training stops after this many epochs without a better objective. 0 never stops "
               "early."},
      replicate_parameter("initial weights, shuffles and dropout masks"),
  };
  std::ranges::move(preprocessing_parameters(), std::back_inserter(all));
  std::ranges::move(optional_parameters(), std::back_inserter(all));
  return all;
}

Architecture Architecture::of(const search::Config& config, const InputLayout& layout,
                              int outputs) {
  Architecture found{widths_of(config, layout.dense, outputs), config.text("activation"),
                     config.text("neuron_input")};
  const int frequencies = integer_or_zero(config, "periodic_embedding");
  if (frequencies == 0 && layout.categories == 0 &&
      config.given<std::string>("input_gains") != "on") {
    return found;
  }
  const Embedding& embedding = found.embedding.emplace(
      Embedding{layout, frequencies, integer_or_zero(config, "category_embedding")});
  found.widths.front() = static_cast<int>(std::min(embedding.outputs(), kMaxFloats));
  return found;
}

int64_t Embedding::outputs() const {
  return periodic() + layout.dense + int64_t{layout.categories} * width;
}

std::array<int64_t, 4> Embedding::array_sizes() const {
  return {outputs(), periodic(), periodic(), int64_t{layout.levels} * width};
}

int64_t Architecture::parameters() const {
  int64_t total = 0;
  for (size_t l = 1; l < widths.size(); ++l) total += (widths[l - 1] + int64_t{1}) * widths[l];
  if (!embedding) return total;
  for (const int64_t size : embedding->array_sizes()) total += size;
  return total;
}

std::string Architecture::network_error() const {
  if (widths.size() < 2 || widths.size() > kernels::kMaxLayers + 1 ||
      std::ranges::min(widths) < 1 || !contains(activations(), activation) ||
      !contains(neuron_inputs(), neuron_input)) {
    return fmt::format("{} with {} and {} is not a network", search::to_text(widths),
                       quote(activation), quote(neuron_input));
  }
  int64_t floats = 0;
  if (embedding) {
    for (const int64_t size : embedding->array_sizes()) floats += size + kernels::kPadding;
  }
  for (size_t l = 1; l < widths.size() && floats <= kMaxFloats; ++l) {
    floats +=
        (widths[l - 1] + int64_t{1}) * kernels::round_up<int64_t>(widths[l], kernels::kPadding);
  }
  if (floats <= kMaxFloats) return {};
  return fmt::format("the network has more than the {} parameters that lockstep can hold",
                     with_commas(kMaxFloats));
}

kernels::MlpShape Architecture::shape() const {
  kernels::MlpShape shape{
      .depth = static_cast<int>(widths.size()) - 1,
      .activation = choice<kernels::Activation>(activations(), activation),
      .neuron_input = choice<kernels::NeuronInput>(neuron_inputs(), neuron_input)};
  for (int l = 0; l < shape.depth; ++l) {
    shape.layers[l] = {widths[l], widths[l + 1], l == 0 ? 0 : shape.layers[l - 1].end()};
  }
  if (!embedding) return shape;
  const InputLayout& layout = embedding->layout;
  shape.embedding = {.continuous = layout.continuous.data(),
                     .numbers = static_cast<int>(layout.continuous.size()),
                     .frequencies = embedding->frequencies,
                     .dense = layout.dense,
                     .categories = layout.categories,
                     .width = embedding->width,
                     .levels = layout.levels,
                     .offset = shape.size()};
  for (const int64_t size : embedding->array_sizes()) {
    shape.embedding.size += kernels::padded(static_cast<int>(size));
  }
  return shape;
}

std::string training_error(const search::Config& config, const Architecture& architecture) {
  const kernels::TrainConfig training = make_train_config(config, 0);
  if (training.uses_lbfgs() && architecture.embedding) {
    return "lbfgs cannot train embeddings or input gains";
  }
  if (architecture.neuron_input != "sum" &&
      (architecture.embedding || training.uses_muon || training.average_epochs > 0)) {
    return fmt::format("neuron_input: {} allows no embedding, input gains, muon or weight_average",
                       architecture.neuron_input);
  }
  return architecture.network_error();
}

int batch_size_of(const search::Config& config) {
  return config.text("optimizer") == "lbfgs" ? kernels::kLbfgsBatch : config.integer("batch_size");
}

kernels::TrainConfig make_train_config(const search::Config& config, uint64_t seed) {
  // A parameter that does not apply is absent.
  const auto real = [&](std::string_view name, double if_absent = 0) {
    return static_cast<float>(config.given<double>(name).value_or(if_absent));
  };
  const bool uses_lbfgs = batch_size_of(config) == kernels::kLbfgsBatch;
  const auto rule = uses_lbfgs || config.text("optimizer") == "sgd" ? kernels::UpdateRule::kSgd
                                                                    : kernels::UpdateRule::kAdam;
  return {.optimizer = {.rule = rule,
                        .schedule = choice<kernels::Schedule>(
                            schedules(), uses_lbfgs ? "constant" : config.text("schedule")),
                        .learning_rate = real("learning_rate"),
                        .rate_decay = real("learning_rate_decay"),
                        .beta1 = real(rule == kernels::UpdateRule::kSgd ? "momentum" : "beta1"),
                        .beta2 = real("beta2"),
                        .weight_decay = real("weight_decay")},
          .loss = {choice<kernels::LossKind>(loss_names(), config.text("loss")),
                   real("label_smoothing")},
          .key = kernels::make_key(seed, config.integer("replicate")),
          .dropout = real("dropout"),
          .init_scale = real("init_scale"),
          .batch_size = batch_size_of(config),
          .epochs = config.integer("epochs"),
          .patience = config.integer("patience"),
          .frequency_scale = real("frequency_scale", kFrequencyScale),
          .initial_gain = real("initial_gain", kInitialGain),
          .embedding_rate = real("embedding_rate", kEmbeddingRate),
          .average_epochs = real("weight_average"),
          .uses_muon = config.text("optimizer") == "muon"};
}

}  // namespace lockstep::engine::mlp
