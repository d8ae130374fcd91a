// This file tells rows apart, by the column that they are split by or a hash of their features.
#pragma once

#include "io/columns/rows.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep::studies {

// Returns SplitKeys::keys without the `skipped` rows, which must be sorted. Throws InputError for a
// cell that is missing or of the wrong kind.
std::vector<uint64_t> read_row_keys(std::span<const io::RowSource> sources,
                                    const std::string& column, SplitBy by,
                                    const io::ReadOptions& options,
                                    std::span<const size_t> skipped = {});

// A value's rank is the number of smaller values.
template <class T>
std::vector<uint64_t> ranks_of(const std::vector<T>& values) {
  std::vector<T> sorted = values;
  std::ranges::sort(sorted);
  std::vector<uint64_t> ranks;
  ranks.reserve(values.size());
  for (const T value : values) {
    ranks.push_back(std::ranges::lower_bound(sorted, value) - sorted.begin());
  }
  return ranks;
}

// Databases store the fingerprints, so they must stay the same from one release to the next.
std::vector<uint64_t> fingerprint_rows(std::span<const Column> features);

}  // namespace lockstep::studies
