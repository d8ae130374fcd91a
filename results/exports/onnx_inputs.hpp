// This file expresses a model's preprocessing as ONNX operators.
#pragma once

#include "results/exports/model_files.hpp"
#include "results/exports/onnx_graph.hpp"

namespace lockstep {

// Returns what Preprocessing::apply gives for [row][numeric feature] in double and
// [row][categorical feature] in text. A tensor without features is not used.
OnnxGraph::Tensor add_preprocessing(OnnxGraph& graph, const Preprocessing& preprocessing,
                                    const MissingValues& missing, const OnnxGraph::Tensor& numbers,
                                    const OnnxGraph::Tensor& categories);

}  // namespace lockstep
