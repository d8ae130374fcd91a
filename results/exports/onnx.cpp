// This file exports a model as an ONNX graph.
#include <cfloat>
#include <nlohmann/json.hpp>
#include <numeric>

#include "results/exports/exported_model.hpp"
#include "results/exports/onnx_graph.hpp"

namespace lockstep::results {
namespace {

using Tensor = OnnxGraph::Tensor;

// An InputBuilder expresses a preprocessing as operators. Inputs of one kind are made together, in
// double, and are put in order at the end.
class InputBuilder {
 public:
  InputBuilder(OnnxGraph& graph, const engine::Preprocessing& preprocessing,
               const MissingValues& missing)
      : graph_(graph), preprocessing_(preprocessing), missing_(missing) {
    int64_t input = 0;
    for (const engine::Feature& feature : preprocessing.features) {
      (feature.is_text ? texts_ : numbers_).push_back({&feature, input});
      input += static_cast<int64_t>(feature.inputs());
    }
  }

  // Returns what Preprocessing::apply gives for [row][numeric feature] in double and
  // [row][categorical feature] in text. A tensor without features is not used.
  Tensor build(const Tensor& numbers, const Tensor& categories) {
    if (!numbers_.empty()) add_numbers(numbers);
    for (size_t i = 0; i < texts_.size(); ++i) add_category(categories, i);
    if (blocks_.size() == 1) return blocks_.front();
    std::vector<int64_t> order(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) order[inputs_[i]] = static_cast<int64_t>(i);
    return graph_.columns_of(graph_.apply("Concat", blocks_, {{"axis", 1}}), order);
  }

 private:
  struct InputRange {
    const engine::Feature* feature;
    int64_t input;  // This is the feature's first input.
  };

  // Each ramp rises from 0 to 1 between two points.
  struct Ramps {
    std::vector<double> starts, lengths;

    void add(double start, double end) {
      starts.push_back(start);
      lengths.push_back(std::max(end - start, std::numeric_limits<double>::min()));
    }
  };

  template <class Of>
  Tensor for_each_number(Of value_of) {
    std::vector<double> values;
    values.reserve(numbers_.size());
    for (const InputRange& one : numbers_) values.push_back(value_of(one.feature->map));
    return graph_.constant(values);
  }

  template <class Holds>
  bool any_number(Holds holds) const {
    return std::ranges::any_of(numbers_,
                               [&](const InputRange& one) { return holds(one.feature->map); });
  }

  Tensor apply_ramps(const Tensor& scaled, const Ramps& ramps, const OnnxGraph::Shape& shape) {
    const Tensor risen = graph_.apply("Sub", {scaled, graph_.constant(ramps.starts, shape)});
    return graph_.clip(graph_.apply("Div", {risen, graph_.constant(ramps.lengths, shape)}), 0, 1);
  }

  void add_block(const Tensor& block, const std::vector<int64_t>& inputs) {
    blocks_.push_back(graph_.cast(block, OnnxGraph::kFloat));
    inputs_.insert(inputs_.end(), inputs.begin(), inputs.end());
  }

  void add_numbers(const Tensor& given) {
    // Older runtimes have IsNaN only for float32.
    const Tensor is_missing = graph_.apply("IsNaN", {graph_.cast(given, OnnxGraph::kFloat)});
    const Tensor missing = graph_.cast(is_missing, OnnxGraph::kDouble);
    const Tensor present = graph_.apply("Sub", {graph_.scalar(1), missing});
    const Tensor filled = graph_.apply("Where", {is_missing, graph_.scalar(0), given});
    const Tensor centred =
        graph_.apply("Sub", {filled, for_each_number([](const engine::NumericTransform& map) {
                               return map.scaling.offset;
                             })});
    const Tensor scaled =
        graph_.apply("Div", {centred, for_each_number([](const engine::NumericTransform& map) {
                               return map.scaling.unit == 0 ? HUGE_VAL : map.scaling.unit;
                             })});
    std::vector<int64_t> inputs;
    inputs.reserve(numbers_.size());
    for (const InputRange& one : numbers_) inputs.push_back(one.input);
    add_block(decorrelated(graph_.apply("Mul", {first_inputs(scaled), present})), inputs);
    add_bins(scaled, present);
    add_missing_indicators(missing);
  }

  Tensor within(const std::vector<engine::Bounds>& bounds, const Tensor& values) {
    std::vector<double> lows;
    std::vector<double> highs;
    for (const auto [low, high] : bounds) {
      lows.push_back(low);
      highs.push_back(high);
    }
    return graph_.apply(
        "Min", {graph_.apply("Max", {values, graph_.constant(lows)}), graph_.constant(highs)});
  }

