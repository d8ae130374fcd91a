#pragma once

#include "kernels/common/device.hpp"

namespace lockstep::cli {

// From now on the first SIGINT or SIGTERM raises the returned signal. A second one ends the process
// at once, which loses nothing committed.
const kernels::StopSignal& catch_interrupts();

}  // namespace lockstep::cli
