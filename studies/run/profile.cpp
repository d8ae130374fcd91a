#include "studies/run/profile.hpp"

#include <utility>

namespace lockstep {

Phase Profile::enter(Phase phase) {
  const double now = clock_.seconds();
  part(phase_).seconds += now - std::exchange(entered_, now);
  return std::exchange(phase_, phase);
}

double Profile::share_outside(Phase phase) const {
  return 1 - parts_[static_cast<size_t>(phase)].seconds / seconds();
}

}  // namespace lockstep
