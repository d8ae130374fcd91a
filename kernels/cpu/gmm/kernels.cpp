// This file fits Gaussian mixtures on the CPU's threads.
#include "kernels/common/gmm/kernels.hpp"

#include "kernels/common/gmm/update.hpp"
#include "kernels/common/hmc/single_thread.hpp"
#include "kernels/cpu/device.hpp"
#include "kernels/cpu/parallel_for.hpp"

namespace lockstep::kernels::cpu {

void fit_gmms(Device& device, std::span<const GmmJob> jobs, const StopSignal& stop) {
  const Routines& routines = routines_of(device);
  parallel_for(jobs, device.properties().host_threads, [&](const GmmJob& job) {
    if (!job.needs_pass()) return;
    const GmmShape& shape = job.shape;
    const double work = shape.sums() / 8.0 * job.events.part_size(shape);
    SerialTeam team;
    GmmUpdate update(team, job);
    update.begin();
    while (job.needs_pass() && !stop.raised()) {
      for_each_part(job.events.parts(shape), work, [&](int part) {
        routines.gmm_part(job, part, row_of(job.scratch, part, shape.sums()));
      });
      update.step();
    }
  });
}

}  // namespace lockstep::kernels::cpu
