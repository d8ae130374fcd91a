// This function measures the CPU's peak arithmetic rate, against which training rates are compared.
#pragma once

#include "kernels/common/device.hpp"

namespace lockstep::bench {

// Times float32 multiply-adds in registers, with the device's instruction set and threads.
double peak_gflops(const kernels::Device& cpu);

}  // namespace lockstep::bench
