// This file exports a network as a weight file of TMVA's MLP.
#include <fmt/ranges.h>

#include <array>

#include "base/version.hpp"
#include "results/exports/exported_model.hpp"

namespace lockstep::results {
namespace {

struct TmvaLayer {
  size_t outputs;
  std::vector<double> weights;  // [input, and then the biases][output]

  size_t inputs() const { return weights.size() / outputs - 1; }
};

// Returns the range that TMVA's Normalize maps to -1 and 1. It does not clip.
std::pair<float, float> normalize_range(const engine::Scaling& scaling) {
  const double unit = scaling.unit > 0 ? scaling.unit : std::max(1.0, std::abs(scaling.offset));
  const auto low = static_cast<float>(scaling.offset - unit);
  return {low, std::max(static_cast<float>(scaling.offset + unit), std::nextafter(low, HUGE_VALF))};
}

TmvaLayer zero_layer(size_t inputs, size_t outputs) {
  return {outputs, std::vector<double>((inputs + 1) * outputs)};
}

// Returns the two layers as one, with no activation between them.
TmvaLayer joined(const TmvaLayer& first, const TmvaLayer& second) {
  const size_t width = second.outputs;
  TmvaLayer both = zero_layer(first.inputs(), width);
  std::copy_n(&second.weights[first.outputs * width], width, &both.weights[first.inputs() * width]);
  for (size_t cell = 0; cell < first.weights.size(); ++cell) {
    for (size_t k = 0; k < width && first.weights[cell] != 0; ++k) {
      both.weights[cell / first.outputs * width + k] +=
          first.weights[cell] * second.weights[cell % first.outputs * width + k];
    }
  }
  return both;
}

// Returns the layer from the results of Normalize to the scaled numbers. Where neurons add up their
// inputs, it undoes the rounding of the ranges. A constant feature's input is always 0.
TmvaLayer from_normalised(const engine::NetworkGroup& group) {
  const std::vector<engine::Feature>& features = group.encoding.preprocessing.features;
  const size_t count = features.size();
  TmvaLayer layer = zero_layer(count, count);
  for (size_t i = 0; i < count; ++i) {
    const engine::Scaling& scaling = features[i].map.scaling;
    if (scaling.unit == 0) continue;
    const auto [low, high] = normalize_range(scaling);
    const bool is_linear = group.neuron_input == "sum";
    layer.weights[i * count + i] = is_linear ? (scaling.apply(high) - scaling.apply(low)) / 2 : 1;
    layer.weights[count * count + i] =
        is_linear ? (scaling.apply(high) + scaling.apply(low)) / 2 : 0;
  }
  return layer;
}

// A clipped x is relu(x) - relu(-x) - relu(x - high) + relu(low - x), in which nothing cancels
// within the bounds. This adds the layer of those units after `pending`, and returns the map from
// them to the clipped values.
TmvaLayer add_clipping(const TmvaLayer& pending, std::span<const engine::Bounds> bounds,
                       std::vector<TmvaLayer>& layers) {
  const size_t count = bounds.size();
  constexpr size_t kUnits = 4;
  constexpr std::array<double, kUnits> kSlopes{1, -1, 1, -1};
  constexpr std::array<double, kUnits> kSigns{1, -1, -1, 1};
  TmvaLayer units = zero_layer(count, kUnits * count);
  TmvaLayer sums = zero_layer(kUnits * count, count);
  for (size_t i = 0; i < count; ++i) {
    const std::array<double, kUnits> biases{0, 0, -bounds[i].high, bounds[i].low};
    for (size_t k = 0; k < kUnits; ++k) {
      const size_t unit = kUnits * i + k;
      units.weights[i * units.outputs + unit] = kSlopes[k];
      units.weights[count * units.outputs + unit] = biases[k];
      sums.weights[unit * count + i] = kSigns[k];
    }
  }
  layers.push_back(joined(pending, units));
  return sums;
}

// Folds the outputs' scaling into the last layer, whose neurons add up the weights, their
// magnitudes or their squares.
void fold_in_outputs(const engine::NetworkGroup& group, TmvaLayer& layer) {
  for (size_t cell = 0; cell < layer.weights.size(); ++cell) {
    const auto [offset, unit] = group.encoding.output_scaling(cell % layer.outputs);
    const double shift = cell / layer.outputs == layer.inputs() ? offset : 0;
    double& weight = layer.weights[cell];
    if (group.neuron_input == "sqsum") {
      weight = std::sqrt(unit * weight * weight + shift);
    } else {
      weight = unit * (group.neuron_input == "abssum" ? std::abs(weight) : weight) + shift;
    }
  }
}

// Returns whether the network clips its inputs near their training range.
bool is_bounded(const engine::NetworkGroup& group) {
  return std::ranges::any_of(
      group.encoding.preprocessing.features,
      [](const engine::Feature& feature) { return feature.map.bounds != engine::Bounds(); });
}

// Returns whether extra layers can do that clipping. It takes ReLU, and TMVA has one activation
// for all layers.
bool can_clip_in_layers(const engine::NetworkGroup& group) {
  return group.neuron_input == "sum" && (group.layers() == 1 || group.activation == "relu");
}

// Returns the network and its preprocessing as plain layers, which lead from the results of
// Normalize to a logit, logits or targets.
std::vector<TmvaLayer> tmva_layers(const engine::NetworkGroup& group) {
  const auto& [features, decorrelation, statistics] = group.encoding.preprocessing;
  const bool clips = is_bounded(group) && can_clip_in_layers(group);
  std::vector<TmvaLayer> layers;
  TmvaLayer pending = from_normalised(group);
  if (clips) {
    std::vector<engine::Bounds> bounds;
    bounds.reserve(features.size());
    for (const engine::Feature& feature : features) bounds.push_back(feature.map.bounds);
    pending = add_clipping(pending, bounds, layers);
  }
  if (!decorrelation.matrix.empty()) {
    TmvaLayer whitening = zero_layer(features.size(), features.size());
    std::ranges::copy(decorrelation.matrix, whitening.weights.begin());
    pending = joined(pending, whitening);
    if (clips) pending = add_clipping(pending, decorrelation.bounds, layers);
  }
  for (size_t index = 0; index < group.layers(); ++index) {
    const std::span<const float> weights = group.layer_weights(0, index);
    const TmvaLayer layer{static_cast<size_t>(group.widths[index + 1]),
                          {weights.begin(), weights.end()}};
    layers.push_back(index == 0 ? joined(pending, layer) : layer);
  }
  fold_in_outputs(group, layers.back());
  return layers;
}

void refuse_what_tmva_lacks(const ExportedModel& model) {
  const engine::NetworkGroup& group = model.groups.front();
  const size_t networks = engine::count_networks(model.groups);
  Names lacks;
  const auto note = [&](bool holds, const std::string& what) {
    if (holds && !contains(lacks, what)) lacks.push_back(what);
  };
  note(networks > 1, fmt::format("an ensemble of {} networks", with_commas(networks)));
  note(model.target().regression.is_positive, "regression.positive");
  note(model.calibration.independence.has_value(), "data.independent_of");
  note(!model.levels.empty(), "quantiles");
  note(group.layers() > 1 && contains({"selu", "silu"}, group.activation),
       "the activation " + group.activation);
  for (const engine::NetworkGroup& one : model.groups) {
    note(!one.embedding.frequencies.empty(), "periodic_embedding");
    note(!one.embedding.table.empty(), "category_embedding");
    note(one.encoding.preprocessing.statistics != nullptr, "target_statistics");
  }
  for (const engine::Feature& feature : group.encoding.preprocessing.features) {
    note(feature.is_text, "the categories of column " + quote(feature.name));
    note(feature.had_missing, "the missing values of column " + quote(feature.name));
    note(feature.is_calendar, "the weekday and season of a date, which dates: number leaves out");
    note(feature.map.clips_smoothly, "scaling: robust");
    note(!feature.map.knots.empty(), "scaling: quantile");
    note(!feature.map.edges.empty(), "embedding_bins");
  }
  const bool is_linear = group.neuron_input == "sum";
  note(!is_linear && !group.encoding.preprocessing.decorrelation.matrix.empty(),
       "scaling: decorrelate under " + group.neuron_input);
  for (int k = 0; k < group.encoding.outputs(); ++k) {
    note(!is_linear && group.encoding.output_scaling(k).offset < 0,
         (model.regresses() ? "a target with a negative mean under "
                            : "a class of little weight under ") +
             group.neuron_input);
  }
  if (lacks.empty()) return;
  refuse(
      "TMVA's MLP cannot express {}. Search with lockstep tune --for tmva, or use --format cpp or "
      "onnx.",
      join(lacks, 8));
}

void refuse_rounded_columns(const ExportedModel& model) {
  constexpr double kMaxRounding = 1e-4;
  Names rounded = model.features_beyond_float32(kMaxRounding);
  std::ranges::move(model.targets_beyond_float32(kMaxRounding), std::back_inserter(rounded));
  if (rounded.empty()) return;
  refuse(
      "TMVA takes and gives float32, which would round {}. Use --format cpp or onnx, or train on "
      "the difference from a round number.",
      join(rounded));
}

std::string escaped(std::string_view text) {
  const std::map<char, const char*> entities{
      {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}};
  std::string xml;
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ') {
      refuse("the name {} has a control character, which a TMVA file cannot hold. Rename it.",
             quote(text));
    }
    const auto entity = entities.find(c);
    xml += entity == entities.end() ? std::string(1, c) : entity->second;
  }
  return xml;
}

