// ScratchAllocator divides a block of scratch memory into arrays.
#pragma once

#include "kernels/cpu/gemm/register_blocks.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

// Without a block it only counts, and every array is null.
class ScratchAllocator {
 public:
  explicit ScratchAllocator(float* block = nullptr) : block_(vectors(block)) {}

  // Returns `count` zeroed vectors.
  Floats* take(std::ptrdiff_t count) {
    used_ += count;
    if (block_ == nullptr) return nullptr;
    Floats* array = block_ + used_ - count;
    __builtin_memset(array, 0, count * sizeof(Floats));
    return array;
  }

  // Rows that lie a large power of two apart would compete for a few cache sets.
  SimdMatrix take(int rows, int columns) {
    const int whole = round_up(columns, kWidth);
    const std::ptrdiff_t stride = vectors_in(whole % 256 == 0 ? whole + 16 : whole);
    return {take(rows * stride), stride};
  }

  size_t floats() const { return used_ * kWidth; }

 private:
  Floats* block_;
  size_t used_ = 0;
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
