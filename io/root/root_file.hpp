// This file reads a TTree or an RNTuple as a table.
#pragma once

#include "io/file_bytes.hpp"
#include "io/table_file.hpp"

namespace lockstep::io {

constexpr std::string_view kRootSignature{"root\0", 5};

// Without a `tree`, it opens the file's only one, or else ReadOptions::default_tree.
std::shared_ptr<TableFile> open_root(const FileBytes& bytes, const std::optional<std::string>& tree,
                                     const ReadOptions& options);

}  // namespace lockstep::io
