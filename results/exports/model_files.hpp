// A model of networks, with its preprocessing, as the content of another program's file.
// docs/export.md describes each. All throw InputError for a model that the format cannot hold.
#pragma once

#include "base/error.hpp"
#include "engine/model.hpp"

namespace lockstep {

std::string onnx_file(const Model& model, const Warn& warn);
// Its namespace is made from `name`.
std::string cpp_header(const Model& model, const std::string& name);
std::string tmva_weight_file(const Model& model, const Warn& warn);

}  // namespace lockstep
