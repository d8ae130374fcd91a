// What `tune` took a table to be, on stderr.
#pragma once

#include "studies/study.hpp"

namespace lockstep::cli {

void print_assumptions(const Study& study);

}  // namespace lockstep::cli
