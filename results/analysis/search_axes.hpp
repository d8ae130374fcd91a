// These functions find what a stored study searched, and the range in which to plot its scores.
#pragma once

#include "results/store/trial_table.hpp"

namespace lockstep::results {

// Returns the hyperparameters for which the study gives a choice, and that some trial has.
Names searched_parameters(const StudyRecord& study, const TrialTable& trials);

struct SearchAxis {
  const Column* column;  // It points into the TrialTable.
  bool is_log = false;
};

// Returns those of them that differ among the trials. Where there are too many networks to tell
// apart, their depth and mean width stand for them.
std::vector<SearchAxis> search_axes(const StudyRecord& study, const TrialTable& trials);

// Returns the range from the best value to the worst that is not an outlier, and ignores NaN. An
// outlier is among the worst tenth, and over four times as far from the best as the third quartile.
Extent without_outliers(std::vector<double> values, engine::Direction direction);

}  // namespace lockstep::results
