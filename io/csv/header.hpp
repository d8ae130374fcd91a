// Whether a record names the columns beneath it.
#pragma once

#include <span>

#include "io/csv/sample.hpp"

namespace lockstep {

using Records = std::span<const CsvRecord>;

// Neither missing, nor a number, nor a date.
bool is_word(std::string_view cell);
bool holds_only_words(const CsvRecord& record);

// Without the # that may come before the first.
Names header_names(Names cells);
// An expression among the expected names need not be there.
bool holds_expected(const CsvRecord& record, const Names& expected);

// What the cells beneath say of one cell of a first record.
struct ColumnEvidence {
  size_t numbers = 0;
  size_t words = 0;
  bool has_fractions = false;
  bool first_recurs = false;
};

// From the rows that are as wide as `first`.
std::vector<ColumnEvidence> evidence_of(const Names& first, Records rows);

// Of the first record. None if it could be either.
std::optional<bool> judge_header(Records table);

// R's write.table starts each row with a name of its own, and leaves that column out of the header.
bool omits_row_names(Records table);

}  // namespace lockstep
