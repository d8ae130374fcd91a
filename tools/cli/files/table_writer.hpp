// Writes tables of events. Numbers keep every digit.
#pragma once

#include <cstdio>
#include <filesystem>

#include "base/table/table.hpp"

namespace lockstep::cli {

// Text that a spreadsheet would take for a formula gets an apostrophe in front.
void write_csv(const Table& table, FILE* to);
// The same, with these lines after the header.
void write_annotated_csv(const Table& table, FILE* to, std::string_view lines);
// A list with an object for each row.
void write_json_rows(const Table& table, FILE* to);

// Through a temporary file, so that a failure leaves an earlier file whole.
void save_csv(const Table& table, const std::filesystem::path& path);

}  // namespace lockstep::cli
