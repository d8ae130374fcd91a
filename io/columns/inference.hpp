// This file infers a column's type from its cells, by the same rules for every source.
// docs/reference/columns.md states them.
#pragma once

#include "io/table_file.hpp"

namespace lockstep::io {

// A survey holds a column's cells before its type is known.
struct ColumnSurvey {
  // Its numbers are the plain numbers, the dates in ISO 8601 and the Booleans. Its levels are all
  // other texts, and the Booleans too. Each array may end at the last cell of its kind.
  Column column;
  size_t numbers = 0, dates = 0, booleans = 0;  // These count such cells.
  size_t padded = 0;                            // So many of the numbers are written like 007.
  char decimal = '.';
  bool is_cut_short =
      false;  // If it is set, there were too many levels, and only the first remain.

  void add_counts(const ColumnSurvey& later);
};

// Holds what is known of a column beside its cells.
struct ColumnFacts {
  std::string name;
  std::optional<ColumnType> type;  // If it is given, only the format is inferred.
  bool must_be_numeric = false;
  bool is_declared_text = false;
  bool has_first_edition_cells = false;
};

// Cells that do not fit the result are left for the reader to refuse. Throws InputError for dates
// that could be in two orders.
ColumnSchema infer_schema(const ColumnSurvey& survey, const ColumnFacts& facts);

}  // namespace lockstep::io
