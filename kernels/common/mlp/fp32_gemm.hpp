// Each back end supplies these matrix operations to float32 networks.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

// Rows of weight and activation matrices are padded to a multiple of this many floats.
constexpr int kPadding = 16;

LOCKSTEP_PORTABLE int padded(int width) { return round_up(width, kPadding); }

enum class GemmEpilogue : int {
  kReplace,   // C = A B
  kAdd,       // C = C + A B
  kScale,     // C = C * (A B), element by element
  kWithBias,  // C = A B + the row that follows B
};

// B and C have `columns` floats a row, a multiple of kPadding, and start on a 64-byte boundary.
// Each element is summed in the order of k, whatever the number of rows.
struct Fp32Gemm {
  float* c;
  const float* a;  // A(row, k) is a[row * a_row_step + k * a_depth_step]
  const float* b;
  int rows, columns, depth;
  int a_row_step, a_depth_step;
  GemmEpilogue epilogue;
};

// `from` is [rows][padded(columns)]. `to` becomes [padded(columns)][padded(rows)]: its first
// `columns` rows are the transpose, padded with zeros, and the others are unspecified.
struct Transpose {
  float* to;
  const float* from;
  int rows, columns;
};

}  // namespace lockstep::kernels
