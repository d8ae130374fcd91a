#include "results/exports/onnx_inputs.hpp"

#include <cfloat>

namespace lockstep::results {
namespace {

using Tensor = OnnxGraph::Tensor;

// An InputBuilder expresses a preprocessing as operators. Inputs of one kind are made together, in
// double, and are put in order at the end.
class InputBuilder {
 public:
  InputBuilder(OnnxGraph& graph, const engine::Preprocessing& preprocessing, OnnxLookups& lookups)
      : graph_(graph), preprocessing_(preprocessing), lookups_(lookups) {}

  OnnxInputs build(const Tensor& numbers) {
    std::vector<Tensor> indices;
    int64_t input = 0;
    int64_t table_row = 0;
    for (size_t i = 0; i < preprocessing_.features.size(); ++i) {
      const engine::Feature& feature = preprocessing_.features[i];
      if (!feature.is_text) {
        numbers_.push_back({&feature, input});
      } else if (feature.is_indexed) {
        const Tensor codes = lookups_.level_codes(i, feature.levels);
        indices.push_back(graph_.apply("Add", {codes, graph_.integer(table_row)}));
      } else if (feature.inputs() > 0) {
        add_one_hot(lookups_.level_codes(i, feature.levels), feature.inputs(), input);
      }
      input += static_cast<int64_t>(feature.inputs());
      table_row += static_cast<int64_t>(feature.table_rows());
    }
    if (!numbers_.empty()) add_numbers(numbers);
    if (preprocessing_.statistics != nullptr) add_statistics(*preprocessing_.statistics, input);
    return {blocks_in_order(), indices.empty() ? Tensor() : graph_.concatenate(indices)};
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

  Tensor blocks_in_order() {
    if (blocks_.empty()) return {};
    Tensor all = graph_.concatenate(blocks_);
    if (std::ranges::is_sorted(inputs_)) return all;
    std::vector<int64_t> order(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) order[inputs_[i]] = static_cast<int64_t>(i);
    return graph_.columns_of(all, order);
  }

  void add_numbers(const Tensor& given) {
    const Tensor is_missing = graph_.is_nan(given);
    const Tensor missing = graph_.cast(is_missing, OnnxGraph::kDouble);
    const Tensor present = graph_.apply("Sub", {graph_.scalar(1), missing});
    const Tensor filled = graph_.clip(graph_.apply("Where", {is_missing, graph_.scalar(0), given}),
                                      -DBL_MAX, DBL_MAX);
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
                    return map.clips_smoothly ? 1 / kernels::NumberMap::kSmoothLimit : 0;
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
      const engine::NumericTransform& map = numbers_[column].feature->map;
      const std::vector<double>& edges = map.edges;
      for (int64_t bin = 1; bin < std::ssize(edges); ++bin) {
        ramps.add(edges[bin - 1], edges[bin]);
        means.push_back(map.bin_mean(bin - 1));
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

  void add_one_hot(const Tensor& codes, size_t count, int64_t input) {
    add_block(graph_.apply("Equal", {codes, graph_.constant(counting_from(0, count))}),
              counting_from(input, count));
  }

  void add_statistics(const engine::TargetStatistics& statistics, int64_t input) {
    for (const engine::KeyTable& table : statistics.tables) {
      add_block(lookups_.statistics(statistics, table),
                counting_from(input, statistics.inputs_per_table()));
      input += static_cast<int64_t>(statistics.inputs_per_table());
    }
  }

  OnnxGraph& graph_;
  const engine::Preprocessing& preprocessing_;
  OnnxLookups& lookups_;
  std::vector<InputRange> numbers_;
  std::vector<Tensor> blocks_;
  std::vector<int64_t> inputs_;  // Each column of the blocks is this input of the network.
};

}  // namespace

OnnxInputs add_preprocessing(OnnxGraph& graph, const engine::Preprocessing& preprocessing,
                             const Tensor& numbers, OnnxLookups& lookups) {
  return InputBuilder(graph, preprocessing, lookups).build(numbers);
}

}  // namespace lockstep::results
