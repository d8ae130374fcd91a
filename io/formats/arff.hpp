// Weka's attribute-relation files, dense or sparse.
#pragma once

#include <memory>

#include "io/options.hpp"
#include "io/table_file.hpp"
#include "io/text_file.hpp"

namespace lockstep {

// Whether the first line that is no comment declares a relation or an attribute.
bool starts_as_arff(const TextFile& file);
std::unique_ptr<TableFile> open_arff(TextFile file, const ReadOptions& options);

}  // namespace lockstep
