// A fit normalises its PDFs over the observables' whole ranges, so no cut may remove a part of
// them.
#pragma once

#include "studies/file/data_section.hpp"
#include "studies/tables/table_file.hpp"

namespace lockstep {

// The name of an observable that one of the cut's conditions reads, unless that condition holds all
// over the ranges. The observables are the spec's features.
std::optional<std::string> observable_under(const Node& cut, const DataSpec& spec,
                                            const TableFile& file);

}  // namespace lockstep