// The Reader drops the blanks of the names that it is given, and then compares them.
std::string expression_of(std::string name) {
  std::erase(name, ' ');
  return escaped(name);
}

std::string range_of(const engine::Scaling& scaling) {
  const auto [low, high] = normalize_range(scaling);
  return fmt::format(R"(Min="{:.9g}" Max="{:.9g}")", low, high);
}

std::string quantity_xml(std::string_view tag, std::string_view index_key, size_t index,
                         const std::string& name, const engine::Scaling& scaling) {
  return fmt::format(
      R"(    <{0} {1}="{2}" Expression="{3}" Label="{3}" Title="{3}" Unit="" Internal="{0}{2}" Type="F" {4}/>)"
      "\n",
      tag, index_key, index, expression_of(name), range_of(scaling));
}

std::string variables_xml(const std::vector<engine::Feature>& features) {
  std::string variables;
  std::string inputs;
  std::string outputs;
  std::string ranges;
  for (size_t i = 0; i < features.size(); ++i) {
    const std::string names = fmt::format(R"(Type="Variable" Label="{0}" Expression="{0}")",
                                          expression_of(features[i].name));
    variables += quantity_xml("Variable", "VarIndex", i, features[i].name, features[i].map.scaling);
    inputs += fmt::format("          <Input {}/>\n", names);
    outputs += fmt::format("          <Output {}/>\n", names);
    ranges +=
        fmt::format("          <Range Index=\"{}\" {}/>\n", i, range_of(features[i].map.scaling));
  }
  return fmt::format(R"(  <Variables NVar="{0}">
{1}  </Variables>
  <Transformations NTransformations="1">
    <Transform Name="Normalize">
      <Selection>
        <Input NInputs="{0}">
{2}        </Input>
        <Output NOutputs="{0}">
{3}        </Output>
      </Selection>
      <Class ClassIndex="0">
        <Ranges>
{4}        </Ranges>
      </Class>
    </Transform>
  </Transformations>
)",
                     features.size(), variables, inputs, outputs, ranges);
}

