// The final model's part of a summary.
#pragma once

#include "results/records.hpp"

namespace lockstep::cli {

void print_conclusion(const Conclusion& conclusion, const MetricInfo& metric);

}  // namespace lockstep::cli
