// This header cuts matrix products of any size into tiles that suit the caches.
//
// The order in which an element is summed follows from the sizes of the operands alone, and from
// kManyRows on it does not depend on their number of rows.
#pragma once

#include "kernels/cpu/gemm/register_blocks.hpp"
#include "kernels/cpu/thread_support.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

// This many rows of A pay for a copy of B.
constexpr int kManyRows = 16;
// With rows of this many vectors, a walk down a panel would miss the caches at every step.
constexpr int kLongRow = 256 / kWidth;

// Returns the tile that starts at (row, k) of A and is at most `rows` by `depth`. A tile adds to
// what those of lower k left.
LOCKSTEP_PORTABLE SimdGemm tile_of(const SimdGemm& m, int row, int rows, int k, int depth) {
  return {.c = m.c.from(row),
          .a = m.a.from(row, k),
          .b = m.b.from(k),
          .rows = lesser(rows, m.rows - row),
          .vectors = m.vectors,
          .depth = lesser(depth, m.depth - k),
          .base = k == 0 ? m.base_from(row) : m.c.from(row),
          .keep = k == 0 ? m.keep : 1};
}

// This holds a block of B in the second-level cache, as contiguous panels for the first.
class PackedBlock {
 public:
  static constexpr int kDepth = 128;
  static constexpr int kVectors = 192 / kWidth;

  void copy(SimdMatrix from, int depth, int vectors) {
    for (int k = 0; k < depth; ++k) {
      LOCKSTEP_UNROLL
      for (int v = 0; v < vectors; ++v) at(k, v) = from[k][v];
    }
  }

  // Takes the block's columns from the first `columns` rows of `from`, and pads them with zeros.
  void copy_transposed(SimdMatrix from, int depth, int columns) {
    for (int column = 0; column < columns; column += kWidth) {
      for (int k = 0; k < depth; k += kWidth) {
        Floats square[kWidth];
        LOCKSTEP_UNROLL
        for (int i = 0; i < kWidth; ++i) {
          square[i] = column + i < columns ? from[column + i][k / kWidth] : Floats{};
        }
        transpose(square);
        Floats* to = &at(k, column / kWidth);
        LOCKSTEP_UNROLL
        for (int i = 0; i < kWidth; ++i) to[i * kPanelVectors] = square[i];
      }
    }
  }

  // Multiplies the tile with this block in place of its B, from vector `first` on.
  void multiply(const SimdGemm& tile, int first) {
    SimdGemm panel = tile;
    for (int v = 0; v < lesser(kVectors, tile.vectors - first); v += kPanelVectors) {
      panel.c = tile.c.from(0, first + v);
      panel.base = tile.base_from(0, first + v);
      panel.b = {&at(0, v), kPanelVectors};
      panel.vectors = lesser(kPanelVectors, tile.vectors - first - v);
      multiply_unpacked(panel);
    }
  }

 private:
  LOCKSTEP_PORTABLE Floats& at(int k, unsigned vector) {
    return panels_[vector / kPanelVectors][k][vector % kPanelVectors];
  }

  Floats panels_[kVectors / kPanelVectors][kDepth][kPanelVectors];
};

// pack(block, k, depth, first) fills a block with B from row k and vector `first` on.
template <class Pack>
void multiply_packed(const SimdGemm& m, Pack pack) {
  constexpr int kTileRows = 96;
  const double work = 1.0 * m.rows * m.depth * m.vectors;
  run_tasks(divide_up(m.vectors, PackedBlock::kVectors), work, [&](int part) {
    const int first = part * PackedBlock::kVectors;
    PackedBlock block;
    for (int k = 0; k < m.depth; k += PackedBlock::kDepth) {
      pack(block, k, lesser(PackedBlock::kDepth, m.depth - k), first);
      for (int row = 0; row < m.rows; row += kTileRows) {
        block.multiply(tile_of(m, row, kTileRows, k, PackedBlock::kDepth), first);
      }
    }
  });
}

// Walks a large B or C a few whole rows at a time, which prefetchers can follow.
inline void multiply_in_strips(const SimdGemm& m) {
  for (int row = 0; row < m.rows; row += kManyRows) {
    for (int k = 0; k < m.depth; k += kManyRows) {
      multiply_unpacked(tile_of(m, row, kManyRows, k, kManyRows));
    }
  }
}

inline void multiply_with_copy(const SimdGemm& m) {
  multiply_packed(m, [&](PackedBlock& block, int k, int depth, int first) {
    block.copy(m.b.from(k, first), depth, lesser(PackedBlock::kVectors, m.vectors - first));
  });
}

LOCKSTEP_PORTABLE void multiply(const SimdGemm& m) {
  constexpr int kCachedVectors = 6 * 1024 / kWidth;
  const bool long_rows = m.vectors >= kLongRow;
  const bool large = long_rows || m.depth * m.b.stride > kCachedVectors;
  if (large && lesser(m.rows, m.depth) >= kManyRows) {
    multiply_with_copy(m);
  } else if (long_rows) {
    multiply_in_strips(m);
  } else {
    multiply_unpacked(m);
  }
}

// C must come out square and symmetric. Each panel is computed down to the diagonal, and mirrored.
inline void multiply_symmetric(const SimdGemm& m) {
  const double work = 0.5 * m.rows * m.depth * m.vectors;
  run_tasks(divide_up(m.vectors, kPanelVectors), work, [&](int panel) {
    const int end = m.vectors - panel * kPanelVectors;
    const int first = greater(end - kPanelVectors, 0);
    multiply({m.c.from(0, first), m.a, m.b.from(0, first), lesser(end * kWidth, m.rows),
              end - first, m.depth, m.base_from(0, first), m.keep});
    for (int column = first; column < end; ++column) {
      for (int row = 0; row < first; ++row) {
        Floats square[kWidth];
        LOCKSTEP_UNROLL
        for (int i = 0; i < kWidth; ++i) square[i] = m.c[row * kWidth + i][column];
        transpose(square);
        for (int i = 0; i < lesser(kWidth, m.rows - column * kWidth); ++i) {
          m.c[column * kWidth + i][row] = square[i];
        }
      }
    }
  });
}

// This describes C = A B^T. The rows of A and B are padded with zeros, and so are C's.
struct TransposedGemm {
  SimdMatrix c, a, b;
  int rows, columns, depth;
};

inline void multiply_by_transpose(const TransposedGemm& m) {
  constexpr int kMinSizeToTranspose = 8;
  if (lesser(m.rows, m.columns) < kMinSizeToTranspose) {
    for (int column = 0; column < m.columns; column += kWidth) {
      for (int row = 0; row < m.rows; ++row) {
        m.c[row][column / kWidth] =
            dot_products(m.a[row], m.b.from(column), m.columns - column, vectors_in(m.depth));
      }
    }
    return;
  }
  multiply_packed({m.c, m.a.scalars(), {}, m.rows, vectors_in(m.columns), m.depth},
                  [&](PackedBlock& block, int k, int depth, int first) {
                    const int columns =
                        lesser(PackedBlock::kVectors * kWidth, m.columns - first * kWidth);
                    block.copy_transposed(m.b.from(first * kWidth, k / kWidth), depth, columns);
                  });
}

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
