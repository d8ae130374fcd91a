// This header defines the activation functions and their derivatives. T is float or a SIMD vector
// of floats, and Math supplies exp, expm1, tanh and sigmoid for it. A NaN input gives a NaN value.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

enum class Activation : int { kLinear, kSigmoid, kTanh, kRadial, kRelu, kSelu, kSilu };

template <class T>
struct ValueAndDerivative {
  T value, derivative;
};

template <Activation kKind>
struct ActivationFunction {
  template <class Math, class T>
  LOCKSTEP_PORTABLE static ValueAndDerivative<T> at(T z) {
    const T zero{};
    const T one = zero + 1.0F;
    if constexpr (kKind == Activation::kLinear) {
      return {z, one};
    } else if constexpr (kKind == Activation::kSigmoid) {
      const T s = Math::sigmoid(z);
      return {s, s - s * s};
    } else if constexpr (kKind == Activation::kTanh) {
      const T t = Math::tanh(z);
      return {t, one - t * t};
    } else if constexpr (kKind == Activation::kRadial) {
      const T gaussian = Math::exp(-0.5F * z * z);
      return {gaussian, -z * gaussian};
    } else if constexpr (kKind == Activation::kRelu) {
      return {z < zero ? zero : z, z > zero ? one : zero};
    } else if constexpr (kKind == Activation::kSelu) {
      constexpr float kScale = 1.0507009873554805F;
      constexpr float kScaledAlpha = 1.7580993408473766F;
      const T below = kScaledAlpha * Math::expm1(z > zero ? zero : z);
      return {z > zero ? kScale * z : below, z > zero ? kScale * one : below + kScaledAlpha};
    } else {
      const T s = Math::sigmoid(z);
      const T value = z * s;
      return {value, s + value * (one - s)};
    }
  }
};

// Calls `use` with the ActivationFunction of `kind`, which moves the choice out of its loops.
template <class Use>
LOCKSTEP_PORTABLE void with_activation(Activation kind, Use use) {
  switch (kind) {
    case Activation::kLinear: return use(ActivationFunction<Activation::kLinear>{});
    case Activation::kSigmoid: return use(ActivationFunction<Activation::kSigmoid>{});
    case Activation::kTanh: return use(ActivationFunction<Activation::kTanh>{});
    case Activation::kRadial: return use(ActivationFunction<Activation::kRadial>{});
    case Activation::kRelu: return use(ActivationFunction<Activation::kRelu>{});
    case Activation::kSelu: return use(ActivationFunction<Activation::kSelu>{});
    case Activation::kSilu: break;
  }
  // Every path must call it: a GPU compiler keeps what one leaves unset in registers throughout.
  use(ActivationFunction<Activation::kSilu>{});
}

// The neuron input rule f says how a neuron combines its inputs: z is the sum of the terms f(weight
// * input), the bias among them. Each f is multiplicative, f(w a) = f(w) f(a), so z is still a
// matrix product, of operands that went through f one by one.
enum class NeuronInput : int { kSum, kSquares, kMagnitudes };

// Returns f(x) and its derivative. That of |x| is 0 at 0.
template <class T>
LOCKSTEP_PORTABLE ValueAndDerivative<T> term_of(NeuronInput rule, T x) {
  const T zero{};
  const T one = zero + 1.0F;
  if (rule == NeuronInput::kSum) return {x, one};
  if (rule == NeuronInput::kSquares) return {x * x, x + x};
  const T sign = (x > zero ? one : zero) - (x < zero ? one : zero);
  return {sign * x, sign};
}

// Returns a hidden unit as the next layer sees it, by the chain rule.
template <class T>
LOCKSTEP_PORTABLE ValueAndDerivative<T> term_of(NeuronInput rule, ValueAndDerivative<T> unit) {
  const ValueAndDerivative<T> term = term_of(rule, unit.value);
  return {term.value, term.derivative * unit.derivative};
}

}  // namespace lockstep::kernels
