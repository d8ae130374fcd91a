// Works expressions out for the rows of a block.
#pragma once

#include "io/expression/expression.hpp"
#include "io/options.hpp"

namespace lockstep {

struct Evaluated {
  std::vector<double> numbers;  // NaN where missing
  // The rows that are missing for want of a result, as of log(-1), rather than of a cell.
  size_t undefined = 0;
};

class BlockEvaluator {
 public:
  // The block's columns are those at these rising positions in the file.
  BlockEvaluator(const TableFile& file, const ReadOptions& options,
                 std::span<const size_t> positions, const Block& block);

  const Cells& cells_at(size_t position) const;
  // Throws InputError for a cell that is no number, and for arrays of unlike lengths.
  Evaluated evaluate(const Expression& expression) const;

 private:
  std::string place(size_t row) const;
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

}  // namespace lockstep
