// Collects one column's cells, and judges whether they are numbers or text.
#pragma once

#include <map>

#include "engine/table.hpp"
#include "studies/csv/options.hpp"

namespace lockstep {

struct ColumnRequest {
  // kVerbatim is text as it is written, with nothing missing and a level for each row.
  enum class Type { kEither, kNumbers, kText, kVerbatim };

  std::string name;
  Type type = Type::kEither;
  bool takes_sentinels = true;  // whether the numbers among CsvOptions::missing count here
  std::string if_text;          // how to declare it text, as the end of "Correct the cell, or ..."
};

class ColumnBuilder {
 public:
  // A cell that does not fit.
  struct Fault {
    size_t row;
    std::string message;
  };

  ColumnBuilder(ColumnRequest request, const CsvOptions& options);

  void add(std::string_view cell);
  // Adds the rows of a later stretch of the column. With a bound on all its rows, the cells so far
  // are never moved.
  void append(const ColumnBuilder& later, size_t most_rows);

  // If it holds mostly text and also numbers, it must be read again as Type::kText.
  bool is_text_with_numbers() const;
  std::optional<Fault> fault() const;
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
  };

  bool is_text() const;
  bool is_sentinel(double number) const;
  void add_number(double number, std::string_view cell);
  void add_word(std::string_view cell);
  int code_of(const std::string& level);

  ColumnRequest request_;
  const CsvOptions* options_;
  std::vector<double> sentinels_;
  size_t rows_ = 0;
  Column column_;  // each of its arrays ends at the last cell of its kind
  std::map<std::string, int> codes_;
  std::map<std::string, Word, std::less<>> spellings_;  // of the cells that add() has seen
  Sighting numbers_, words_, infinite_;
  Sighting dates_, plain_;  // among the numbers
  Sighting dressed_;        // words that look like numbers
};

}  // namespace lockstep
