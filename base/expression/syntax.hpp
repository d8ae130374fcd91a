// This file parses expressions, over a table's columns or a fit's parameters.
// docs/reference/expressions.md has the rules.
#pragma once

#include <optional>
#include <span>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace lockstep::expressions {

// Describes an operator or a function. NaN stands for a missing value.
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

// A step is one node of an expression. Its operands are earlier steps.
struct Step {
  enum class Kind {
    kNumber,
    kColumn,
    kMatch,    // It tests whether a column's text is `text`.
    kApply,    // It applies an operation element by element.
    kReduce,   // It reduces each row's array to a number.
    kElement,  // It indexes the first operand by the second.
  };

  Kind kind;
  double number = 0;
  size_t position = 0;  // It is the column's position in the scope.
  std::string text;
  const Operation* operation = nullptr;
  const Reduction* reduction = nullptr;
  std::vector<size_t> operands;
  bool is_array = false;
};

// A scope says what the names in an expression stand for.
class Scope {
 public:
  // A message would say that "events.csv" has no such "column".
  Scope(std::string owner_name, std::string noun_of_names)
      : owner(std::move(owner_name)), noun(std::move(noun_of_names)) {}
  virtual ~Scope() = default;

  virtual const Names& names() const = 0;
  virtual bool has(std::string_view name) const = 0;
  // Returns the step that reads a name. Throws InputError if it cannot be read.
  virtual Step step_of(const std::string& name) const = 0;
  virtual std::string explain_absence(const std::string& name) const = 0;
  // Returns the number that a text in quotes stands for, as a date does.
  virtual std::optional<double> number_of(const std::string& /*text*/) const {
    return std::nullopt;
  }

  const std::string owner, noun;
};

// The last step gives the result. A name stands for itself, whatever it looks like. Throws
// InputError.
std::vector<Step> parse(const std::string& text, const Scope& scope);

}  // namespace lockstep::expressions
