// This samples a likelihood's posterior, in coordinates that a minimum's covariance whitens.
//
// A weighted likelihood is no probability of the events, and its posterior has the wrong spread.
// So its draws are mapped back to parameters through the covariance that is corrected for the
// weights: the open-faced sandwich of Shaby (2014).
#pragma once

#include "engine/families/likelihood/fitting/hesse.hpp"
#include "engine/families/likelihood/model.hpp"
#include "engine/hmc/chain_group.hpp"

namespace lockstep::engine::likelihood {

class PosteriorSampler {
 public:
  PosteriorSampler(Fitter& fitter, const Minimum& minimum);

  // The sampler must outlive the group.
  hmc::ChainGroup group_for(const hmc::Settings& settings, kernels::Key key,
                            const Candidate& candidate);
  void advance(std::span<hmc::ChainGroup* const> groups, int draws,
               const kernels::StopSignal& stop);
  // Adds the draws, and a summary of each parameter.
  void report(const hmc::ChainGroup& group, FitRecord& record) const;

 private:
  kernels::LikelihoodPosterior posterior_in(const double* numbers) const;
  Point parameters_at(std::span<const double> numbers, const double* coordinates) const;
  std::vector<double> starts_of(int chains, kernels::Key key);

  Fitter& fitter_;
  int size_;
  // They are the constraints' centres, and then as LikelihoodPosterior lists them.
  std::vector<double> numbers_;
  // This is laid out alike, and maps draws to the reported parameters.
  std::vector<double> reported_;
  kernels::GrowableBuffer memory_;
  kernels::LikelihoodPosterior on_device_;
  hmc::SegmentRunner runner_;
};

}  // namespace lockstep::engine::likelihood
