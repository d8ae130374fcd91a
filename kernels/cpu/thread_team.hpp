// ThreadTeam is the team of one CPU thread. docs/internals/architecture.md lists what a team
// provides.
#pragma once

#include "kernels/cpu/simd/math.hpp"
#include "kernels/cpu/thread_support.hpp"

// Promises that a loop's iterations are independent, as they must be for a team of many.
#ifdef __clang__
#define LOCKSTEP_INDEPENDENT
#else
#define LOCKSTEP_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {

class ThreadTeam {
 public:
  static constexpr int kChunkRows = 64;
  static constexpr int kLanes = kWidth;
  using Lanes = Floats;
  using Math = SimdMath;

  static int rank() { return 0; }
  static int size() { return 1; }
  static bool leads() { return true; }
  static void sync() {}
  static double sum(double value) { return value; }
  static double exclusive_sum(double /*value*/) { return 0; }
  static double max(double value) { return value; }

  template <class Visit>
  LOCKSTEP_PORTABLE static void for_each(int count, Visit visit) {
    LOCKSTEP_INDEPENDENT
    for (int i = 0; i < count; ++i) visit(i);
  }

  template <class Visit>
  LOCKSTEP_PORTABLE static void for_each_cell(int rows, int columns, Visit visit) {
    for (int row = 0; row < rows; ++row) {
      LOCKSTEP_INDEPENDENT
      for (int column = 0; column < columns; ++column) visit(row, column);
    }
  }

  static void copy(float* to, const float* from, size_t count) {
    __builtin_memcpy(to, from, count * sizeof(float));
  }

  static Lanes* lanes(float* data) { return vectors(data); }
  static void sort(RankedEvent* items, RankedEvent* spare, int count) {
    radix_sort(items, spare, count);
  }

 private:
  FlushSubnormals flush_;
};

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