  Tensor first_inputs(const Tensor& scaled) {
    std::vector<engine::Bounds> bounds;
    bounds.reserve(numbers_.size());
    for (const InputRange& one : numbers_) bounds.push_back(one.feature->map.bounds);
    Tensor first = within(bounds, scaled);
    if (any_number([](const engine::NumericTransform& map) { return map.clips_smoothly; })) {
      const Tensor ratio = graph_.apply(
          "Mul", {first, for_each_number([](const engine::NumericTransform& map) {
                    return map.clips_smoothly ? 1 / engine::NumericTransform::kSmoothLimit : 0;
                  })});
      const Tensor square =
          graph_.apply("Add", {graph_.apply("Mul", {ratio, ratio}), graph_.scalar(1)});
      first = graph_.apply("Div", {first, graph_.apply("Sqrt", {square})});
    }
    if (!any_number([](const engine::NumericTransform& map) { return !map.knots.empty(); })) {
      return first;
    }
    const Tensor kept =
        graph_.apply("Mul", {first, for_each_number([](const engine::NumericTransform& map) {
                               return map.knots.empty() ? 1 : 0;
                             })});
    return graph_.apply("Add", {kept, normal_scores(scaled)});
  }

  // The line through the knots is its first score plus a sum of ramps. It is 0 without knots.
  Tensor normal_scores(const Tensor& scaled) {
    size_t max_knots = 2;
    for (const InputRange& one : numbers_) {
      max_knots = std::max(max_knots, one.feature->map.knots.size());
    }
    Ramps ramps;
    std::vector<double> rises;
    for (const InputRange& one : numbers_) {
      const engine::NumericTransform& map = one.feature->map;
      for (size_t k = 1; k < max_knots; ++k) {
        k < map.knots.size() ? ramps.add(map.knots[k - 1], map.knots[k]) : ramps.add(0, 1);
        rises.push_back(k < map.knots.size() ? map.scores[k] - map.scores[k - 1] : 0);
      }
    }
    const OnnxGraph::Shape shape{std::ssize(numbers_), static_cast<int64_t>(max_knots) - 1};
    const Tensor each = graph_.apply("Unsqueeze", {scaled, graph_.constant(OnnxGraph::Shape{2})});
    const Tensor sum = graph_.sum_along(
        graph_.apply("Mul", {apply_ramps(each, ramps, shape), graph_.constant(rises, shape)}), 2);
    return graph_.apply("Add", {sum, for_each_number([](const engine::NumericTransform& map) {
                                  return map.scores.empty() ? 0 : map.scores[0];
                                })});
  }

  Tensor decorrelated(const Tensor& first) {
    const std::vector<double>& matrix = preprocessing_.decorrelation.matrix;
    if (matrix.empty()) return first;
    const int64_t width = std::ssize(numbers_);
    const Tensor rounded = graph_.cast(graph_.cast(first, OnnxGraph::kFloat), OnnxGraph::kDouble);
    return within(preprocessing_.decorrelation.bounds,
                  graph_.apply("MatMul", {rounded, graph_.constant(matrix, {width, width})}));
  }

  void add_bins(const Tensor& scaled, const Tensor& present) {
    Ramps ramps;
    std::vector<double> means;
    std::vector<int64_t> columns;
    std::vector<int64_t> inputs;
    for (int64_t column = 0; column < std::ssize(numbers_); ++column) {
      const std::vector<double>& edges = numbers_[column].feature->map.edges;
      for (int64_t bin = 1; bin < std::ssize(edges); ++bin) {
        ramps.add(edges[bin - 1], edges[bin]);
        means.push_back(1 -
                        (static_cast<double>(bin) - 0.5) / static_cast<double>(edges.size() - 1));
        columns.push_back(column);
        inputs.push_back(numbers_[column].input + bin);
      }
    }
    if (inputs.empty()) return;
    const Tensor centred = graph_.apply(
        "Sub",
        {apply_ramps(graph_.columns_of(scaled, columns), ramps, {}), graph_.constant(means)});
    add_block(graph_.apply("Mul", {centred, graph_.columns_of(present, columns)}), inputs);
  }

  void add_missing_indicators(const Tensor& missing) {
    std::vector<int64_t> columns;
    std::vector<int64_t> inputs;
    for (int64_t column = 0; column < std::ssize(numbers_); ++column) {
      const auto [feature, input] = numbers_[column];
      if (!feature->marks_missing) continue;
      columns.push_back(column);
      inputs.push_back(input + static_cast<int64_t>(feature->map.inputs()));
    }
    if (!inputs.empty()) add_block(graph_.columns_of(missing, columns), inputs);
  }

