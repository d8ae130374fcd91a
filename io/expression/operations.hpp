// This file defines the operators and functions of expressions. NaN stands for a missing value.
#pragma once

#include <span>

#include "base/text/text.hpp"

namespace lockstep {

struct Operation {
  std::string_view name;
  size_t arity;
  double (*apply)(const double* operands);
  bool accepts_missing = false;  // If it is false, a missing operand makes the result missing.
};

// Turns an array into one number.
struct Reduction {
  std::string_view name;
  double (*apply)(std::span<const double> elements);
};

// These return null if there is no such function.
const Operation* find_operation(std::string_view name, size_t arity);
const Reduction* find_reduction(std::string_view name);

// Returns the names of the operations and reductions, without the operators.
Names function_names();

}  // namespace lockstep
