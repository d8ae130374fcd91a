// The CPU's peak rate of arithmetic, of which a training rate is a share.
#pragma once

#include "kernels/common/device.hpp"

namespace lockstep::bench {

// Float32 multiplications and additions in registers, with a CPU device's instructions and threads.
double peak_gflops(const kernels::Device& cpu);

}  // namespace lockstep::bench