  void add_category(const Tensor& given, size_t column) {
    const auto [feature, input] = texts_[column];
    if (feature->inputs() == 0) return;
    Names keys;
    std::vector<int64_t> codes;
    for (const auto& [text, code] : category_codes(*feature, missing_)) {
      keys.push_back(text);
      codes.push_back(code);
    }
    const auto counting_from = [](int64_t first, size_t count) {
      std::vector<int64_t> numbers(count);
      std::iota(numbers.begin(), numbers.end(), first);
      return numbers;
    };
    const Tensor code =
        graph_.apply("LabelEncoder", {graph_.columns_of(given, {static_cast<int64_t>(column)})},
                     {{"keys_strings", keys},
                      {"values_int64s", codes},
                      {"default_int64", std::ssize(feature->levels)}});
    add_block(graph_.apply("Equal", {code, graph_.constant(counting_from(0, feature->inputs()))}),
              counting_from(input, feature->inputs()));
  }

  OnnxGraph& graph_;
  const engine::Preprocessing& preprocessing_;
  const MissingValues& missing_;
  std::vector<InputRange> numbers_, texts_;
  std::vector<Tensor> blocks_;
  std::vector<int64_t> inputs_;  // Each column of the blocks is this input of the network.
};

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

Tensor add_decoding(OnnxGraph& graph, const engine::Encoding& encoding, const Tensor& outputs) {
  std::vector<double> offsets;
  std::vector<double> units;
  for (int k = 0; k < encoding.outputs(); ++k) {
    offsets.push_back(encoding.output_scaling(k).offset);
    units.push_back(encoding.output_scaling(k).unit);
  }
  const Tensor scaled =
      graph.apply("Mul", {graph.cast(outputs, OnnxGraph::kDouble), graph.constant(units)});
  Tensor values = graph.apply("Add", {scaled, graph.constant(offsets)});
  if (encoding.target.task == engine::Task::kRegression) return values;
  if (encoding.target.is_binary()) {  // The other class's logit is 0.
    std::vector<double> is_signal(2);
    is_signal[encoding.target.signal] = 1;
    values = graph.apply("Mul", {values, graph.constant(is_signal)});
  }
  return graph.apply("Softmax", {values}, {{"axis", 2}});
}

// Returns the group's part of the prediction.
Tensor add_group(OnnxGraph& graph, const engine::NetworkGroup& group, Tensor values) {
  for (size_t layer = 0; layer < group.layers(); ++layer) {
    if (layer > 0) values = add_activation(graph, group.activation, values);
    values = add_layer(graph, group, layer, values);
  }
  const Tensor sum = graph.sum_along(add_decoding(graph, group.encoding, values), 0);
  return graph.apply("Mul", {sum, graph.scalar(group.coefficient)});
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
    for (const engine::Feature& feature : model.groups.front().encoding.preprocessing.features) {
      if (feature.is_text) continue;
      sentinels.push_back(is_rounded ? static_cast<float>(sentinel) : sentinel);
      if (!missing.has_numbers_in(feature)) sentinels.back() = NAN;
    }
    numbers = graph.apply("Where", {graph.apply("Equal", {numbers, graph.constant(sentinels)}),
                                    graph.scalar(NAN), numbers});
  }
  return numbers;
}

}  // namespace

std::string onnx_file(const engine::Model& model, const MissingValues& missing, const Warn& warn) {
  constexpr double kNoticeable = 1e-5;
  const ExportedModel exported(model);
  OnnxGraph graph;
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

  std::vector<const engine::Preprocessing*> preprocessings;
  const std::vector<size_t> preprocessing_of = exported.deduplicate_preprocessings(preprocessings);
  std::vector<Tensor> inputs;
  inputs.reserve(preprocessings.size());
  for (const engine::Preprocessing* one : preprocessings) {
    inputs.push_back(InputBuilder(graph, *one, missing).build(numbers, categories));
  }
  Tensor total;
  for (size_t i = 0; i < exported.groups.size(); ++i) {
    const Tensor part = add_group(graph, exported.groups[i], inputs[preprocessing_of[i]]);
    total = i == 0 ? part : graph.apply("Add", {total, part});
  }
  const std::string output = exported.regresses() ? "predictions" : "probabilities";
  graph.output(output, total, type_for(exported.targets_beyond_float32(kNoticeable), output, warn),
               exported.outputs.size());
  return graph.file({{"features", dump(exported.numbers)},
                     {"categories", dump(exported.categories)},
                     {"outputs", dump(exported.outputs)}});
}

}  // namespace lockstep::results
