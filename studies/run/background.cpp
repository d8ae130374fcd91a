#include "studies/run/background.hpp"

#include <algorithm>
#include <utility>

namespace lockstep::studies {

void Background::post(std::function<void()> task) {
  const auto run = [this](std::future<double> earlier, std::function<void()> work) {
    const double before = earlier.valid() ? earlier.get() : 0;
    const Stopwatch clock;
    try {
      std::exchange(work, nullptr)();  // This frees the task's captures on this thread too.
    } catch (...) {
      failed_ = true;
      throw;
    }
    return before + clock.seconds();
  };
  pending_ = std::async(std::launch::async, run, std::move(pending_), std::move(task));
}

bool Background::ends_within(std::chrono::milliseconds time) const {
  return !pending_.valid() || pending_.wait_for(time) == std::future_status::ready;
}

void Background::wait() {
  if (!pending_.valid()) return;
  const Phase resumed = profile_.enter(phase_);
  const Stopwatch waited;
  const double worked = pending_.get();
  profile_.add_overlapped(phase_, std::max(worked - waited.seconds(), 0.0));
  profile_.enter(resumed);
}

}  // namespace lockstep::studies
