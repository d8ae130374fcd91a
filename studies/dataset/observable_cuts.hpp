// A fit normalises its PDFs over the observables' whole ranges, so no cut may remove a part of
// them.
#pragma once

#include "io/table_file.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep {

// What leaves events out: a cut that is false, or a weight that is 0.
enum class Selection { kCut, kWeight };

// The name of an observable whose range the key takes a part of. A cut's condition that reads one
// must be known to hold all over the ranges. The observables are the spec's features.
std::optional<std::string> observable_under(const Node& key, Selection kind, const DataSpec& spec,
                                            const TableFile& file);

}  // namespace lockstep
