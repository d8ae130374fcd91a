// These functions write tables as CSV or JSON. Numbers keep every digit.
#pragma once

#include <cstdio>
#include <filesystem>

#include "base/table/table.hpp"

namespace lockstep::cli {

// Writes `comments` after the header. Text that a spreadsheet would take for a formula gets an
// apostrophe in front, and a warning counts such cells.
void write_csv(const Table& table, FILE* to, std::string_view comments = "");
// Writes a list with an object for each row.
void write_json_rows(const Table& table, FILE* to);

// Writes atomically, so that a failure leaves an earlier file whole.
void save_csv(const Table& table, const std::filesystem::path& path);

}  // namespace lockstep::cli
