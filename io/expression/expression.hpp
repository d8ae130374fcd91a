// This file parses formulas over a table's columns, such as abs(Jet_Eta[0]) < 2.5.
// docs/expressions.md has the rules.
#pragma once

#include "io/expression/operations.hpp"
#include "io/table_file.hpp"

namespace lockstep {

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
  const Reduction* summary = nullptr;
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

}  // namespace lockstep
