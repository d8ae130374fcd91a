// The two formats that list each event's inputs and then its outputs, with blanks between them.
#pragma once

#include <memory>

#include "io/options.hpp"
#include "io/table_file.hpp"
#include "io/text_file.hpp"

namespace lockstep {

// PROBEN1's .dt files (Prechelt, 1994) have seven lines of KEY=COUNT above the numbers.
bool starts_as_proben(const TextFile& file);
std::unique_ptr<TableFile> open_proben(TextFile file, const ReadOptions& options);

// FANN's training files have the counts of events, inputs and outputs. Throws InputError if the
// file could as well be a table of three columns.
bool starts_as_fann(const TextFile& file);
std::unique_ptr<TableFile> open_fann(TextFile file, const ReadOptions& options);

}  // namespace lockstep
