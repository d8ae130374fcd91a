// This file opens a data file, whose format is detected from its content.
#pragma once

#include "io/table_file.hpp"

namespace lockstep::io {

struct TableAddress {
  std::filesystem::path path;                   // "-" is standard input.
  std::optional<std::string> tree;              // It names a tree, a sheet, or an .npz file's part.
  std::optional<std::filesystem::path> labels;  // This second file has the same rows.

  // Parses FILE or FILE:TREE. The name of a file that exists is taken whole.
  static TableAddress parse(const std::string& text, const std::filesystem::path& folder = {});
  std::string text() const { return path.string() + (tree ? ":" + *tree : ""); }
};

// Returns whether the path stands for standard input or for a table in memory.
bool names_no_file(const std::filesystem::path& path);

// Returns the values that ReadOptions::format may have.
Names text_formats();

// `expected` names columns that the caller will ask for, which help to find the table in the file.
std::shared_ptr<const TableFile> open_table(const TableAddress& address, const ReadOptions& options,
                                            const Names& expected = {});

}  // namespace lockstep::io
