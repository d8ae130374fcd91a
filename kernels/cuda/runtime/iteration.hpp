// Likelihood fits and mixtures both iterate from the host, with two launches for each step. This
// header has what their launchers share.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels::cuda {

constexpr int kStepsPerPoll = 8;

// Returns the progress of each job, which progress_of(job) points to. It must all lie in one array,
// in any order, so that one copy fetches it.
template <class Job, class ProgressOf>
auto fetch_progress(Device& device, std::span<const Job> jobs, ProgressOf progress_of) {
  const auto [lowest, highest] = std::ranges::minmax_element(jobs, {}, progress_of);
  auto* first = progress_of(*lowest);
  using Progress = std::remove_pointer_t<decltype(first)>;
  std::vector<Progress> array(progress_of(*highest) - first + 1);
  device.download(array.data(), first, array.size() * sizeof(Progress));
  std::vector<Progress> of_jobs;
  of_jobs.reserve(jobs.size());
  for (const Job& job : jobs) of_jobs.push_back(array[progress_of(job) - first]);
  return of_jobs;
}

}  // namespace lockstep::kernels::cuda
