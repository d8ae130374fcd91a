// This file reads the formats that a server opens: ROOT, Parquet, Arrow and Excel.
#pragma once

#include "io/file_bytes.hpp"
#include "io/table_file.hpp"

namespace lockstep::io {

constexpr std::string_view kRootSignature{"root\0", 5};

// Without a `tree`, it opens the file's only one, or else ReadOptions::default_tree.
std::shared_ptr<TableFile> open_root(const FileBytes& bytes, const std::optional<std::string>& tree,
                                     const ReadOptions& options);

// Returns whether the file is Parquet, or Arrow in its file or stream format.
bool is_arrow_table(const FileBytes& bytes);
std::shared_ptr<TableFile> open_arrow_table(const FileBytes& bytes, const ReadOptions& options);

bool is_parquet_folder(const std::filesystem::path& path);
std::shared_ptr<TableFile> open_parquet_folder(const std::filesystem::path& path,
                                               const ReadOptions& options);

bool is_workbook(const FileBytes& bytes);
// Returns a sheet as CSV in UTF-8, with a line for each row. It is chosen as a tree is.
FileBytes sheet_as_csv(const FileBytes& bytes, const std::optional<std::string>& sheet,
                       const ReadOptions& options);

}  // namespace lockstep::io
