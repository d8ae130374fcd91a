#pragma once

#include <string>

namespace lockstep {

// Every key, method, hyperparameter and metric, as Markdown. docs/reference.md is a copy.
std::string reference_page();

}  // namespace lockstep
