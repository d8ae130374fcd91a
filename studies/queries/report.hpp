// This file gathers what a study's HTML report shows.
#pragma once

#include "results/store/reader.hpp"

namespace lockstep::studies {

// Returns the text of the page. It needs only the database.
std::string report_of(const results::StudyReader& reader);

}  // namespace lockstep::studies
