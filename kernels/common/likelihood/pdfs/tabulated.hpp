// A Tabulated PDF is given by its masses in equal cells, and by their derivatives. tables.hpp fills
// them.
//
// Layout: the masses are [0 for the value, and then 1 + an argument][cell].
#pragma once

#include "kernels/common/likelihood/pdfs/pdf.hpp"

namespace lockstep::kernels {

constexpr int kLaneBytes = sizeof(double);
template <class L>
constexpr int kLanes = sizeof(L) / kLaneBytes;

template <class L>
LOCKSTEP_PORTABLE double& lane(L& lanes, int i) {
  return reinterpret_cast<double*>(&lanes)[i];
}

// `position` counts cells from the lower end.
LOCKSTEP_PORTABLE int cell_at(double position, int cells) {
  return static_cast<int>(lesser(greater(position, 0.0), cells - 1.0));
}

// It is flat in each cell or, if smooth, the parabola that has the masses of the three nearest
// cells.
struct Tabulated {
  static constexpr PdfInfo kInfo{"", "", ""};
  static constexpr int kArguments = kMaxArguments;
  Support support;
  double inverse;  // This is the inverse of a cell's width.

  LOCKSTEP_PORTABLE static Tabulated of(const double* /*a*/, Support support) {
    return {support, support.cells / (support.high - support.low)};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    L found{};
    for (int i = 0; i < kLanes<L>; ++i) lane(found, i) = stencil_at(lane(x, i)).of(support.masses);
    return greater(found * inverse, L{});
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    L factor = value > 0 ? adjoint * inverse : L{};
    for (int i = 0; i < kLanes<L>; ++i) {
      const Stencil stencil = stencil_at(lane(x, i));
      LOCKSTEP_UNROLL
      for (int k = 0; k < kMaxArguments; ++k) {
        if (k >= support.arguments) break;
        lane(sums[k], i) +=
            lane(factor, i) * stencil.of(row_of(support.masses, 1 + k, support.cells));
      }
    }
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support support, double from, double to) {
    const Tabulated pdf = of(nullptr, support);
    T sum = pdf.row_integral(0, from, to);
    if constexpr (sizeof(T) == sizeof(Dual)) {
      for (int k = 0; k < support.arguments; ++k) {
        if (a[k].derivative != 0) {
          sum.derivative += a[k].derivative * pdf.row_integral(1 + k, from, to);
        }
      }
    }
    return sum;
  }

 private:
  // It weighs a cell and its neighbours, which are `reach` away.
  struct Stencil {
    int middle, reach;
    double flat, linear, quadratic;

    LOCKSTEP_PORTABLE double of(const double* masses) const {
      const double below = masses[middle - reach];
      const double above = masses[middle + reach];
      return flat * masses[middle] + linear * (above - below) +
             quadratic * (above + below - 2 * masses[middle]);
    }
  };

  LOCKSTEP_PORTABLE int reach() const { return support.is_smooth ? 1 : 0; }
  LOCKSTEP_PORTABLE int middle_for(int cell) const {
    return lesser(greater(cell, reach()), support.cells - 1 - reach());
  }

  LOCKSTEP_PORTABLE Stencil stencil_at(double x) const {
    const double position = (x - support.low) * inverse;
    const int middle = middle_for(cell_at(position, support.cells));
    const double u = position - middle - 0.5;
    return {middle, reach(), 1, u / 2, u * u / 2 - 1.0 / 24};
  }

  LOCKSTEP_PORTABLE double row_integral(int row, double from, double to) const {
    const double first = (from - support.low) * inverse;
    const double last = (to - support.low) * inverse;
    double sum = 0;
    for (int cell = cell_at(first, support.cells); cell <= cell_at(last, support.cells); ++cell) {
      const int middle = middle_for(cell);
      const double a = greater(first, 1.0 * cell) - middle - 0.5;
      const double b = lesser(last, cell + 1.0) - middle - 0.5;
      const Stencil stencil{middle, reach(), b - a, (b * b - a * a) / 4,
                            (b * b * b - a * a * a) / 6 - (b - a) / 24};
      sum += stencil.of(row_of(support.masses, row, support.cells));
    }
    return sum;
  }
};

}  // namespace lockstep::kernels
