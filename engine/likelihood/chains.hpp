// The sampler on a likelihood, in coordinates that a minimum's covariance makes about round.
#pragma once

#include "engine/hmc/group.hpp"
#include "engine/likelihood/hesse.hpp"
#include "engine/likelihood/model.hpp"

namespace lockstep::likelihood {

class PosteriorSampler {
 public:
  PosteriorSampler(Fitter& fitter, const Minimum& minimum);

  // The sampler must outlive the group.
  hmc::Group group_for(const hmc::Settings& settings, kernels::Key key, const Candidate& candidate);
  void advance(std::span<hmc::Group* const> groups, int draws, const kernels::StopSignal& stop);
  // Adds the draws, and a summary of each parameter.
  void report(const hmc::Group& group, FitRecord& record) const;

 private:
  kernels::FitPosterior posterior_in(const double* numbers) const;
  Point parameters_at(const double* coordinates) const;
  std::vector<double> starts_of(int chains, kernels::Key key);

  Fitter& fitter_;
  int size_;
  std::vector<double> numbers_;  // the constraints' centres, and then as FitPosterior lists them
  kernels::GrowingMemory memory_;
  kernels::FitPosterior on_device_{};
  hmc::LegRunner runner_;
};

}  // namespace lockstep::likelihood
