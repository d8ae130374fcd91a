// The team of one CPU thread. docs/architecture.md lists what a team provides.
#pragma once

#include "kernels/cpu/matrix.hpp"
#include "kernels/cpu/routines.hpp"
#include "kernels/cpu/thread_support.hpp"

// Promises that a loop's iterations are independent, as they must be for a team of many.
#ifdef __clang__
#define LOCKSTEP_INDEPENDENT
#else
#define LOCKSTEP_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace lockstep::kernels::LOCKSTEP_ISA {

class ThreadTeam {
 public:
  static constexpr int kChunkRows = kCpuChunkRows;
  static constexpr int kLanes = kWidth;
  using Lanes = Floats;
  using Math = SimdMath;

  explicit ThreadTeam(const StopSignal* stop = nullptr) : stop_(stop) {}

  static int rank() { return 0; }
  static int size() { return 1; }
  static bool leads() { return true; }
  static void sync() {}
  static double sum(double value) { return value; }
  static double sum_before(double /*value*/) { return 0; }
  static double clock() { return steady_seconds(); }
  bool told_to_stop() const { return is_raised(stop_); }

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

  LOCKSTEP_PORTABLE static void prefetch(const float* data, int count) {
    constexpr int kCacheLine = 16;  // floats
    for (int i = 0; i < count; i += kCacheLine) __builtin_prefetch(data + i);
    __builtin_prefetch(data + count - 1);
  }

  static void gather(float* to, const float* from, const int* indices, int rows, int width) {
    for (int row = 0; row < rows; ++row) {
      memcpy(row_of(to, row, width), row_of(from, indices[row], width), width * sizeof(float));
    }
  }

  static Lanes* lanes(float* data) { return vectors(data); }
  static void multiply(const Product& product) { multiply_columns(product); }
  static void transpose(const Transpose& transpose) { transpose_matrix(transpose); }
  static void sort(Ranked* items, Ranked* spare, int count) { radix_sort(items, spare, count); }

 private:
  const StopSignal* stop_;
  FlushSubnormals flush_;
};

}  // namespace lockstep::kernels::LOCKSTEP_ISA
