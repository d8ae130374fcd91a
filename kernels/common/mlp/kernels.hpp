// What a back end does for the MLPs of one problem. Jobs are in host memory and point into the
// device's.
#pragma once

#include <climits>
#include <span>

#include "kernels/common/device.hpp"
#include "kernels/common/mlp/job.hpp"

namespace lockstep::kernels {

class MlpKernels {
 public:
  virtual ~MlpKernels() = default;

  virtual size_t scratch_floats(const Shape& shape, int batch_size) const = 0;
  // In events; a batch_size past the whole epoch counts as the epoch.
  virtual int longest_batch() const { return INT_MAX; }
  // How many such networks train in the place and the time of one.
  virtual int abreast(const Shape& /*shape*/, int /*batch_size*/) const { return 1; }

  // Draws initial weights into zeroed state.
  virtual void initialise(std::span<const MlpJob> jobs) = 0;
  // Sets Progress::saturated_share from the best weights, and completes the best scores.
  virtual void inspect(std::span<const MlpJob> jobs) = 0;
};

// The jobs of a population that have one problem.
struct MlpShare {
  MlpKernels* kernels;
  std::span<const MlpJob> jobs;
};

// In multiply-adds of a forward pass, and so in proportion to time.
inline double work_per_event(const MlpJob& job) {
  constexpr double kUpdateCostInEvents = 16;
  if (job.recipe.descends()) return 1.0 * kPassesInDescentEpoch * job.shape.size();
  return (1 + kUpdateCostInEvents / job.recipe.batch_size) * job.shape.size();
}

}  // namespace lockstep::kernels
