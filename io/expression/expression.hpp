// This file parses formulas over a table's columns, such as abs(Jet_Eta[0]) < 2.5.
// docs/expressions.md has the rules.
#pragma once

#include "io/table_file.hpp"

namespace lockstep::io {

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
  size_t position = 0;  // It is the column's position in the file.
  std::string text;
  const Operation* operation = nullptr;
  const Reduction* reduction = nullptr;
  std::vector<size_t> operands;
  bool is_array = false;
};

struct Expression {
  std::string text;
  std::vector<Step> steps;  // The last step gives a number for each row.

  // A column's name stands for that column, whatever it looks like. Throws InputError.
  static Expression parse(const std::string& text, const TableFile& file);

  // Returns the column's position if the expression is just one column.
  std::optional<size_t> position() const;
  // Returns the positions of all the columns that it reads.
  std::vector<size_t> positions() const;
};

}  // namespace lockstep::io
