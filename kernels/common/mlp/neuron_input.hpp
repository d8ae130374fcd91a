// The neuron input rule f says how a neuron combines its inputs: z is the sum of the terms f(weight
// * input), the bias among them.
//
// Each f is multiplicative, f(w a) = f(w) f(a), so z is still a matrix product, of operands that
// went through f one by one. T is float or a SIMD vector of floats.
#pragma once

#include "kernels/common/mlp/activation.hpp"

namespace lockstep::kernels {

enum class NeuronInput : int { kSum, kSquares, kMagnitudes };

// Returns f(x) and its derivative. That of |x| is 0 at 0.
template <class T>
LOCKSTEP_PORTABLE Response<T> term_of(NeuronInput rule, T x) {
  const T zero{};
  const T one = zero + 1.0F;
  if (rule == NeuronInput::kSum) return {x, one};
  if (rule == NeuronInput::kSquares) return {x * x, x + x};
  const T sign = (x > zero ? one : zero) - (x < zero ? one : zero);
  return {sign * x, sign};
}

// Returns a hidden unit as the next layer sees it, by the chain rule.
template <class T>
LOCKSTEP_PORTABLE Response<T> term_of(NeuronInput rule, Response<T> unit) {
  const Response<T> term = term_of(rule, unit.value);
  return {term.value, term.slope * unit.slope};
}

}  // namespace lockstep::kernels
