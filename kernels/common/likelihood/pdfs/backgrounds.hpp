// These PDFs have no peak, as suits a background.
#pragma once

#include "kernels/common/likelihood/pdfs/pdf.hpp"

namespace lockstep::kernels {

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

struct Decay {
  static constexpr PdfInfo kInfo{"decay", "lifetime+", "exp(-x / lifetime), and 0 below 0."};
  static constexpr int kArguments = 1;
  double rate;

  LOCKSTEP_PORTABLE static Decay of(const double* a, Support /*support*/) { return {1 / a[0]}; }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    return x < 0 ? L{} : M::exp(-rate * greater(x, L{}));
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    sums[0] += adjoint * value * x * (rate * rate);
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    return exponential_integral(-1 / a[0], T{greater(from, 0.0)}, T{greater(to, 0.0)});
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

struct Bernstein {
  static constexpr PdfInfo kInfo{"bernstein", "coefficients*",
                                 "The sum of ck C(n, k) t^k (1 - t)^(n - k) for k from 0 to n, "
                                 "where t runs from 0 to 1 over the "
                                 "range. Only the coefficients' ratios matter, so fix one."};
  static constexpr int kArguments = kMaxArguments;
  double low, inverse;
  int count;
  double coefficients[kMaxArguments];  // They include the binomial coefficients.

  LOCKSTEP_PORTABLE static Bernstein of(const double* a, Support support) {
    Bernstein pdf{support.low, 1 / (support.high - support.low), support.arguments, {}};
    double binomial = 1;
    for (int k = 0; k < pdf.count; ++k) {
      pdf.coefficients[k] = a[k] * binomial;
      binomial = binomial * (pdf.count - 1 - k) / (k + 1);
    }
    return pdf;
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    const L t = (x - low) * inverse;
    L sum{};
    L power = 1 - L{};
    for (int k = 0; k < count; ++k, power *= t) sum = sum * (1 - t) + coefficients[k] * power;
    return sum;
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L /*value*/, L adjoint, L* sums) const {
    const L t = (x - low) * inverse;
    LOCKSTEP_UNROLL
    for (int k = 0; k < kMaxArguments; ++k) {
      if (k >= count) break;
      L term = adjoint;
      LOCKSTEP_ROLLED
      for (int j = k + 1; j < count; ++j) term *= 1 - t;
      sums[k] += term;
      adjoint *= t * ((count - 1 - k) * (1.0 / (k + 1)));
    }
  }
  // The primitive is such a sum of one more degree, whose coefficients are the running sums.
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support support, double from, double to) {
    const int count = support.arguments;
    const double width = support.high - support.low;
    const auto primitive = [&](double t) {
      T sum = 0;
      T running = 0;
      double power = 1;
      for (int k = 0; k < count; ++k) {
        running = running + a[k];
        power *= t * (count - k) / (k + 1);
        sum = sum * (1 - t) + running * power;
      }
      return sum;
    };
    return (primitive((to - support.low) / width) - primitive((from - support.low) / width)) *
           (width / count);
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

}  // namespace lockstep::kernels