std::string targets_xml(const ExportedModel& model) {
  Names classes = model.regresses() ? Names{"Regression"} : model.outputs;
  if (model.target().is_binary()) classes = {"Signal", "Background"};
  std::string xml = fmt::format("  <Classes NClass=\"{}\">\n", classes.size());
  for (size_t k = 0; k < classes.size(); ++k) {
    xml += fmt::format("    <Class Name=\"{}\" Index=\"{}\"/>\n", escaped(classes[k]), k);
  }
  xml += "  </Classes>\n";
  if (!model.regresses()) return xml;
  xml += fmt::format("  <Targets NTrgt=\"{}\">\n", model.outputs.size());
  for (size_t k = 0; k < model.outputs.size(); ++k) {
    xml += quantity_xml("Target", "TargetIndex", k, model.outputs[k],
                        model.groups.front().encoding.target_scalings[k]);
  }
  return xml + "  </Targets>\n";
}

// A neuron lists its outgoing weights, and each layer's last is its bias.
std::string weights_xml(const std::vector<TmvaLayer>& layers) {
  std::string xml = fmt::format("  <Weights>\n    <Layout NLayers=\"{}\">\n", layers.size() + 1);
  for (size_t index = 0; index < layers.size(); ++index) {
    const auto& [outputs, weights] = layers[index];
    xml += fmt::format("      <Layer Index=\"{}\" NNeurons=\"{}\">\n", index,
                       layers[index].inputs() + 1);
    for (size_t start = 0; start < weights.size(); start += outputs) {
      xml += fmt::format("        <Neuron NSynapses=\"{}\">{:.9g}</Neuron>\n", outputs,
                         fmt::join(std::span(weights).subspan(start, outputs), " "));
    }
    xml += "      </Layer>\n";
  }
  return xml +
         fmt::format("      <Layer Index=\"{}\" NNeurons=\"{}\"/>\n    </Layout>\n  </Weights>\n",
                     layers.size(), layers.back().outputs);
}

}  // namespace

