// Each back end fits Gaussian mixtures through this entry point. It is host code.
#pragma once

#include "kernels/common/dispatch.hpp"
#include "kernels/common/gmm/job.hpp"

namespace lockstep::kernels {

// Runs the jobs side by side, until they need no more passes or the signal is raised. Their
// progress must be one array.
LOCKSTEP_BACKEND_FUNCTION(fit_gmms, void(Device&, std::span<const GmmJob>, const StopSignal&))

}  // namespace lockstep::kernels
