// How large a data file's parts may be. docs/limits.md lists these.
#pragma once

#include <cstddef>

namespace lockstep {

constexpr size_t kMostColumns = 100000;
constexpr size_t kMostCellBytes = size_t{1} << 20;
constexpr size_t kMostRowBytes = size_t{16} << 20;
// The different texts in a column that is read for its categories.
constexpr size_t kMostLevels = 1000000;
constexpr size_t kMostJsonBytes = size_t{64} << 20;

// Compressed data may unpack to this size, or to this many times their own.
constexpr size_t kFreelyUnpackedBytes = size_t{512} << 20;
constexpr size_t kMostUnpackingRatio = 250;

// About how many cells a block holds, where the file's size does not bound that.
constexpr size_t kCellsOfBlock = size_t{1} << 20;

}  // namespace lockstep
