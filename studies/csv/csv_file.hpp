// A CSV file in memory, with its delimiter and column names settled.
#pragma once

#include <filesystem>

#include "studies/csv/options.hpp"
#include "studies/csv/scanner.hpp"

namespace lockstep {

// The name of a column that the file does not name: column_0, column_1, ...
std::string positional_name(size_t position);

class CsvFile {
 public:
  // A first record that holds all the `expected` names is a header, whatever else it holds.
  CsvFile(const std::filesystem::path& path, const CsvOptions& options, const Names& expected);

  const std::string& path() const { return path_; }
  bool has_header() const { return has_header_; }
  const Names& names() const { return names_; }
  // Throws InputError unless exactly one column has this name.
  size_t position_of(const std::string& name) const;
  // Why there is no such column, and what to do.
  std::string explain_absence(const std::string& name) const;

  // Calls visit(cells, line) for each record below the header. All are as wide as names().
  template <class Visit>
  void for_each_row(Visit visit) const {
    CsvScanner scanner(text_, delimiter_);
    if (has_header_) next_record(scanner);
    while (next_record(scanner)) visit(scanner.cells(), scanner.line());
  }

 private:
  bool next_record(CsvScanner& scanner) const;
  bool detect_header(const Names& expected) const;

  std::string path_, text_;
  char delimiter_;
  size_t width_ = 0;
  size_t first_line_ = 0;  // of the record that gave the width
  bool has_header_ = false;
  Names names_;
};

}  // namespace lockstep
