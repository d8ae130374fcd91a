// Fits and mixtures on the CPU. Threads take the jobs from a queue, and one that finds it empty
// takes parts of the others' events.
#pragma once

#include "kernels/common/device.hpp"
#include "kernels/cpu/density_routines.hpp"

namespace lockstep::kernels {

std::unique_ptr<FitKernels> make_cpu_fit_kernels(const Formula& formula,
                                                 const DensityRoutines& routines, int threads);

void fit_cpu_mixtures(std::span<const MixtureJob> jobs, const DensityRoutines& routines,
                      int threads, const StopSignal& stop);

}  // namespace lockstep::kernels
