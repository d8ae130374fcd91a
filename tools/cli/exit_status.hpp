#pragma once

#include <functional>

namespace lockstep::cli {

// Runs the program. A fault in it, or in writing its output, becomes a message and an exit status.
int exit_status_of(const std::function<int()>& program);

}  // namespace lockstep::cli
