// This file evaluates expressions for the rows of a block.
#pragma once

#include "io/expression/expression.hpp"

namespace lockstep::io {

struct Evaluated {
  std::vector<double> numbers;  // NaN marks a missing value.
  // It counts the rows whose cells are there but give no result, as for log(-1).
  size_t undefined = 0;
};

// An expression needs a number, and a cell of this column is none.
struct UnreadableOperand : InputError {
  UnreadableOperand(const std::string& message, std::string name)
      : InputError(message), column(std::move(name)) {}

  std::string column;
};

class BlockEvaluator {
 public:
  // The block holds the file's columns at these ascending positions.
  BlockEvaluator(const TableFile& file, const ReadOptions& options,
                 std::span<const size_t> positions, const Block& block);

  const Cells& cells_at(size_t position) const;
  // Throws UnreadableOperand, and InputError for arrays of different lengths.
  Evaluated evaluate(const Expression& expression) const;

 private:
  bool is_missing_text(std::string_view cell, size_t position) const;
  Cells numbers_at(size_t position, const Expression& expression) const;
  Cells matches(const Step& step) const;
  std::vector<size_t> common_ends(const Step& step, std::span<const Cells> values,
                                  const Expression& expression) const;
  Cells apply(const Step& step, std::span<const Cells> values, const Expression& expression,
              std::vector<bool>& undefined) const;

  const TableFile& file_;
  const ReadOptions& options_;
  std::span<const size_t> positions_;
  const Block& block_;
  std::vector<double> sentinels_;
};

}  // namespace lockstep::io
