// A PDF of one observable is a struct with these members. To add one, write it in this folder and
// name it in `Pdfs`, in pdfs.hpp. Study files, the reference, fits, toys and the tests all follow
// that list.
//
//   kInfo         holds its name, its arguments and a line of help.
//   kArguments    counts its arguments.
//   of            precomputes from the arguments what every event needs.
//   value         is the PDF at x, in any normalisation. L is a double or a vector, M its maths.
//   add_gradient  adds `adjoint` times the value's derivative by each argument to `sums`.
//   integral      integrates the value, in doubles or Duals.
#pragma once

#include "kernels/common/likelihood/integrals.hpp"

namespace lockstep::kernels {

constexpr int kMaxArguments = 10;

struct PdfInfo {
  const char* name;
  // Blanks separate the names. A + marks one that must be above 0, a ^ marks such a one that is the
  // width of a Gaussian tail, and a * marks a list.
  const char* arguments;
  const char* help;
};

struct Support {
  double low, high;  // The observable has this range.
  int arguments;
  // These three are for a Tabulated PDF.
  int cells;
  bool is_smooth;
  const double* masses;
};

}  // namespace lockstep::kernels
