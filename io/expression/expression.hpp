// A formula over a table's columns, such as abs(Jet_Eta[0]) < 2.5. docs/expressions.md has the
// rules.
#pragma once

#include "io/expression/operations.hpp"
#include "io/table_file.hpp"

namespace lockstep {

// One part of it. Those that it takes come before it.
struct Step {
  enum class Kind {
    kNumber,
    kColumn,
    kMatch,      // whether a column's text is `text`
    kApply,      // an operation, element by element
    kSummarise,  // each row's array
    kElement,    // of the first operand, at the second
  };

  Kind kind;
  double number = 0;
  size_t position = 0;  // of the column
  std::string text;
  const Operation* operation = nullptr;
  const Summary* summary = nullptr;
  std::vector<size_t> operands;
  bool is_array = false;
};

struct Expression {
  std::string text;
  std::vector<Step> steps;  // the last gives a number for each row

  // A column's name is that column, whatever it looks like. Throws InputError.
  static Expression parse(const std::string& text, const TableFile& file);

  // If it is a column and no more.
  std::optional<size_t> position() const;
  // Of the columns that it reads.
  std::vector<size_t> positions() const;
};

}  // namespace lockstep
