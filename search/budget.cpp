#include "search/budget.hpp"

#include <algorithm>

namespace lockstep::search {

std::string_view to_text(StopReason stop_reason) {
  switch (stop_reason) {
    case StopReason::kTrials: return "trial budget reached";
    case StopReason::kSeconds: return "time budget reached";
    case StopReason::kExhausted: return "space exhausted";
    case StopReason::kInterrupted: break;
  }
  return "interrupted";
}

size_t WaveSizer::next_wave(size_t wanted, double elapsed) const {
  if (!seconds_) return wanted;
  constexpr double kFractionOfTimeLeft = 0.6;
  const double fitting = rate_ * kFractionOfTimeLeft * std::max(*seconds_ - elapsed, 0.0);
  if (!(fitting < static_cast<double>(wanted))) return wanted;
  return std::min(wanted, std::max(min_size_, static_cast<size_t>(fitting)));
}

}  // namespace lockstep::search
