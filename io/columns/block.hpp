// This file defines a block: consecutive rows of some columns, as a file holds them.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <vector>

namespace lockstep::io {

// Holds a text, a number or an array of numbers for each row.
struct Cells {
  std::vector<std::string_view> texts;
  std::vector<double> numbers;  // NaN marks a missing value.
  std::vector<size_t> ends;     // Each row's array ends at this index of `numbers`.
  std::vector<bool> quoted;     // It marks the texts that were in quotes, up to the last of them.

  bool is_quoted(size_t row) const { return row < quoted.size() && quoted[row]; }
  void mark_last_quoted() {
    quoted.resize(texts.size() - 1);
    quoted.push_back(true);
  }
  bool is_array() const { return !ends.empty(); }
  size_t start_of(size_t row) const { return row == 0 ? 0 : ends[row - 1]; }
  Cells select(std::span<const size_t> rows) const;
};

// A block's texts point into its own storage, so it can be moved but not copied.
class Block {
 public:
  explicit Block(size_t width = 0) : columns(width) {}
  Block(Block&&) noexcept = default;
  Block& operator=(Block&&) = default;
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  size_t rows() const { return row_ids.size(); }
  // Stores the text, and returns a view that lasts as long as the block.
  std::string_view hold(std::string text) { return storage_.emplace_back(std::move(text)); }
  // Returns the integers as numbers, or all as text if a double would round one.
  Cells of_integers(std::span<const uint64_t> bits, bool is_signed);
  // Gives the block `count` rows with consecutive identifiers.
  void number_rows(size_t first, size_t count);
  void keep(std::span<const size_t> rows);

  std::vector<Cells> columns;
  std::vector<size_t> row_ids;  // Each is a row's line, entry or number in the file.
  size_t comments = 0;          // It counts the comment lines among the rows.
  size_t hashed_rows = 0;       // It counts the rows that start as a comment does.

 private:
  std::deque<std::string> storage_;
};

}  // namespace lockstep::io
