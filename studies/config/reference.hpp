// This file writes the reference page of study files.
#pragma once

#include <string>

namespace lockstep::studies {

// Returns every key, method, hyperparameter and metric as Markdown. docs/reference/keys.md is a
// copy.
std::string reference_page();

}  // namespace lockstep::studies
