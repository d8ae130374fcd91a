// These diagnostics say whether chains have mixed. They follow Vehtari, Gelman, Simpson, Carpenter
// and Bürkner, "Rank-normalization, folding, and localization" (2021).
#pragma once

#include <span>

namespace lockstep::engine::hmc {

constexpr int kMinDraws = 4;  // Each chain needs so many.

struct Diagnostics {
  double mean, sd;
  // It is the worse rank-normalised split R-hat of the draws and of the folded draws.
  double r_hat;
  double ess_bulk;
  double ess_tail;  // It is the lower ESS of the 5% and the 95% quantile.
  double mc_error;  // It is the Monte Carlo standard error of the mean.
  // This is the bulk ESS with each chain centred on its own mean, as if all were in one mode.
  double ess_within;
  // This compares up to four groups of chains (Margossian et al., 2024). It is NaN for one chain.
  double nested_r_hat;
};

// `draws` is [chain][draw]. A constant chain gives an ESS of 0, and an infinite R-hat and error.
Diagnostics diagnose(std::span<const double> draws, size_t chains);

}  // namespace lockstep::engine::hmc
