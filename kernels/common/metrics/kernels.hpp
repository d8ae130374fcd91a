// Each back end looks up batches of quantiles through this entry point. It is host code.
#pragma once

#include "kernels/common/dispatch.hpp"
#include "kernels/common/metrics/quantiles.hpp"

namespace lockstep::kernels {

LOCKSTEP_BACKEND_FUNCTION(look_up, void(Device&, const LookUpJob&))

}  // namespace lockstep::kernels
