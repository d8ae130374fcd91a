// The Voigtian is the real part of Faddeeva's function w(z), with z = (x - mean + i width / 2) /
// (sigma sqrt 2).
//
// Weideman (SIAM J. Numer. Anal. 31, 1497) gives w = 2 p(Z) / D^2 + 1 / (D sqrt pi), with D = s - i
// z, Z = (s + i z) / D and a polynomial p. With 32 terms it is right to 1e-13, and it can be
// integrated.
#pragma once

#include "kernels/common/likelihood/pdfs/pdf.hpp"

namespace lockstep::kernels {

struct Voigtian {
  static constexpr PdfInfo kInfo{"voigtian", "mean width+ sigma^",
                                 "A `breit_wigner` convolved with a Gaussian."};
  static constexpr int kArguments = 3;
  double mean, inverse, height;  // z is (x - mean) inverse + i height.

  LOCKSTEP_PORTABLE static Voigtian of(const double* a, Support /*support*/) {
    return {a[0], M_SQRT1_2 / a[2], M_SQRT1_2 / 2 * a[1] / a[2]};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    return greater(faddeeva<M>((x - mean) * inverse).real, L{});
  }
  // The derivative of w is 2 i / sqrt(pi) - 2 z w.
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L /*value*/, L adjoint, L* sums) const {
    const L u = (x - mean) * inverse;
    const Complex<L> product = faddeeva<M>(u) * Complex<L>{u, height - L{}};
    const L by_real = -2 * adjoint * product.real;
    const L by_imaginary = adjoint * (2 * product.imaginary - M_2_SQRTPI);
    sums[0] -= by_real * inverse;
    sums[1] += by_imaginary * (inverse / 2);
    sums[2] -= (by_real * u + by_imaginary * height) * (M_SQRT2 * inverse);
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    const T unit = M_SQRT2 * a[2];
    const T depth = kScale + a[1] / (2 * unit);
    const auto primitive = [&](double x) {
      const T u = (x - a[0]) / unit;
      const T factor = 2 * kScale / (depth * depth + u * u);
      const Complex<T> z{depth * factor - 1, u * factor};
      return (z * polynomial<true>(z)).imaginary / kScale + atan(u / depth) * (M_2_SQRTPI / 2);
    };
    return unit * (primitive(to) - primitive(from));
  }

  // Returns exp(y^2) erfc(y) for y >= 0, which is w(i y).
  template <class T>
  LOCKSTEP_PORTABLE static T scaled_erfc(T y) {
    const T over = 1 / (kScale + y);
    return (2 * polynomial<false>(Complex<T>{2 * kScale * over - 1, T{}}).real * over +
            M_2_SQRTPI / 2) *
           over;
  }

 private:
  static constexpr int kTerms = 32;
  static constexpr double kScale = 4.756828460010884;  // This is s, the root of kTerms / sqrt 2.

  template <class T>
  struct Complex {
    T real, imaginary;

    LOCKSTEP_PORTABLE Complex operator*(const Complex& other) const {
      return {real * other.real - imaginary * other.imaginary,
              real * other.imaginary + imaginary * other.real};
    }
  };

  // Returns p or, if kIntegrates, its primitive over z. Its coefficients are the Fourier
  // coefficients of exp(-t^2) (s^2 + t^2), with t = s tan(angle / 2). As they are real, Goertzel's
  // recurrence applies.
  template <bool kIntegrates, class T>
  LOCKSTEP_PORTABLE static Complex<T> polynomial(const Complex<T>& z) {
    constexpr double kCoefficients[kTerms] = {
        2.5722534081245696,    2.2635372999002676,    1.8256696296324813,   1.3455441692345451,
        0.9019254893647999,    0.5460139720639342,    0.2954445107150872,   0.1406071622689377,
        0.05730440352983712,   0.019006155784845494,  0.004519541105349353, 3.92591360700679e-4,
        -2.453298027001782e-4, -1.307544925461819e-4, -2.14096192016951e-5, 6.8210319440287e-6,
        4.4015317313731e-6,    4.255833137416e-7,     -4.184076369646e-7,   -1.481307890610e-7,
        2.29304390483e-8,      2.37975569159e-8,      8.124891243e-10,      -3.2080153550e-9,
        -5.231019761e-10,      4.153745280e-10,       1.165825003e-10,      -5.54424271e-11,
        -2.15434888e-11,       8.0304659e-12,         3.7408268e-12,        -1.3034886e-12};
    const T twice = 2 * z.real;
    const T norm = z.real * z.real + z.imaginary * z.imaginary;
    T last{};
    T before{};
    LOCKSTEP_UNROLL
    for (int k = kTerms - 1; k >= 0; --k) {
      const T next = kCoefficients[k] / (kIntegrates ? k + 1 : 1) - norm * before + twice * last;
      before = last;
      last = next;
    }
    return {last - z.real * before, z.imaginary * before};
  }

  template <class M, class L>
  LOCKSTEP_PORTABLE Complex<L> faddeeva(L u) const {
    const double depth = kScale + height;
    const L factor = M::reciprocal(depth * depth + u * u);
    const Complex<L> over{depth * factor, u * factor};  // This is 1 / D.
    Complex<L> sum =
        polynomial<false>(Complex<L>{2 * kScale * over.real - 1, 2 * kScale * over.imaginary}) *
        over;
    sum = {2 * sum.real + M_2_SQRTPI / 2, 2 * sum.imaginary};
    return sum * over;
  }
};

}  // namespace lockstep::kernels
