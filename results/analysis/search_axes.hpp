// What a stored study searched, and the scale on which its scores are best seen.
#pragma once

#include "results/store/trial_table.hpp"

namespace lockstep {

// The hyperparameters that the study gives a choice of values, and that some trial has.
Names searched_parameters(const StudyRecord& study, const TrialTable& trials);

struct SearchAxis {
  const Column* column;  // of the TrialTable
  bool is_log = false;
};

// Those of them that differ among the trials. Where there are too many networks to tell apart,
// their depth and mean width stand for them.
std::vector<SearchAxis> search_axes(const StudyRecord& study, const TrialTable& trials);

// From the best of these values to the worst that is no outlier, which is one that is among the
// worst tenth and over four times as far from the best as three quarters are. NaN is left out.
Extent without_outliers(std::vector<double> values, Direction direction);

}  // namespace lockstep
