// A Gaussian mixture on the host, in double.
#pragma once

#include <span>

#include "base/text/text.hpp"
#include "engine/matrix.hpp"
#include "engine/preprocessing/number_map.hpp"
#include "kernels/common/gmm/job.hpp"

namespace lockstep::gmm {

constexpr const char* kFamilyName = "gmm";

// In the order of kernels::Covariance.
const Names& covariance_names();
size_t free_parameters(const kernels::MixtureShape& shape);

struct Component {
  double weight;
  std::vector<double> mean;
  Matrix covariance;
};

using Mixture = std::vector<Component>;

// To and from kernels::MixtureJob::state.
std::vector<double> state_of(const Mixture& mixture, const kernels::MixtureShape& shape);
Mixture mixture_of(std::span<const double> state, const kernels::MixtureShape& shape);

// From standardised units, with the heaviest component first.
Mixture in_own_units(Mixture mixture, std::span<const Scaling> scalings);

// The mean of the covariances, by weight, and that with the spread of the means.
Matrix pooled_covariance(const Mixture& mixture);
Matrix total_covariance(const Mixture& mixture);

// Whether a component has shrunk onto a point or a plane, where the likelihood has no bound: along
// some direction it is far narrower than `reference`, and mostly what the regularisers added.
bool has_collapsed(const Mixture& mixture, const Matrix& reference,
                   std::span<const double> regularisers);

// The fewest events that give a component a covariance of its own with any volume.
int events_to_span(const kernels::MixtureShape& shape);
// Whether a component under `least_weight` is far narrower than the pooled covariance along some
// direction. Among many events, a handful always lie close to some plane by chance.
bool has_sliver(const Mixture& mixture, double least_weight);

}  // namespace lockstep::gmm
