// This file gives a regression its intervals, from its predictions out of fold.
#pragma once

#include "engine/calibration/intervals.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

// The arguments are as for validate(). A study with a `final` section also trains networks that
// predict the errors' size, on the CPU, for about a hundredth of its time. Without finite
// predictions there are no intervals.
std::optional<engine::Intervals> fit_intervals(const Study& study,
                                               std::span<const engine::Sample> held_out,
                                               std::span<const engine::Predictions> predictions);

}  // namespace lockstep::studies
