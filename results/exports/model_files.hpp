// Each function returns a model of networks, with its preprocessing, as another program's file.
// docs/export.md describes them. All throw InputError for a model that the format cannot hold.
#pragma once

#include "base/error.hpp"
#include "engine/model.hpp"

namespace lockstep::results {

// These stood for a missing value in the study's files, and so they do in an export.
struct MissingValues {
  std::vector<double> numbers;
  Names texts;  // They apply to categories, unless one is a level.

  bool has_numbers_in(const engine::Feature& feature) const {
    return !numbers.empty() && !feature.is_date;
  }
};

std::string onnx_file(const engine::Model& model, const MissingValues& missing, const Warn& warn);
// Its namespace is made from `name`.
std::string cpp_header(const engine::Model& model, const MissingValues& missing,
                       const std::string& name);
std::string tmva_weight_file(const engine::Model& model, const MissingValues& missing,
                             const Warn& warn);

}  // namespace lockstep::results
