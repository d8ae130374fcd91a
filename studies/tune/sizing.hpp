// This file divides a time budget among the size of a model, the search and the finalists.
#pragma once

#include "studies/study.hpp"

namespace lockstep {

constexpr double kDefaultTuningSeconds = 30;

// Returns keys of a study file, for a study that has only its events so far. With `trials` alone,
// nothing is timed, and the models are sized as for the default time.
Json size_tuning(const Study& study, const kernels::Device& device, std::optional<double> seconds,
                 std::optional<int64_t> trials, bool for_tmva);

}  // namespace lockstep
