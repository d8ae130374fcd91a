#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/version.hpp"
#include "results/exports/exported_model.hpp"
#include "results/exports/model_files.hpp"
#include "results/exports/tmva_layers.hpp"

namespace lockstep {
namespace {

void refuse_what_tmva_lacks(const ExportedModel& model) {
  const NetworkGroup& group = model.groups.front();
  const size_t networks = count_networks(model.groups);
  Names lacks;
  const auto note = [&](bool holds, const std::string& what) {
    if (holds && !contains(lacks, what)) lacks.push_back(what);
  };
  note(networks > 1, fmt::format("an ensemble of {} networks", with_commas(networks)));
  note(group.layers() > 1 && contains({"selu", "silu"}, group.activation),
       "the activation " + group.activation);
  for (const Feature& feature : group.encoding.preprocessing.features) {
    note(feature.is_text, "the categories of column " + quote(feature.name));
    note(feature.had_missing, "the missing values of column " + quote(feature.name));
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
  constexpr double kMostRounding = 1e-4;
  Names rounded = model.features_beyond_float32(kMostRounding);
  std::ranges::move(model.targets_beyond_float32(kMostRounding), std::back_inserter(rounded));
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

std::string range_of(const Scaling& scaling) {
  const auto [low, high] = TmvaRange::of(scaling);
  return fmt::format(R"(Min="{:.9g}" Max="{:.9g}")", low, high);
}

std::string quantity_xml(std::string_view tag, std::string_view index_key, size_t index,
                         const std::string& name, const Scaling& scaling) {
  return fmt::format(
      R"(    <{0} {1}="{2}" Expression="{3}" Label="{3}" Title="{3}" Unit="" Internal="{0}{2}" Type="F" {4}/>)"
      "\n",
      tag, index_key, index, expression_of(name), range_of(scaling));
}

std::string variables_xml(const std::vector<Feature>& features) {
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

// It gives no "TMVA Release", under which the Reader's tanh may be an approximation. The options
// must come before the weights.
std::string tmva_weight_file(const Model& model, const MissingValues& missing, const Warn& warn) {
  const ExportedModel exported(model);
  refuse_what_tmva_lacks(exported);
  refuse_rounded_columns(exported);
  const NetworkGroup& group = exported.groups.front();
  if (is_bounded(group) && !can_clip_in_layers(group)) {
    warn(
        "TMVA can clip inputs only for a relu network, so it will differ from predict for events "
        "far "
        "outside the training range. lockstep tune --for tmva finds such a network.");
  }
  if (!missing.numbers.empty()) {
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

}  // namespace lockstep
