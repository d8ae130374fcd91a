// Turns one source's blocks into stretches of the requested columns.
#pragma once

#include "io/columns/rows.hpp"
#include "io/expression/expression.hpp"

namespace lockstep {

// What was passed over, and is worth a warning.
struct Omissions {
  size_t comments = 0;
  size_t undecided = 0;                     // rows that a cut left out for want of a value
  std::map<std::string, size_t> undefined;  // rows, by expression

  void add(const Omissions& later);
  Names notes(const std::string& path) const;
};

// Consecutive rows.
struct Stretch {
  std::vector<ColumnBuilder> builders;
  std::vector<size_t> places;
  Omissions omissions;
};

class SourceReader {
 public:
  // For the source at `index`. Throws InputError for a request or a cut that its file cannot meet.
  SourceReader(const RowSource& source, size_t index, std::span<const ColumnRequest> requests,
               const ReadOptions& options);

  const TableFile& file() const { return *file_; }
  // Threads may call it at once.
  Stretch read(size_t index) const;

 private:
  void apply_cuts(Block& block, Omissions& omissions) const;

  const TableFile* file_;
  std::span<const ColumnRequest> requests_;
  const ReadOptions* options_;
  std::vector<Expression> cuts_;
  std::vector<Expression> expressions_;  // for each request
  std::vector<size_t> positions_;        // of the columns that any of these reads, rising
};

}  // namespace lockstep
