// This file draws events from the empirical distributions of a file's columns.
#pragma once

#include <filesystem>

#include "base/error.hpp"
#include "base/table/table.hpp"
#include "kernels/common/device.hpp"

namespace lockstep::studies {

struct ColumnSource {
  std::filesystem::path file;
  Names columns;  // Each is drawn by itself, so their correlations are lost.
  std::optional<std::string> weight, encoding;
};

Table generate_from_columns(const ColumnSource& source, size_t count, uint64_t seed,
                            kernels::Device& device, const Warn& warn);

}  // namespace lockstep::studies
