#include "results/exports/onnx_calibration.hpp"

namespace lockstep::results {
namespace {

using Tensor = OnnxGraph::Tensor;

// Returns a piecewise linear function of `x`, as [row][width]. `values` is [point][width]. The
// `count` points are at least two, rise, and may differ from row to row.
Tensor interpolate(OnnxGraph& graph, const Tensor& x, const Tensor& points, size_t count,
                   std::span<const double> values) {
  const size_t width = values.size() / count;
  const Tensor first =
      graph.constant(std::vector(values.begin(),
                                 values.begin() + std::ssize(values) / static_cast<int64_t>(count)),
                     {1, static_cast<int64_t>(width)});
  std::vector<double> steps;
  steps.reserve(values.size());
  for (size_t i = width; i < values.size(); ++i) steps.push_back(values[i] - values[i - width]);
  const Tensor below = graph.columns_of(points, counting_from(0, count - 1));
  const Tensor gaps =
      graph.apply("Sub", {graph.columns_of(points, counting_from(1, count - 1)), below});
  const Tensor passed =
      graph.clip(graph.apply("Div", {graph.apply("Sub", {x, below}), gaps}), 0, 1);
  const Tensor matrix =
      graph.constant(steps, {static_cast<int64_t>(count) - 1, static_cast<int64_t>(width)});
  return graph.apply("Add", {first, graph.apply("MatMul", {passed, matrix})});
}

Tensor between_knots(OnnxGraph& graph, const Tensor& x, const std::vector<double>& knots,
                     std::span<const double> values) {
  if (knots.size() == 1) {
    const std::vector only(values.begin(), values.end());
    return graph.apply("Add", {graph.constant(only, {1, std::ssize(only)}), graph.clip(x, 0, 0)});
  }
  return interpolate(graph, x, graph.constant(knots, {1, std::ssize(knots)}), knots.size(), values);
}

// Returns `own` for the signal, and `other` for each other class.
std::vector<double> by_class(const engine::Target& target, double own, double other) {
  std::vector<double> values(target.classes.size(), other);
  values[target.signal] = own;
  return values;
}

}  // namespace

Tensor add_independence(OnnxGraph& graph, const engine::Independence& independence,
                        const engine::Target& target, const Tensor& probabilities,
                        const Tensor& condition, const Tensor& event_numbers) {
  constexpr auto kLevels = static_cast<int64_t>(engine::ConditionalQuantiles::kLevels);
  const Tensor floored =
      graph.apply("Max", {probabilities, graph.scalar(engine::Independence::kMinProbability)});
  const Tensor others = graph.apply(
      "MatMul", {floored, graph.constant(by_class(target, 0, 1), {std::ssize(target.classes), 1})});
  const Tensor logit =
      graph.apply("Sub", {graph.apply("Log", {graph.columns_of(floored, {target.signal})}),
                          graph.apply("Log", {others})});
  const auto row_of = [&](const engine::Independence::Background& background) {
    const std::vector if_missing(background.if_missing.begin(), background.if_missing.end());
    return graph.apply("Where", {graph.is_nan(condition), graph.constant(if_missing, {1, kLevels}),
                                 between_knots(graph, condition, background.given.knots,
                                               background.given.table())});
  };
  Tensor row = row_of(independence.of_new_events());
  if (!event_numbers.empty()) {
    row = graph.apply("Where", {graph.apply("Less", {event_numbers, graph.integer(0)}), row,
                                row_of(independence.of_fold)});
  }
  const Tensor inside = graph.apply("Min", {graph.apply("Max", {logit, graph.columns_of(row, {0})}),
                                            graph.columns_of(row, {kLevels - 1})});
  const Tensor mapped =
      graph.apply("Add", {interpolate(graph, logit, row, kLevels, independence.logits),
                          graph.apply("Sub", {logit, inside})});
  const auto sigmoid_of_minus = [&](const Tensor& z, const Tensor& factors) {
    return graph.apply("Div",
                       {factors, graph.apply("Add", {graph.apply("Exp", {z}), graph.scalar(1)})});
  };
  const Tensor shares = graph.apply(
      "Div", {graph.apply("Mul", {floored, graph.constant(by_class(target, 0, 1))}), others});
  return graph.apply("Add", {sigmoid_of_minus(mapped, shares),
                             sigmoid_of_minus(graph.apply("Neg", {mapped}),
                                              graph.constant(by_class(target, 1, 0)))});
}

Tensor add_decision(OnnxGraph& graph, const engine::Decision& decision,
                    const engine::Target& target, const Tensor& probabilities) {
  const std::vector<double> factors =
      decision.threshold ? by_class(target, -1, 1) : decision.factors;
  Tensor best = graph.apply(
      "ArgMax", {graph.apply("Mul", {probabilities, graph.constant(factors)})}, {{"axis", 1}});
  if (!decision.threshold) return best;
  const Tensor is_below = graph.apply("Less", {graph.columns_of(probabilities, {target.signal}),
                                               graph.scalar(*decision.threshold)});
  return graph.apply("Where", {is_below, best, graph.integer(target.signal)});
}

Tensor add_quantiles(OnnxGraph& graph, const ExportedModel& model,
                     const engine::Intervals& intervals, const Tensor& predictions,
                     const Tensor& spreads) {
  std::vector<Tensor> parts;
  for (int64_t k = 0; const auto& [table, is_whole, is_positive] : intervals.targets) {
    const Tensor prediction = graph.columns_of(predictions, {k});
    Tensor errors = between_knots(graph, prediction, table.knots, model.quantile_errors(k));
    if (!spreads.empty()) errors = graph.apply("Mul", {errors, graph.columns_of(spreads, {k})});
    Tensor values = graph.apply("Add", {prediction, errors});
    if (is_whole) values = graph.apply("Floor", {graph.apply("Add", {values, graph.scalar(0.5)})});
    parts.push_back(is_positive ? graph.apply("Max", {values, graph.scalar(0)}) : values);
    ++k;
  }
  std::vector<int64_t> by_level(parts.size() * model.levels.size());
  for (int64_t i = 0; i < std::ssize(by_level); ++i) {
    by_level[i] = i % std::ssize(parts) * std::ssize(model.levels) + i / std::ssize(parts);
  }
  return graph.columns_of(graph.concatenate(parts), by_level);
}

}  // namespace lockstep::results
