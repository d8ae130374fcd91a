// This header defines the PDFs of one observable. To add one, write its struct here and name it in
// `Pdfs` below. Study files, the reference, fits, toys and the tests all follow that list.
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
};

struct Gaussian {
  static constexpr PdfInfo kInfo{"gaussian", "mean sigma^", "exp(-(x - mean)^2 / (2 sigma^2))."};
  static constexpr int kArguments = 2;
  double mean, inverse;

  LOCKSTEP_PORTABLE static Gaussian of(const double* a, Support /*support*/) {
    return {a[0], 1 / a[1]};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    return M::exp(-0.5 * square((x - mean) * inverse));
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    const L z = (x - mean) * inverse;
    const L along = adjoint * value * z * inverse;
    sums[0] += along;
    sums[1] += along * z;
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    return a[1] * gaussian_integral((from - a[0]) / a[1], (to - a[0]) / a[1]);
  }
};

struct BifurcatedGaussian {
  static constexpr PdfInfo kInfo{"bifurcated_gaussian", "mean sigma_left^ sigma_right^",
                                 "A Gaussian with another width on each side of its peak."};
  static constexpr int kArguments = 3;
  double mean, left, right;  // `left` and `right` are the inverses of the widths.

  LOCKSTEP_PORTABLE static BifurcatedGaussian of(const double* a, Support /*support*/) {
    return {a[0], 1 / a[1], 1 / a[2]};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    return M::exp(-0.5 * square((x - mean) * (x < mean ? left - L{} : right - L{})));
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    const L inverse = x < mean ? left - L{} : right - L{};
    const L z = (x - mean) * inverse;
    const L along = adjoint * value * z * inverse;
    sums[0] += along;
    sums[1] += along * (x < mean ? z : L{});
    sums[2] += along * (x < mean ? L{} : z);
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    const T peak = lesser(greater(a[0], T{from}), T{to}) - a[0];
    return a[1] * gaussian_integral((from - a[0]) / a[1], peak / a[1]) +
           a[2] * gaussian_integral(peak / a[2], (to - a[0]) / a[2]);
  }
};

struct BreitWigner {
  static constexpr PdfInfo kInfo{"breit_wigner", "mean width+",
                                 "1 / ((x - mean)^2 + width^2 / 4)."};
  static constexpr int kArguments = 2;
  double mean, half;

  LOCKSTEP_PORTABLE static BreitWigner of(const double* a, Support /*support*/) {
    return {a[0], a[1] / 2};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    return M::reciprocal(square(x - mean) + half * half);
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    const L along = adjoint * value * value;
    sums[0] += along * 2 * (x - mean);
    sums[1] -= along * half;
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    return 2 / a[1] * (atan(2 * (to - a[0]) / a[1]) - atan(2 * (from - a[0]) / a[1]));
  }
};

struct Argus {
  static constexpr PdfInfo kInfo{
      "argus", "end+ slope",
      "x sqrt(u) exp(slope u) with u = 1 - (x / end)^2, and 0 outside 0 to `end`."};
  static constexpr int kArguments = 2;
  double inverse, slope;

  LOCKSTEP_PORTABLE static Argus of(const double* a, Support /*support*/) {
    return {1 / a[0], a[1]};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    const L u = greater(1 - square(x * inverse), L{});
    return greater(x, L{}) * M::sqrt(u) * M::exp(slope * u);
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    const L u = greater(1 - square(x * inverse), 1e-30 - L{});
    sums[0] += adjoint * value * (M::reciprocal(u) + 2 * slope) * (1 - u) * inverse;
    sums[1] += adjoint * value * u;
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    const auto u = [&](double x) { return greater(T{0}, 1 - square(greater(x, 0.0) / a[0])); };
    return a[0] * a[0] / 2 * root_integral(a[1], u(to), u(from));
  }
};

// It is 1 at the end where it is highest, and so cannot overflow.
struct Exponential {
  static constexpr PdfInfo kInfo{"exponential", "slope", "exp(slope x)."};
  static constexpr int kArguments = 1;
  double slope, peak;

  LOCKSTEP_PORTABLE static Exponential of(const double* a, Support support) {
    return {a[0], a[0] < 0 ? support.low : support.high};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    return M::exp(slope * (x - peak));
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    sums[0] += adjoint * value * (x - peak);
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support support, double from, double to) {
    const double origin = a[0] < 0 ? support.low : support.high;
    return exponential_integral(a[0], T{from - origin}, T{to - origin});
  }
};

// z counts widths towards the tail, where the value is exp(-alpha^2 / 2) (1 + y)^-n.
struct CrystalBall {
  static constexpr PdfInfo kInfo{
      "crystal_ball", "mean sigma^ alpha n+",
      "A Gaussian that falls as a power `n` from `alpha` widths below its peak; above, if `alpha` "
      "is negative."};
  static constexpr int kArguments = 4;
  double mean, side, inverse, knee, power, rate;

