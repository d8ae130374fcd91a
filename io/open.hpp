// Opens a data file, whose format is told from its content.
#pragma once

#include <filesystem>
#include <memory>

#include "io/options.hpp"
#include "io/table_file.hpp"

namespace lockstep {

struct TableAddress {
  std::filesystem::path path;                   // "-" is standard input
  std::optional<std::string> tree;              // of a ROOT file, or the part of an .npz file
  std::optional<std::filesystem::path> labels;  // a second file with the same rows

  // FILE or FILE:TREE. The name of a file that exists is taken whole.
  static TableAddress parse(const std::string& text, const std::filesystem::path& folder = {});
  std::string text() const { return path.string() + (tree ? ":" + *tree : ""); }
};

// Whether it stands for standard input, or for a LentTable.
bool names_no_file(const std::filesystem::path& path);

// What ReadOptions::format may be.
Names text_formats();

// `expected` are columns that the caller will ask for, which help to find the table in the file.
std::shared_ptr<const TableFile> open_table(const TableAddress& address, const ReadOptions& options,
                                            const Names& expected = {});

}  // namespace lockstep
