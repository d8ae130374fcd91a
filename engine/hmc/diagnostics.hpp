// Whether chains have mixed, and what their draws are worth. After Vehtari, Gelman, Simpson,
// Carpenter and Bürkner, "Rank-normalization, folding, and localization" (2021).
#pragma once

#include <span>

namespace lockstep::hmc {

constexpr int kFewestDraws = 4;  // in each chain

struct Diagnostics {
  double mean, sd;
  double r_hat;  // rank-normalised and split: the worse of the draws' and the folded draws'
  double ess_bulk;
  double ess_tail;  // the lesser of the 5% and the 95% quantile's
  double mc_error;  // of the mean
  // The bulk size with each chain centred on its own mean, as if all were in one mode.
  double ess_within;
};

// `draws` is [chain][draw]. If a chain never changes, the sample sizes are 0, and R-hat and the
// error are infinite.
Diagnostics diagnose(std::span<const double> draws, size_t chains);

}  // namespace lockstep::hmc
