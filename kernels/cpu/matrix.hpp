// Register-blocked matrix products and transposes for one instruction set.
#pragma once

#include <bit>
#include <utility>

#include "kernels/common/product.hpp"
#include "kernels/cpu/simd.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {

inline Floats* vectors(float* data) { return reinterpret_cast<Floats*>(data); }
inline const Floats* vectors(const float* data) { return reinterpret_cast<const Floats*>(data); }

// kRows x kVectors accumulators stay in registers over the whole depth.
template <int kRows, int kVectors>
LOCKSTEP_PORTABLE void multiply_block(const Product& p, int row, int column) {
  const std::ptrdiff_t stride = p.columns / kWidth;
  const std::ptrdiff_t row_step = p.a_row_step;
  const std::ptrdiff_t depth_step = p.a_depth_step;
  const Into into = p.into;
  const float* a = p.a + row * row_step;
  const Floats* b = vectors(p.b + column);
  Floats* c = vectors(p.c + column) + row * stride;

  Floats sum[kRows][kVectors] = {};
  for (int k = p.depth; k > 0; --k, a += depth_step, b += stride) {
    LOCKSTEP_UNROLL
    for (int r = 0; r < kRows; ++r) {
      LOCKSTEP_UNROLL
      for (int v = 0; v < kVectors; ++v) sum[r][v] += a[r * row_step] * b[v];
    }
  }
  const auto finish = [&](auto combine) __attribute__((always_inline)) {
    LOCKSTEP_UNROLL
    for (int r = 0; r < kRows; ++r) {
      LOCKSTEP_UNROLL
      for (int v = 0; v < kVectors; ++v) combine(c[r * stride + v], sum[r][v], v);
    }
  };
  switch (into) {
    case Into::kReplace: return finish([](Floats& to, Floats value, int) { to = value; });
    case Into::kAdd: return finish([](Floats& to, Floats value, int) { to += value; });
    case Into::kScale: return finish([](Floats& to, Floats value, int) { to *= value; });
    case Into::kWithBias:
      return finish([b](Floats& to, Floats value, int v) { to = value + b[v]; });
  }
}

template <int kRows, int kVectors>
void multiply_rows(const Product& p, int row, int column) {
  for (; row + kRows <= p.rows; row += kRows) multiply_block<kRows, kVectors>(p, row, column);
  if constexpr (kRows > 1) {
    if (row < p.rows) multiply_rows<(kRows > 4 ? 4 : kRows / 2), kVectors>(p, row, column);
  }
}

template <int kVectors = kRegisters / 8>
void multiply_columns(const Product& p, int column = 0) {
  constexpr int kAccumulators = kRegisters * 3 / 4;
  constexpr int kRows = kAccumulators / kVectors < 8 ? kAccumulators / kVectors : 8;
  for (; column + kVectors * kWidth <= p.columns; column += kVectors * kWidth) {
    multiply_rows<kRows, kVectors>(p, 0, column);
  }
  if constexpr (kVectors * kWidth > kPadding) multiply_columns<kVectors - 1>(p, column);
}

// Alternates the lanes of a and b, from lane kFrom of each.
template <int kFrom, int... kLane>
LOCKSTEP_PORTABLE Floats interleave(Floats a, Floats b,
                                    std::integer_sequence<int, kLane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (kFrom + kLane / 2 + kLane % 2 * kWidth)...);
#else
  return __builtin_shuffle(a, b, Integers{(kFrom + kLane / 2 + kLane % 2 * kWidth)...});
#endif
}

// log2(kWidth) perfect shuffles transpose a square of vectors.
LOCKSTEP_PORTABLE void transpose_square(Floats (&square)[kWidth]) {
  constexpr auto kLanes = std::make_integer_sequence<int, kWidth>{};
  constexpr int kRounds = std::countr_zero(unsigned{kWidth});
  LOCKSTEP_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    Floats mixed[kWidth];
    LOCKSTEP_UNROLL
    for (int i = 0; i < kWidth; i += 2) {
      mixed[i] = interleave<0>(square[i / 2], square[(i + kWidth) / 2], kLanes);
      mixed[i + 1] = interleave<kWidth / 2>(square[i / 2], square[(i + kWidth) / 2], kLanes);
    }
    LOCKSTEP_UNROLL
    for (int i = 0; i < kWidth; ++i) square[i] = mixed[i];
  }
}

inline void transpose_matrix(const Transpose t) {
  const int from_stride = padded(t.columns);
  const int to_stride = padded(t.rows);
  for (int row = 0; row < to_stride; row += kWidth) {
    for (int column = 0; column < t.columns; column += kWidth) {
      Floats square[kWidth];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        square[i] =
            row + i < t.rows ? *vectors(row_of(t.from, row + i, from_stride) + column) : Floats{};
      }
      transpose_square(square);
      LOCKSTEP_UNROLL
      for (int i = 0; i < kWidth; ++i) {
        *vectors(row_of(t.to, column + i, to_stride) + row) = square[i];
      }
    }
  }
}

}  // namespace lockstep::kernels::LOCKSTEP_ISA
