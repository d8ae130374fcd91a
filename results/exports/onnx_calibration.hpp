// This file expresses a model's calibration as ONNX operators. All tensors are of doubles.
#pragma once

#include "results/exports/exported_model.hpp"
#include "results/exports/onnx_graph.hpp"

namespace lockstep::results {

// Returns what Independence::apply gives. `condition` is [row][1], with NaN for a missing value.
// The event numbers may be absent.
OnnxGraph::Tensor add_independence(OnnxGraph& graph, const engine::Independence& independence,
                                   const engine::Target& target,
                                   const OnnxGraph::Tensor& probabilities,
                                   const OnnxGraph::Tensor& condition,
                                   const OnnxGraph::Tensor& event_numbers);
// Returns what Decision::class_of gives, as [row][1] in int64.
OnnxGraph::Tensor add_decision(OnnxGraph& graph, const engine::Decision& decision,
                               const engine::Target& target,
                               const OnnxGraph::Tensor& probabilities);
// Returns what Intervals::quantiles gives, as [row][target][level]. The spreads may be absent.
OnnxGraph::Tensor add_quantiles(OnnxGraph& graph, const ExportedModel& model,
                                const engine::Intervals& intervals,
                                const OnnxGraph::Tensor& predictions,
                                const OnnxGraph::Tensor& spreads);

}  // namespace lockstep::results
