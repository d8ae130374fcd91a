// A derived value is one operation of a formula of a fit's parameters.
#pragma once

#include "kernels/common/portable.hpp"

namespace lockstep::kernels {

// Those from kNegate on have one operand.
enum class Operator {
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kPow,
  kMin,
  kMax,
  kHypot,
  kAtan2,
  kNegate,
  kAbs,
  kSqrt,
  kExp,
  kLog,
  kSin,
  kCos,
  kTan,
  kAtan,
  kTanh
};

struct DerivedValue {
  Operator operation;
  int left, right;  // These are indices of earlier values.
};

struct WithPartials {
  double value, by_left, by_right;

  // This is the chain rule. A partial derivative by a constant need not exist.
  LOCKSTEP_PORTABLE double tangent(double left, double right) const {
    return (left == 0 ? 0 : left * by_left) + (right == 0 ? 0 : right * by_right);
  }
};

LOCKSTEP_PORTABLE WithPartials apply(Operator operation, double a, double b) {
  switch (operation) {
    case Operator::kAdd: return {a + b, 1, 1};
    case Operator::kSubtract: return {a - b, 1, -1};
    case Operator::kMultiply: return {a * b, b, a};
    case Operator::kDivide: return {a / b, 1 / b, -a / (b * b)};
    case Operator::kPow: return {pow(a, b), b * pow(a, b - 1), a == 0 ? 0 : pow(a, b) * log(a)};
    case Operator::kMin: return b < a ? WithPartials{b, 0, 1} : WithPartials{a, 1, 0};
    case Operator::kMax: return a < b ? WithPartials{b, 0, 1} : WithPartials{a, 1, 0};
    case Operator::kHypot: return {hypot(a, b), a / hypot(a, b), b / hypot(a, b)};
    case Operator::kAtan2: return {atan2(a, b), b / (a * a + b * b), -a / (a * a + b * b)};
    case Operator::kNegate: return {-a, -1, 0};
    case Operator::kAbs: return {fabs(a), a < 0 ? -1.0 : 1.0, 0};
    case Operator::kSqrt: return {sqrt(a), 0.5 / sqrt(a), 0};
    case Operator::kExp: return {exp(a), exp(a), 0};
    case Operator::kLog: return {log(a), 1 / a, 0};
    case Operator::kSin: return {sin(a), cos(a), 0};
    case Operator::kCos: return {cos(a), -sin(a), 0};
    case Operator::kTan: return {sin(a) / cos(a), 1 / square(cos(a)), 0};
    case Operator::kAtan: return {atan(a), 1 / (1 + a * a), 0};
    case Operator::kTanh: break;
  }
  return {tanh(a), 1 - square(tanh(a)), 0};
}

}  // namespace lockstep::kernels
