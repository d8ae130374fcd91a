// A Mixture is a Gaussian mixture on the host, in double.
#pragma once

#include <span>

#include "base/text/text.hpp"
#include "engine/matrix.hpp"
#include "engine/preprocessing/numeric_transform.hpp"
#include "kernels/common/gmm/job.hpp"

namespace lockstep::engine::gmm {

constexpr const char* kFamilyName = "gmm";

// The names are in the order of kernels::Covariance.
const Names& covariance_names();
size_t free_parameters(const kernels::GmmShape& shape);

struct Component {
  double weight;
  std::vector<double> mean;
  Matrix covariance;
};

using Mixture = std::vector<Component>;

// These convert to and from kernels::GmmJob::state.
std::vector<double> state_of(const Mixture& mixture, const kernels::GmmShape& shape);
Mixture mixture_of(std::span<const double> state, const kernels::GmmShape& shape);

// Converts from standardised units, and puts the heaviest component first.
Mixture in_data_units(Mixture mixture, std::span<const Scaling> scalings);

// The pooled covariance is the weighted mean of the components'. The total adds that of the means.
Matrix pooled_covariance(const Mixture& mixture);
Matrix total_covariance(const Mixture& mixture);

// Returns whether a component has shrunk onto a point or a plane, where the likelihood has no
// bound. Along some direction it is then far narrower than `reference`, and mostly regulariser.
bool has_collapsed(const Mixture& mixture, const Matrix& reference,
                   std::span<const double> regularisers);

// Returns the fewest events that give a component a covariance of its own with any volume.
int min_events_per_component(const kernels::GmmShape& shape);
// Returns whether a component lighter than `min_weight` is far narrower than the pooled covariance
// along some direction. Among many events, a handful always lie close to some plane by chance.
bool has_degenerate_component(const Mixture& mixture, double min_weight);

}  // namespace lockstep::engine::gmm
