// This file finds cuts that would bias a fit, whose PDFs are normalised over the whole ranges.
#pragma once

#include "io/table_file.hpp"
#include "studies/config/data_section.hpp"

namespace lockstep::studies {

// An event is left out by a cut that is false, or by a weight that is 0.
enum class Selection { kCut, kWeight };

// Returns an observable, among the spec's features, whose range the key may cut into. A condition
// that reads an observable is accepted only if it is known to hold all over the ranges.
std::optional<std::string> observable_under(const Node& key, Selection kind, const DataSpec& spec,
                                            const io::TableFile& file);

}  // namespace lockstep::studies
