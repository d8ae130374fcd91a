#pragma once

#include "results/store/reader.hpp"

namespace lockstep {

// The text of an HTML page. It needs the database alone.
std::string report_of(const StudyReader& reader);

}  // namespace lockstep
