// These PDFs describe a peak.
#pragma once

#include "kernels/common/likelihood/pdfs/pdf.hpp"

namespace lockstep::kernels {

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

// Each side is a CrystalBall's.
struct DoubleCrystalBall {
  static constexpr PdfInfo kInfo{"double_crystal_ball",
                                 "mean sigma^ alpha_left+ n_left+ alpha_right+ n_right+",
                                 "A Gaussian with such a tail on each side of its peak."};
  static constexpr int kArguments = 6;
  CrystalBall left, right;

  LOCKSTEP_PORTABLE static DoubleCrystalBall of(const double* a, Support support) {
    const double above[] = {a[0], a[1], -a[4], a[5]};
    return {CrystalBall::of(a, support), CrystalBall::of(above, support)};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    return x < left.mean ? left.value<M>(x) : right.value<M>(x);
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    left.add_gradient<M>(x, value, x < left.mean ? adjoint : L{}, sums);
    L above[CrystalBall::kArguments] = {};
    right.add_gradient<M>(x, value, x < left.mean ? L{} : adjoint, above);
    sums[0] += above[0];
    sums[1] += above[1];
    sums[4] -= above[2];
    sums[5] += above[3];
  }
  // The value is 1 at the peak on both sides, so the peak may count as a fixed limit.
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support support, double from, double to) {
    const double peak = lesser(greater(without_derivative(a[0]), from), to);
    const T above[] = {a[0], a[1], -a[4], a[5]};
    return CrystalBall::integral(a, support, from, peak) +
           CrystalBall::integral(above, support, peak, to);
  }
};

struct Johnson {
  static constexpr PdfInfo kInfo{"johnson", "mean width+ gamma delta+",
                                 "Johnson's SU: exp(-(gamma + delta asinh z)^2 / 2) / sqrt(1 + "
                                 "z^2) with z = (x - mean) / width."};
  static constexpr int kArguments = 4;
  double mean, inverse, gamma, delta;

  LOCKSTEP_PORTABLE static Johnson of(const double* a, Support /*support*/) {
    return {a[0], 1 / a[1], a[2], a[3]};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    const L z = (x - mean) * inverse;
    const L root = M::sqrt(1 + z * z);
    return M::exp(-0.5 * square(gamma + delta * asinh_of<M>(z, root))) * M::reciprocal(root);
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L x, L value, L adjoint, L* sums) const {
    const L z = (x - mean) * inverse;
    const L root = M::sqrt(1 + z * z);
    const L angle = asinh_of<M>(z, root);
    const L pull = adjoint * value * (gamma + delta * angle);
    const L damping = M::reciprocal(root);
    const L along = (pull * delta + adjoint * value * z * damping) * damping * inverse;
    sums[0] += along;
    sums[1] += along * z;
    sums[2] -= pull;
    sums[3] -= pull * angle;
  }
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    const auto normal = [&](double x) { return a[2] + a[3] * asinh((x - a[0]) / a[1]); };
    return a[1] / a[3] * gaussian_integral(normal(from), normal(to));
  }

 private:
  template <class M, class L>
  LOCKSTEP_PORTABLE static L asinh_of(L z, L root) {
    const L size = M::log(greater(z, -z) + root);
    return z < 0 ? -size : size;
  }
};

}  // namespace lockstep::kernels
