// This file declares the readers of the text formats. Each starts_as function detects one format.
#pragma once

#include "io/table_file.hpp"
#include "io/text_file.hpp"

namespace lockstep::io {

// A record that holds the `expected` names is a header, whatever else it holds.
std::unique_ptr<TableFile> open_csv(TextFile file, const ReadOptions& options,
                                    const Names& expected);

// Returns whether the first line that is no comment declares a relation or an attribute.
bool starts_as_arff(const TextFile& file);
std::unique_ptr<TableFile> open_arff(TextFile file, const ReadOptions& options);

bool starts_as_json(const TextFile& file);
// Among lists of several lengths, it reads those that are as long as the `expected` columns.
std::unique_ptr<TableFile> open_json(const TextFile& file, const ReadOptions& options,
                                     const Names& expected);

// PROBEN1's .dt files (Prechelt, 1994) have seven lines of KEY=COUNT above the numbers.
bool starts_as_proben(const TextFile& file);
std::unique_ptr<TableFile> open_proben(TextFile file, const ReadOptions& options);

// FANN's training files start with the counts of events, inputs and outputs. Throws InputError if
// the file could as well be a table of three columns.
bool starts_as_fann(const TextFile& file);
std::unique_ptr<TableFile> open_fann(TextFile file, const ReadOptions& options);

}  // namespace lockstep::io
