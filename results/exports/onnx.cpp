// This file exports a model as an ONNX graph.
#include <cfloat>
#include <nlohmann/json.hpp>
#include <numbers>

#include "engine/data/calendar.hpp"
#include "results/exports/onnx_calibration.hpp"
#include "results/exports/onnx_inputs.hpp"

namespace lockstep::results {
namespace {

using Tensor = OnnxGraph::Tensor;

constexpr double kNoticeable = 1e-5;

// The angle f x + p is rounded to float32 once, as the fused multiply-add of `predict` rounds it.
// Its whole turns are then removed exactly, so a high frequency costs the sine no digits.
Tensor add_periodic_inputs(OnnxGraph& graph, const engine::InputEmbedding& embedding,
                           const engine::InputLayout& layout, const Tensor& dense) {
  const auto in_double = [&](const Tensor& value) { return graph.cast(value, OnnxGraph::kDouble); };
  std::vector<int64_t> columns;
  for (const int input : layout.continuous) {
    columns.insert(columns.end(), embedding.frequencies_per_number(layout), input);
  }
  const Tensor product = graph.apply("Mul", {in_double(graph.columns_of(dense, columns)),
                                             in_double(graph.constant(embedding.frequencies))});
  const Tensor turns =
      graph.cast(graph.apply("Add", {product, in_double(graph.constant(embedding.phases))}),
                 OnnxGraph::kFloat);
  const Tensor fraction = graph.apply("Sub", {turns, graph.apply("Round", {turns})});
  const Tensor radians =
      graph.apply("Mul", {fraction, graph.constant(std::vector{2 * std::numbers::pi_v<float>})});
  return graph.apply("Sin", {radians});
}

// Returns what InputEmbedding::apply gives.
Tensor add_embedding(OnnxGraph& graph, const engine::NetworkGroup& group,
                     const OnnxInputs& inputs) {
  const engine::InputEmbedding& embedding = group.embedding;
  const engine::InputLayout layout = group.encoding.preprocessing.layout();
  std::vector<Tensor> parts;
  if (!embedding.frequencies.empty()) {
    parts.push_back(add_periodic_inputs(graph, embedding, layout, inputs.dense));
  }
  if (layout.dense > 0) parts.push_back(inputs.dense);
  if (layout.categories > 0) {
    parts.push_back(graph.rows_of(embedding.table, embedding.width(layout), inputs.indices));
  }
  return graph.concatenate(parts);
}

Tensor add_activation(OnnxGraph& graph, const std::string& kind, const Tensor& z) {
  if (kind == "linear") return z;
  if (kind == "silu") return graph.apply("Mul", {z, graph.apply("Sigmoid", {z})});
  if (kind == "radial") {
    return graph.apply(
        "Exp",
        {graph.apply("Mul", {graph.apply("Mul", {z, z}), graph.constant(std::vector{-0.5F})})});
  }
  const std::map<std::string, std::string> operators{
      {"sigmoid", "Sigmoid"}, {"tanh", "Tanh"}, {"relu", "Relu"}, {"selu", "Selu"}};
  return graph.apply(operators.at(kind), {z});
}

// Returns the layer's sums, as [network][row][output].
Tensor add_layer(OnnxGraph& graph, const engine::NetworkGroup& group, size_t layer, Tensor inputs) {
  const auto count = static_cast<int64_t>(group.count());
  const int64_t height = group.widths[layer];
  const int64_t width = group.widths[layer + 1];
  std::vector<float> weights;
  std::vector<float> biases;
  for (int64_t network = 0; network < count; ++network) {
    for (int64_t i = 0; const float weight : group.layer_weights(network, layer)) {
      (i++ < height * width ? weights : biases)
          .push_back(engine::neuron_term(group.neuron_input, weight));
    }
  }
  if (group.neuron_input == "sqsum") inputs = graph.apply("Mul", {inputs, inputs});
  if (group.neuron_input == "abssum") inputs = graph.apply("Abs", {inputs});
  const Tensor product =
      graph.apply("MatMul", {inputs, graph.constant(weights, {count, height, width})});
  return graph.apply("Add", {product, graph.constant(biases, {count, 1, width})});
}

// The operator Softplus takes no doubles in onnxruntime.
Tensor add_link(OnnxGraph& graph, const kernels::Regression& link, const Tensor& outputs) {
  if (!link.is_positive) return outputs;
  const Tensor z = graph.apply("Max", {graph.apply("Add", {outputs, graph.scalar(link.shift)}),
                                       graph.scalar(kernels::Regression::kLowestLogit)});
  const Tensor tail = graph.apply("Exp", {graph.apply("Neg", {graph.apply("Abs", {z})})});
  return graph.apply("Add", {graph.apply("Max", {z, graph.scalar(0)}),
                             graph.apply("Log", {graph.apply("Add", {tail, graph.scalar(1)})})});
}

Tensor add_decoding(OnnxGraph& graph, const engine::Encoding& encoding, const Tensor& outputs) {
  std::vector<double> offsets;
  std::vector<double> units;
  for (int k = 0; k < encoding.outputs(); ++k) {
    offsets.push_back(encoding.output_scaling(k).offset);
    units.push_back(encoding.output_scaling(k).unit);
  }
  const Tensor linked =
      add_link(graph, encoding.regression(), graph.cast(outputs, OnnxGraph::kDouble));
  const Tensor scaled = graph.apply("Mul", {linked, graph.constant(units)});
  Tensor values = graph.apply("Add", {scaled, graph.constant(offsets)});
  if (encoding.target.task == engine::Task::kRegression) return values;
  if (encoding.target.is_binary()) {  // The other class's logit is 0.
    std::vector<double> is_signal(2);
    is_signal[encoding.target.signal] = 1;
    values = graph.apply("Mul", {values, graph.constant(is_signal)});
  }
  return graph.apply("Softmax", {values}, {{"axis", 2}});
}

// Returns the sum of the networks' predictions.
Tensor add_group(OnnxGraph& graph, const engine::NetworkGroup& group, const OnnxInputs& inputs) {
  Tensor values = add_embedding(graph, group, inputs);
  for (size_t layer = 0; layer < group.layers(); ++layer) {
    if (layer > 0) values = add_activation(graph, group.activation, values);
    values = add_layer(graph, group, layer, values);
  }
  return graph.sum_along(add_decoding(graph, group.encoding, values), 0);
}

// An event with a negative number is new to all networks.
Tensor add_coefficient(OnnxGraph& graph, const ExportedModel& model, size_t group,
                       const Tensor& event_numbers) {
  Tensor of_all = graph.scalar(model.groups[group].coefficient);
  if (model.folds == 0) return of_all;
  const Tensor fold = graph.apply("Mod", {event_numbers, graph.integer(model.folds)});
  const Tensor is_own = graph.apply("Equal", {fold, graph.integer(model.groups[group].fold)});
  const Tensor in_fold = graph.apply(
      "Where", {is_own, graph.scalar(model.coefficient_in_fold(group)), graph.scalar(0)});
  return graph.apply("Where",
                     {graph.apply("Less", {event_numbers, graph.integer(0)}), of_all, in_fold});
}

OnnxGraph::Type type_for(const Names& rounded, const std::string& tensor, const Warn& warn) {
  if (rounded.empty()) return OnnxGraph::kFloat;
  warn(fmt::format("the tensor {} is of type double, since float32 would round {}.", quote(tensor),
                   join(rounded)));
  return OnnxGraph::kDouble;
}

// Returns the numeric features in double, with NaN in place of each sentinel.
Tensor add_numbers(OnnxGraph& graph, const ExportedModel& model, const MissingValues& missing,
                   OnnxGraph::Type type) {
  Tensor numbers =
      graph.cast(graph.input("features", type, model.numbers.size()), OnnxGraph::kDouble);
  for (const double sentinel : missing.numbers) {
    const bool is_rounded = type == OnnxGraph::kFloat && std::abs(sentinel) <= FLT_MAX;
    std::vector<double> sentinels;
    for (const engine::Feature& feature :
         model.groups.front().encoding.preprocessing.table_features()) {
      if (feature.is_text) continue;
      sentinels.push_back(is_rounded ? static_cast<float>(sentinel) : sentinel);
      if (!missing.has_numbers_in(feature)) sentinels.back() = NAN;
    }
    sentinels.resize(model.numbers.size(), is_rounded ? static_cast<float>(sentinel) : sentinel);
    numbers = graph.apply("Where", {graph.apply("Equal", {numbers, graph.constant(sentinels)}),
                                    graph.scalar(NAN), numbers});
  }
  return numbers;
}

// Appends what CalendarPart::of gives for each date.
Tensor with_calendar(OnnxGraph& graph, const Tensor& numbers, const std::vector<int64_t>& dates) {
  const auto with = [&](const char* operation, const Tensor& values, double number) {
    return graph.apply(operation, {values, graph.scalar(number)});
  };
  const auto floor = [&](const Tensor& values) { return graph.apply("Floor", {values}); };
  std::vector<Tensor> columns{numbers};
  for (const int64_t date : dates) {
    const Tensor exact = with("Mul", graph.columns_of(numbers, {date}), engine::CalendarPart::kDay);
    for (const engine::CalendarPart& part : engine::kCalendarParts) {
      const Tensor seconds = with("Add", floor(with("Add", exact, 0.5)), part.shift);
      const Tensor start = with("Mul", floor(with("Div", seconds, part.period)), part.period);
      Tensor within = graph.apply("Sub", {seconds, start});
      if (part.is_wave) within = graph.apply("Abs", {with("Sub", within, part.period / 2)});
      const Tensor days = with("Div", within, engine::CalendarPart::kDay);
      columns.push_back(part.is_wave ? days : floor(days));
    }
  }
  return graph.concatenate(columns);
}

// The first of `sums` has the predictions, and the second any spreads.
void add_outputs(OnnxGraph& graph, const ExportedModel& model, std::array<Tensor, 2> sums,
                 const Tensor& condition, const Tensor& event_numbers, const Warn& warn) {
  const auto& [independence, decision, intervals] = model.calibration;
  if (independence) {
    sums[0] =
        add_independence(graph, *independence, model.target(), sums[0], condition, event_numbers);
  }
  const std::string name = model.regresses() ? "predictions" : "probabilities";
  const OnnxGraph::Type type = type_for(model.targets_beyond_float32(kNoticeable), name, warn);
  graph.output(name, sums[0], type, model.outputs.size());
  if (!decision.empty()) {
    graph.output("class", add_decision(graph, decision, model.target(), sums[0]), OnnxGraph::kInt64,
                 1);
  }
  if (intervals && !model.levels.empty()) {
    graph.output("quantiles", add_quantiles(graph, model, *intervals, sums[0], sums[1]), type,
                 model.outputs.size() * model.levels.size());
  }
}

std::map<std::string, std::string> metadata_of(const ExportedModel& model) {
  std::map<std::string, std::string> metadata{{"features", dump(model.numbers)},
                                              {"categories", dump(model.categories)},
                                              {"outputs", dump(model.outputs)}};
  if (!model.warnings.empty()) metadata["warnings"] = dump(model.warnings);
  if (!model.levels.empty()) metadata["quantiles"] = dump(model.levels);
  if (const auto threshold = model.calibration.decision.threshold) {
    metadata["threshold"] = dump(*threshold);
  }
  return metadata;
}

}  // namespace

std::string onnx_file(const engine::Model& model, const ExportOptions& options, const Warn& warn,
                      SizeLimit limit) {
  const MissingValues& missing = options.missing;
  const ExportedModel exported(model, options);
  limit.check(exported.weight_bytes());
  OnnxGraph graph(limit);
  Tensor numbers;
  Tensor categories;
  if (!exported.numbers.empty()) {
    numbers =
        add_numbers(graph, exported, missing,
                    type_for(exported.features_beyond_float32(kNoticeable), "features", warn));
  }
  if (!exported.categories.empty()) {
    categories = graph.input("categories", OnnxGraph::kString, exported.categories.size());
  }
  const Tensor event_numbers =
      exported.folds > 0 ? graph.input("event_number", OnnxGraph::kInt64, 1) : "";
  Tensor condition;
  if (exported.calibration.independence) {
    const int64_t last = std::ssize(exported.numbers) - 1;
    condition = graph.columns_of(numbers, {last});
    if (last > 0) numbers = graph.columns_of(numbers, counting_from(0, last));
  }

  const SharedInputs shared(exported, missing);
  const Tensor all_numbers = with_calendar(graph, numbers, shared.dates);
  OnnxLookups lookups(graph, shared, all_numbers, categories);
  std::vector<OnnxInputs> inputs;
  inputs.reserve(shared.preprocessings.size());
  for (const engine::Preprocessing* one : shared.preprocessings) {
    inputs.push_back(
        add_preprocessing(graph, *one, one->has_calendar() ? all_numbers : numbers, lookups));
  }
  std::array<Tensor, 2> sums;
  for (size_t i = 0; i < exported.groups.size(); ++i) {
    const Tensor own = add_group(graph, exported.groups[i], inputs[shared.preprocessing_of[i]]);
    const Tensor part =
        graph.apply("Mul", {own, add_coefficient(graph, exported, i, event_numbers)});
    Tensor& sum = sums[i < exported.predicting ? 0 : 1];
    sum = sum.empty() ? part : graph.apply("Add", {sum, part});
  }
  add_outputs(graph, exported, sums, condition, event_numbers, warn);
  return graph.file(metadata_of(exported));
}

}  // namespace lockstep::results
