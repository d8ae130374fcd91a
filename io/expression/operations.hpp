// The operators and functions of expressions. NaN stands for a missing value.
#pragma once

#include <span>

#include "base/text/text.hpp"

namespace lockstep {

struct Operation {
  std::string_view name;
  size_t arity;
  double (*apply)(const double* operands);
  bool takes_missing = false;  // if not, a missing operand makes the result missing
};

// One number from an array.
struct Summary {
  std::string_view name;
  double (*apply)(std::span<const double> elements);
};

// Null if there is none.
const Operation* find_operation(std::string_view name, size_t arity);
const Summary* find_summary(std::string_view name);

// Of both kinds, without the operators.
Names function_names();

}  // namespace lockstep
