// Each function returns a model of networks, with its preprocessing, as another program's file.
// docs/reference/export.md describes them. All throw InputError for a model that the format cannot
// hold.
#pragma once

#include "base/error.hpp"
#include "engine/model.hpp"
#include "results/exports/size_limit.hpp"

namespace lockstep::results {

// These stood for a missing value in the study's files, and so they do in an export.
struct MissingValues {
  std::vector<double> numbers;
  Names texts;  // They apply to categories, unless one is a level.

  bool has_numbers_in(const engine::Feature& feature) const {
    return !numbers.empty() && !feature.is_date && !feature.is_calendar;
  }
};

struct ExportOptions {
  MissingValues missing;
  // A model with intervals gives these quantiles. Another is refused, unless the list is empty.
  std::vector<double> levels;
  int folds = 0;  // If it is not 0, an event's fold is its number modulo this.
};

// A protocol buffer's size is an int32.
inline constexpr SizeLimit kOnnxLimit{"an ONNX file", INT32_MAX};
// A compiler needs several times a header's size in memory, and the constants of an x86-64 program
// must lie within 2 GiB of its code.
inline constexpr SizeLimit kCppHeaderLimit{"a C++ header", size_t{1} << 30};

std::string onnx_file(const engine::Model& model, const ExportOptions& options, const Warn& warn,
                      SizeLimit limit = kOnnxLimit);
// Its namespace is made from `name`.
std::string cpp_header(const engine::Model& model, const ExportOptions& options,
                       const std::string& name, SizeLimit limit = kCppHeaderLimit);
std::string tmva_weight_file(const engine::Model& model, const ExportOptions& options,
                             const Warn& warn);

}  // namespace lockstep::results