// The file names no "TMVA Release", under which the Reader's tanh may be an approximation. The
// options must come before the weights.
std::string tmva_weight_file(const engine::Model& model, const ExportOptions& options,
                             const Warn& warn) {
  const ExportedModel exported(model, options);
  refuse_what_tmva_lacks(exported);
  refuse_rounded_columns(exported);
  const engine::NetworkGroup& group = exported.groups.front();
  if (is_bounded(group) && !can_clip_in_layers(group)) {
    warn(
        "TMVA can clip inputs only for a relu network, so it will differ from predict for events "
        "far outside the training range. lockstep tune --for tmva finds such a network.");
  }
  const engine::Decision& decision = exported.calibration.decision;
  if (decision.threshold) {
    warn(fmt::format("TMVA gives only probabilities. The model takes an event for {} from {} on.",
                     quote(exported.outputs[exported.target().signal]), *decision.threshold));
  } else if (!decision.empty()) {
    warn(fmt::format(
        "TMVA gives only probabilities. The model multiplies them by {}, and takes the highest.",
        fmt::join(decision.factors, ", ")));
  }
  if (!options.missing.numbers.empty()) {
    warn(
        "TMVA has no missing values, so it takes the numbers under data.missing as they are. No "
        "training event had one.");
  }
  const bool is_binary = exported.target().is_binary();
  std::string analysis = is_binary ? "Classification" : "Multiclass";
  if (exported.regresses()) analysis = "Regression";
  const std::string neuron =
      group.activation == "relu" || group.layers() == 1 ? "ReLU" : group.activation;
  return fmt::format(R"(<?xml version="1.0"?>
<MethodSetup Method="MLP::MLP">
  <GeneralInfo>
    <Info name="Creator" value="lockstep {}"/>
    <Info name="AnalysisType" value="{}"/>
  </GeneralInfo>
  <Options>
    <Option name="NeuronType">{}</Option>
    <Option name="NeuronInputType">{}</Option>
    <Option name="EstimatorType">{}</Option>
  </Options>
{}{}{}</MethodSetup>
)",
                     version(), analysis, neuron, group.neuron_input, is_binary ? "CE" : "MSE",
                     targets_xml(exported), variables_xml(group.encoding.preprocessing.features),
                     weights_xml(tmva_layers(group)));
}

}  // namespace lockstep::results
