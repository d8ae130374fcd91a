// This header lets one thread run a chain alone, on either back end.
#pragma once

#include "kernels/common/hmc/sampler.hpp"

namespace lockstep::kernels {

struct SerialTeam {
  LOCKSTEP_PORTABLE static bool leads() { return true; }
  LOCKSTEP_PORTABLE static void sync() {}
  LOCKSTEP_PORTABLE static double sum(double value) { return value; }

  template <class Visit>
  LOCKSTEP_PORTABLE static void for_each(int count, Visit visit) {
    for (int i = 0; i < count; ++i) visit(i);
  }
};

// The functions of a serial target take no team.
template <class Target>
concept SerialTarget = requires(const Target target, const typename Target::Real* x) {
  target.log_density(x);
};

template <class Target>
struct WithoutTeam {
  using Real = typename Target::Real;

  const Target& target;

  LOCKSTEP_PORTABLE double log_density(SerialTeam& /*team*/, const Real* x) const {
    return target.log_density(x);
  }
  LOCKSTEP_PORTABLE void gradient(SerialTeam& /*team*/, const Real* x, Real* out) const {
    target.gradient(x, out);
  }
};

template <class Target>
LOCKSTEP_PORTABLE void run_serial_chain(const Target& target, const ChainJob& job,
                                        typename Target::Real* memory) {
  SerialTeam team;
  if constexpr (SerialTarget<Target>) {
    const WithoutTeam<Target> adapted{target};
    HmcSampler<SerialTeam, const WithoutTeam<Target>>(team, adapted, job, memory).run();
  } else {
    HmcSampler<SerialTeam, const Target>(team, target, job, memory).run();
  }
}

}  // namespace lockstep::kernels
