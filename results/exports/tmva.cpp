#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "base/version.hpp"
#include "results/exports/exported_model.hpp"
#include "results/exports/model_files.hpp"

namespace lockstep {
namespace {

using Matrix = std::vector<double>;  // [input, and then the biases][output]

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
  for (const Scaling& scaling : group.encoding.target_scalings) {
    note(!is_linear && scaling.offset < 0,
         "a target with a negative mean under " + group.neuron_input);
  }
  if (lacks.empty()) return;
  refuse(
      "TMVA's MLP cannot express {}. Search with lockstep tune --for tmva, or use --format cpp or "
      "onnx.",
      join(lacks, 8));
}

// Into the first layer. A constant feature's input is 0, wherever a new event lies.
void fold_in_preprocessing(const Preprocessing& preprocessing, size_t outputs, Matrix& layer) {
  const size_t inputs = preprocessing.features.size();
  if (const std::vector<double>& whitening = preprocessing.decorrelation.matrix;
      !whitening.empty()) {
    const Matrix before = layer;
    for (size_t cell = 0; cell < inputs * outputs; ++cell) {
      layer[cell] = 0;
      for (size_t j = 0; j < inputs; ++j) {
        layer[cell] +=
            whitening[cell / outputs * inputs + j] * before[j * outputs + cell % outputs];
      }
    }
  }
  for (size_t cell = 0; cell < inputs * outputs; ++cell) {
    if (preprocessing.features[cell / outputs].map.scaling.unit == 0) layer[cell] = 0;
  }
}

// Into the last layer, whose neurons add up the weights, their magnitudes or their squares.
void fold_in_targets(const NetworkGroup& group, Matrix& layer) {
  const std::vector<Scaling>& scalings = group.encoding.target_scalings;
  for (size_t cell = 0; cell < layer.size() && !scalings.empty(); ++cell) {
    const auto [offset, unit] = scalings[cell % scalings.size()];
    const double shift = cell + scalings.size() >= layer.size() ? offset : 0;
    double& weight = layer[cell];
    if (group.neuron_input == "sqsum") {
      weight = std::sqrt(unit * weight * weight + shift);
    } else {
      weight = unit * (group.neuron_input == "abssum" ? std::abs(weight) : weight) + shift;
    }
  }
}

std::string escaped(std::string_view text) {
  const std::map<char, const char*> entities{
      {'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}};
  std::string xml;
  for (const char c : text) {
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

// Normalize maps this range to -1 and 1, and does not clip.
std::string range_of(const Scaling& scaling) {
  const double unit = scaling.unit > 0 ? scaling.unit : std::max(1.0, std::abs(scaling.offset));
  return fmt::format(R"(Min="{}" Max="{}")", scaling.offset - unit, scaling.offset + unit);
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
std::string weights_xml(const NetworkGroup& group) {
  std::string xml = fmt::format("  <Weights>\n    <Layout NLayers=\"{}\">\n", group.widths.size());
  for (size_t index = 0; index < group.layers(); ++index) {
    const std::span<const float> weights = group.layer_weights(0, index);
    const size_t outputs = group.widths[index + 1];
    Matrix layer(weights.begin(), weights.end());
    if (index == 0) fold_in_preprocessing(group.encoding.preprocessing, outputs, layer);
    if (index + 1 == group.layers()) fold_in_targets(group, layer);
    xml +=
        fmt::format("      <Layer Index=\"{}\" NNeurons=\"{}\">\n", index, group.widths[index] + 1);
    for (size_t start = 0; start < layer.size(); start += outputs) {
      xml += fmt::format("        <Neuron NSynapses=\"{}\">{:.9g}</Neuron>\n", outputs,
                         fmt::join(std::span(layer).subspan(start, outputs), " "));
    }
    xml += "      </Layer>\n";
  }
  return xml +
         fmt::format("      <Layer Index=\"{}\" NNeurons=\"{}\"/>\n    </Layout>\n  </Weights>\n",
                     group.layers(), group.widths.back());
}

}  // namespace

// It gives no "TMVA Release", under which the Reader's tanh may be an approximation. The options
// must come before the weights.
std::string tmva_weight_file(const Model& model, const Warn& warn) {
  const ExportedModel exported(model);
  refuse_what_tmva_lacks(exported);
  exported.warn_of_float32(warn);
  const NetworkGroup& group = exported.groups.front();
  const bool is_binary = exported.target().is_binary();
  std::string analysis = is_binary ? "Classification" : "Multiclass";
  if (exported.regresses()) analysis = "Regression";
  std::string neuron = group.activation == "relu" ? "ReLU" : group.activation;
  if (group.layers() == 1) neuron = "linear";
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
                     weights_xml(group));
}

}  // namespace lockstep
