// These are the inner loops of matrix products, whose sums stay in registers over the whole depth.
#pragma once

#include "kernels/cpu/simd/vectors.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

// This matrix is read one float at a time, in either orientation.
struct ScalarMatrix {
  const float* data;
  std::ptrdiff_t row_step, depth_step;

  LOCKSTEP_PORTABLE ScalarMatrix from(int row, int k) const {
    return {data + row * row_step + k * depth_step, row_step, depth_step};
  }
};

// This matrix's rows are whole vectors. With a stride of 0, one row stands for all.
struct SimdMatrix {
  Floats* data;
  std::ptrdiff_t stride;  // in vectors

  LOCKSTEP_PORTABLE Floats* operator[](int row) const { return data + row * stride; }
  LOCKSTEP_PORTABLE float* floats(int row = 0) const {
    return reinterpret_cast<float*>((*this)[row]);
  }
  LOCKSTEP_PORTABLE SimdMatrix from(int row, int vector = 0) const {
    return {(*this)[row] + vector, stride};
  }
  LOCKSTEP_PORTABLE ScalarMatrix scalars() const { return {floats(), stride * kWidth, 1}; }
  LOCKSTEP_PORTABLE ScalarMatrix transposed() const { return {floats(), 1, stride * kWidth}; }
};

// This describes C = A B + keep * base. The base may be C itself, or null.
struct SimdGemm {
  SimdMatrix c;
  ScalarMatrix a;
  SimdMatrix b;
  int rows, vectors, depth;
  SimdMatrix base{};
  float keep = 1;

  LOCKSTEP_PORTABLE SimdMatrix base_from(int row, int vector = 0) const {
    return base.data == nullptr ? base : base.from(row, vector);
  }
};

template <int kSize, class Visit>
LOCKSTEP_PORTABLE void visit_block(int size, int first, Visit visit) {
  if constexpr (kSize > 1) {
    if (size < kSize) return visit_block<kSize - 1>(size, first, visit);
  }
  visit(std::integral_constant<int, kSize>{}, first);
}

// The last two blocks share what is left, so that neither is thin.
LOCKSTEP_PORTABLE int block_size(int left, int max_size) {
  return left <= max_size ? left : lesser(max_size, (left + 1) / 2);
}

// Calls visit(size, first) for blocks that cover `count` items; the size is known to the compiler.
template <int kMaxSize, class Visit>
LOCKSTEP_PORTABLE void for_each_block(int count, Visit visit) {
  for (int first = 0, size = 0; first < count; first += size) {
    size = block_size(count - first, kMaxSize);
    visit_block<kMaxSize>(size, first, visit);
  }
}

// A panel is a few vectors of every row of C. The baseline needs registers for unfused products.
constexpr int kPanelVectors = 2 + kWidth / 8;
constexpr int kAccumulators = kWidth == 4 ? 8 : kRegisters * 3 / 4;
// So few rows need a wider panel to have enough independent sums.
constexpr int kFewRows = 2;
constexpr int kWidePanelVectors = 8;

template <int kRows, int kVectors>
LOCKSTEP_PORTABLE void multiply_block(const SimdGemm& m, int row, int vector) {
  const std::ptrdiff_t row_step = m.a.row_step;
  const float* a = m.a.data + row * row_step;
  const Floats* b = m.b.data + vector;
  Floats sum[kRows][kVectors];
  const auto for_each_sum = [&](auto visit) LOCKSTEP_INLINED {
    LOCKSTEP_UNROLL
    for (int r = 0; r < kRows; ++r) {
      LOCKSTEP_UNROLL
      for (int v = 0; v < kVectors; ++v) visit(sum[r][v], r, v);
    }
  };
  for_each_sum([&](Floats& s, int r, int v) LOCKSTEP_INLINED { s = a[r * row_step] * b[v]; });
  for (int k = m.depth; k > 1; --k) {
    a += m.a.depth_step;
    b += m.b.stride;
    for_each_sum([&](Floats& s, int r, int v)
                     LOCKSTEP_INLINED { s = multiply_add(broadcast(a[r * row_step]), b[v], s); });
  }
  const auto for_each_element = [&](SimdMatrix matrix, auto visit) LOCKSTEP_INLINED {
    Floats* elements = matrix[row] + vector;
    for_each_sum([&](Floats& s, int r, int v) LOCKSTEP_INLINED {
      if (r > 0 && v == 0) elements += matrix.stride;
      asm("" : "+r"(elements));  // Otherwise GCC computes, and spills, an address for each.
      visit(s, elements[v]);
    });
  };
  if (m.base.data != nullptr) {
    const Floats keep = broadcast(m.keep);
    for_each_element(
        m.base, [&](Floats& s, Floats base) LOCKSTEP_INLINED { s = multiply_add(keep, base, s); });
  }
  for_each_element(m.c, [](Floats s, Floats& c) LOCKSTEP_INLINED { c = s; });
}

template <int kRows, int kVectors>
LOCKSTEP_PORTABLE void multiply_rows(const SimdGemm& m, int row, int vector) {
  for (; row + kRows <= m.rows; row += kRows) multiply_block<kRows, kVectors>(m, row, vector);
  if constexpr (kRows > 1) {
    if (row < m.rows) multiply_rows<(kRows > 4 ? 4 : kRows / 2), kVectors>(m, row, vector);
  }
}

template <int kVectors>
[[gnu::noinline]] void multiply_panel(const SimdGemm& __restrict m, int vector) {
  constexpr int kMaxRows = kVectors > kPanelVectors ? kFewRows : 8;
  constexpr int kFitting = kAccumulators / kVectors;
  multiply_rows<(kFitting < kMaxRows ? kFitting : kMaxRows), kVectors>(m, 0, vector);
}

// Multiplies operands that fit the caches. Each element is summed in the order of k.
inline void multiply_unpacked(const SimdGemm& m) {
  static constexpr void (*kPanels[kWidePanelVectors])(const SimdGemm&, int){
      multiply_panel<1>, multiply_panel<2>, multiply_panel<3>, multiply_panel<4>,
      multiply_panel<5>, multiply_panel<6>, multiply_panel<7>, multiply_panel<8>};
  const int widest = m.rows <= kFewRows ? kWidePanelVectors : kPanelVectors;
  for (int vector = 0, width = 0; vector < m.vectors; vector += width) {
    width = block_size(m.vectors - vector, widest);
    kPanels[width - 1](m, vector);
  }
}

// Returns the dot products of `a` with `count` rows of `b`, one to a lane, and then zeros.
LOCKSTEP_PORTABLE Floats dot_products(const Floats* a, SimdMatrix b, int count, int vectors) {
  if (count >= kWidth) {
    Floats sums[kWidth] = {};
    for (int v = 0; v < vectors; ++v) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < kWidth; ++i) sums[i] = multiply_add(a[v], b[i][v], sums[i]);
    }
    return lane_sums(sums);
  }
  Floats products{};
  for (int i = 0; i < count; ++i) {
    Floats sum{};
    for (int v = 0; v < vectors; ++v) sum = multiply_add(a[v], b[i][v], sum);
    products = lane_numbers(EachLane{}) == i ? lane_sum(sum) : products;
  }
  return products;
}

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
