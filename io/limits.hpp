// This file sets the limits on a data file's parts. docs/limits.md lists them.
#pragma once

#include <cstddef>

namespace lockstep {

constexpr size_t kMaxColumns = 100000;
constexpr size_t kMaxCellBytes = size_t{1} << 20;
constexpr size_t kMaxRowBytes = size_t{16} << 20;
// A categorical column may have this many different texts.
constexpr size_t kMaxLevels = 1000000;
constexpr size_t kMaxJsonBytes = size_t{64} << 20;

// Compressed data may unpack to this size, or to this many times their own.
constexpr size_t kFreelyUnpackedBytes = size_t{512} << 20;
constexpr size_t kMaxUnpackingRatio = 250;

// A block holds about this many cells, where the file's size does not bound them.
constexpr size_t kCellsPerBlock = size_t{1} << 20;

}  // namespace lockstep
