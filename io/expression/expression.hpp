// This file parses formulas over a table's columns, such as abs(Jet_Eta[0]) < 2.5.
// docs/reference/expressions.md has the rules.
#pragma once

#include "base/expression/syntax.hpp"
#include "io/table_file.hpp"

namespace lockstep::io {

using expressions::Operation;
using expressions::Reduction;
using expressions::Step;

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