  LOCKSTEP_PORTABLE static CrystalBall of(const double* a, Support /*support*/) {
    return {a[0], a[2] < 0 ? 1.0 : -1.0, 1 / a[1], fabs(a[2]), a[3], fabs(a[2]) / a[3]};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    const L z = (x - mean) * (side * inverse);
    const L y = rate * greater(z - knee, L{});
    return M::exp(-0.5 * square(lesser(z, knee - L{})) - power * M::log(1 + y));
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    const L z = (x - mean) * (side * inverse);
    const L past = greater(z - knee, L{});
    const L damping = M::reciprocal(1 + rate * past);
    const L weight = adjoint * value;
    const L along = weight * lesser(z, knee - L{}) * damping * inverse;
    sums[0] += along * side;
    sums[1] += along * z;
    sums[2] += weight * side * past * damping * (1 + knee * rate);
    sums[3] += weight * (rate * past * damping - M::log(1 + rate * past));
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    const bool is_right = a[2] < 0;
    const T alpha = is_right ? -a[2] : a[2];
    const T first = (is_right ? from - a[0] : a[0] - to) / a[1];
    const T last = (is_right ? to - a[0] : a[0] - from) / a[1];
    const T joint = lesser(greater(alpha, first), last);
    const auto depth = [&](T z) { return log1p(alpha / a[3] * greater(z - alpha, T{0})); };
    const T tail = exp(-alpha * alpha / 2) * a[3] / alpha *
                   exponential_integral(1 - a[3], depth(joint), depth(last));
    return a[1] * (gaussian_integral(first, joint) + tail);
  }
};

// A series is 1 plus a coefficient times each function of a basis, from degree 1. A basis maps x to
// t, and gives each function from the two before it.
template <class Basis>
struct BasisSeries {
  static constexpr PdfInfo kInfo = Basis::kInfo;
  static constexpr int kArguments = kMaxArguments;
  Basis basis;
  int count;
  double coefficients[kMaxArguments];

  LOCKSTEP_PORTABLE static BasisSeries of(const double* a, Support support) {
    BasisSeries series{Basis::of(support), support.arguments, {}};
    for (int k = 0; k < series.count; ++k) series.coefficients[k] = a[k];
    return series;
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    L sum = 1 - L{};
    for_each_function(x, [&](int k, L function) { sum += coefficients[k] * function; });
    return sum;
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L /*value*/, L adjoint, L* sums) const {
    for_each_function(x, [&](int k, L function) { sums[k] += adjoint * function; });
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support support, double from, double to) {
    const Basis functions = Basis::of(support);
    T sum = to - from;
    for (int k = 0; k < support.arguments; ++k) {
      sum = sum + a[k] * (functions.primitive(k + 1, to) - functions.primitive(k + 1, from));
    }
    return sum;
  }

 private:
  template <class L, class Visit>
  LOCKSTEP_PORTABLE void for_each_function(L x, Visit visit) const {
    const L t = basis.map(x);
    L before = 1 - L{};
    L function = t;
    LOCKSTEP_UNROLL
    for (int k = 0; k < kMaxArguments; ++k) {
      if (k >= count) break;
      visit(k, function);
      const L next = Basis::next(t, function, before);
      before = function;
      function = next;
    }
  }
};

struct Powers {
  static constexpr PdfInfo kInfo{"polynomial", "coefficients*", "1 + c1 x + c2 x^2 + ..."};

  LOCKSTEP_PORTABLE static Powers of(Support /*support*/) { return {}; }
  template <class L>
  LOCKSTEP_PORTABLE static L map(L x) {
    return x;
  }
  template <class L>
  LOCKSTEP_PORTABLE static L next(L t, L function, L /*before*/) {
    return t * function;
  }
  LOCKSTEP_PORTABLE static double primitive(int degree, double x) {
    double power = x;
    for (int k = 0; k < degree; ++k) power *= x;
    return power / (degree + 1);
  }
};

struct ChebyshevPolynomials {
  static constexpr PdfInfo kInfo{
      "chebyshev", "coefficients*",
      "1 + c1 T1(t) + c2 T2(t) + ..., where t runs from -1 to 1 over the range."};
  double middle, inverse;

  LOCKSTEP_PORTABLE static ChebyshevPolynomials of(Support support) {
    return {(support.low + support.high) / 2, 2 / (support.high - support.low)};
  }
  template <class L>
  LOCKSTEP_PORTABLE L map(L x) const {
    return (x - middle) * inverse;
  }
  template <class L>
  LOCKSTEP_PORTABLE static L next(L t, L function, L before) {
    return 2 * t * function - before;
  }
  LOCKSTEP_PORTABLE double primitive(int degree, double x) const {
    const double t = map(x);
    double below = 1;
    double function = t;
    for (int k = 1; k < degree; ++k) {
      const double above = next(t, function, below);
      below = function;
      function = above;
    }
    const double lower = degree == 1 ? 0 : below / (degree - 1);
    return (next(t, function, below) / (degree + 1) - lower) / (2 * inverse);
  }
};

struct Uniform {
  static constexpr PdfInfo kInfo{"uniform", "", "The same over the whole range."};
  static constexpr int kArguments = 0;

  LOCKSTEP_PORTABLE static Uniform of(const double* /*a*/, Support /*support*/) { return {}; }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L /*x*/) const {
    return 1 - L{};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L /*x*/, L /*value*/, L /*adjoint*/, L* /*sums*/) const {}
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* /*a*/, Support /*support*/, double from, double to) {
    return to - from;
  }
};

template <class... Kinds>
struct PdfList {
  static constexpr int kCount = sizeof...(Kinds);

  // Calls visit with a null pointer to the PDF at index `kind` in the list.
  template <class Visit>
  LOCKSTEP_PORTABLE static void with(int kind, Visit visit) {
    int index = 0;
    static_cast<void>(((kind == index++ && (visit(static_cast<Kinds*>(nullptr)), true)) || ...));
  }
};

using Pdfs = PdfList<Gaussian, BifurcatedGaussian, Exponential, BasisSeries<Powers>,
                     BasisSeries<ChebyshevPolynomials>, CrystalBall, BreitWigner, Argus, Uniform>;

}  // namespace lockstep::kernels
