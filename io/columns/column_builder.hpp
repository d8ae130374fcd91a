// Collects one column's cells, and judges whether they are numbers or text.
#pragma once

#include <map>

#include "base/table/table.hpp"
#include "io/columns/block.hpp"
#include "io/limits.hpp"
#include "io/options.hpp"

namespace lockstep {

struct ColumnRequest {
  // kVerbatim is text as it is written, with nothing missing and a level for each row.
  enum class Type { kEither, kNumbers, kText, kVerbatim };

  std::string name;  // of a column, or an expression
  Type type = Type::kEither;
  bool takes_sentinels = true;  // whether the numbers among ReadOptions::missing count here
  std::string if_text;          // how to declare it text, as the end of "Correct the cell, or ..."
  bool takes_truths = true;     // whether a column of true and false is one of 1 and 0
  size_t most_levels = kMostLevels;
  // What each source gives for it, in place of `name`. An empty one gives 1.
  Names by_source;
};

class ColumnBuilder {
 public:
  // A cell that does not fit.
  struct Fault {
    size_t row;
    std::string message;
  };

  // How a file writes the cells.
  struct Writing {
    char decimal = '.';
    bool is_declared_text = false;  // so that NA is a category
    bool is_literal = false;        // so that 007 is not 7
  };

  // Both must outlive it.
  ColumnBuilder(const ColumnRequest& request, const ReadOptions& options);

  // Once, with a block's cells, which are no arrays.
  void fill(const Cells& cells, Writing writing);
  // Adds the rows of a later stretch of the column. With a bound on all its rows, the cells so far
  // are never moved.
  void append(const ColumnBuilder& later, size_t most_rows);

  size_t bytes() const;
  // One that no later row can mend.
  std::optional<Fault> excess() const;
  std::optional<Fault> fault() const;
  // If it holds mostly text and also numbers, it must be read again as Type::kText.
  bool is_text_with_numbers() const;
  Column take();

 private:
  struct Sighting {
    size_t count = 0;
    size_t first_row = 0;
    std::string first_cell;

    void note(size_t row, std::string_view cell);
    void append(const Sighting& later, size_t rows_before);
  };

  struct Word {
    int code;
    bool is_dressed;
    bool may_be_number;  // a missing one, or a truth
  };

  bool is_text() const;
  bool is_sentinel(double number) const;
  // These return the row's number, or NaN.
  double read_text(std::string_view cell);
  double read_number(double number, std::string_view cell);
  void add_word(std::string_view cell);
  int code_of(const std::string& level);

  const ColumnRequest* request_;
  const ReadOptions* options_;
  std::vector<double> sentinels_;
  Writing writing_;
  size_t rows_ = 0;
  Column column_;  // each of its arrays may end at the last cell of its kind
  size_t level_bytes_ = 0;
  std::map<std::string, int> codes_;
  std::map<std::string, Word, std::less<>> spellings_;  // of the cells that fill() has seen
  Sighting numbers_, words_, infinite_, too_long_;
  Sighting dates_;    // among the numbers
  Sighting plain_;    // the other numbers
  Sighting truths_;   // which are kept both as numbers and as text
  Sighting dressed_;  // words that look like numbers
};

}  // namespace lockstep
