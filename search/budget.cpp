#include "search/budget.hpp"

#include <algorithm>

namespace lockstep {

std::string_view to_text(Ending ending) {
  switch (ending) {
    case Ending::kTrials: return "trial budget reached";
    case Ending::kSeconds: return "time budget reached";
    case Ending::kExhausted: return "space exhausted";
    case Ending::kInterrupted: break;
  }
  return "interrupted";
}

size_t Pace::next_wave(size_t wanted, double elapsed) const {
  if (!seconds_) return wanted;
  constexpr double kFractionOfTimeLeft = 0.6;
  const double fitting = rate_ * kFractionOfTimeLeft * std::max(*seconds_ - elapsed, 0.0);
  if (!(fitting < static_cast<double>(wanted))) return wanted;
  return std::min(wanted, std::max(min_size_, static_cast<size_t>(fitting)));
}

}  // namespace lockstep
