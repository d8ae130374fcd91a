// This file expresses what a preprocessing looks up in tables as ONNX operators: the codes of
// categories, and target statistics. Each search is a LabelEncoder, which runtimes hash.
#pragma once

#include <map>

#include "results/exports/exported_model.hpp"
#include "results/exports/onnx_graph.hpp"

namespace lockstep::results {

class OnnxLookups {
 public:
  using Tensor = OnnxGraph::Tensor;

  // `numbers` is [row][numeric feature] in double, with NaN for a missing value, and `categories`
  // is [row][categorical feature] in text. A tensor without features is not used.
  OnnxLookups(OnnxGraph& graph, const SharedInputs& shared, Tensor numbers,
              const Tensor& categories);

  // Returns what Vocabulary::codes gives for a feature's cells, as [row][1] in int64.
  Tensor level_codes(size_t feature, const engine::Levels& levels);
  // Returns the table's inputs as [row][input].
  Tensor statistics(const engine::TargetStatistics& all, const engine::KeyTable& table);

 private:
  Tensor key_codes(const engine::KeyColumn& column);

  OnnxGraph& graph_;
  const SharedInputs& shared_;
  Tensor numbers_;
  std::vector<Tensor> ids_;  // [categorical feature]
  std::map<const engine::KeyColumn*, Tensor> key_codes_;
};

}  // namespace lockstep::results
