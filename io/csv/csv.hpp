// Text with a row in each line, and a delimiter between its cells.
#pragma once

#include <memory>

#include "io/options.hpp"
#include "io/table_file.hpp"
#include "io/text_file.hpp"

namespace lockstep {

// A record that holds the `expected` names is a header, whatever else it holds.
std::unique_ptr<TableFile> open_csv(TextFile file, const ReadOptions& options,
                                    const Names& expected);

}  // namespace lockstep
