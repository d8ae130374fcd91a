// A CSV file with its delimiter and column names settled.
#pragma once

#include <filesystem>
#include <functional>

#include "studies/csv/blocks.hpp"
#include "studies/csv/options.hpp"
#include "studies/csv/proben.hpp"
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
  const std::optional<ProbenHeader>& proben_header() const { return proben_; }
  const Names& names() const { return names_; }
  // Throws InputError unless exactly one column has this name.
  size_t position_of(const std::string& name) const;
  // Why there is no such column, and what to do.
  std::string explain_absence(const std::string& name) const;

  // It has no more rows than this.
  size_t most_rows() const {
    return std::min(text_.most_lines(), text_.size() / layout_.width + 1);
  }
  CsvBlocks blocks() const { return {text_, layout_, block_bytes_}; }

  using Visit = std::function<void(const std::vector<std::string_view>& cells, size_t line)>;
  // Visits each of a block's rows below the header; all are as wide as names(). Returns the number
  // of its comments that lie among the file's rows.
  size_t for_each_row(const CsvBlock& block, const Visit& visit) const;

  static bool can_detect(char delimiter);

 private:
  bool next_record(CsvScanner& scanner) const;
  void adopt(const ProbenHeader& header);
  void uncomment_header(std::string_view head, const Names& expected);
  bool detect_header(CsvScanner scanner, const Names& expected) const;

  std::string path_;
  TextFile text_;
  CsvLayout layout_;
  bool keeps_empty_rows_;
  size_t block_bytes_;
  size_t first_line_ = 0;  // of the record that gave the width
  bool has_header_ = false;
  std::optional<ProbenHeader> proben_;
  Names names_;
};

}  // namespace lockstep
