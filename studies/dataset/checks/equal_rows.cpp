#include "studies/dataset/checks/equal_rows.hpp"

#include <bit>

#include "base/system/parallel.hpp"

namespace lockstep {
namespace {

// This is the finaliser of SplitMix64.
uint64_t mix_bits(uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

std::vector<uint64_t> row_hashes(const Table& table) {
  constexpr size_t kBlockRows = 4096;
  std::vector<uint64_t> hashes(table.rows(), 1);
  const size_t bytes = hashes.size() * table.columns.size() * sizeof(double);
  in_parallel((hashes.size() + kBlockRows - 1) / kBlockRows, bytes, [&](size_t block) {
    const size_t end = std::min(hashes.size(), (block + 1) * kBlockRows);
    for (const Column& column : table.columns) {
      for (size_t row = block * kBlockRows; row < end; ++row) {
        hashes[row] = mix_bits(hashes[row] + std::bit_cast<uint64_t>(cell_key(column, row)));
      }
    }
  });
  return hashes;
}

}  // namespace

// Each thread has a hash table for its own range of the hashes.
FirstRows first_equal_rows(const Table& table) {
  constexpr uint32_t kEmpty = UINT32_MAX;
  const std::vector<uint64_t> hashes = row_hashes(table);
  const size_t parts = host_threads();
  FirstRows firsts(hashes.size());
  in_parallel(parts, hashes.size() * 8 * sizeof(uint64_t), [&](size_t part) {
    const auto is_own = [&](uint64_t hash) { return (hash >> 32) * parts >> 32 == part; };
    std::vector<uint32_t> slots(std::ranges::count_if(hashes, is_own) * 3 / 2 + 1, kEmpty);
    for (uint32_t row = 0; row < hashes.size(); ++row) {
      if (!is_own(hashes[row])) continue;
      size_t slot = (hashes[row] & UINT32_MAX) * slots.size() >> 32;
      while (slots[slot] != kEmpty && hashes[slots[slot]] != hashes[row]) {
        slot = slot + 1 == slots.size() ? 0 : slot + 1;
      }
      if (slots[slot] == kEmpty) slots[slot] = row;
      firsts[row] = slots[slot];
    }
  });
  return firsts;
}

}  // namespace lockstep
