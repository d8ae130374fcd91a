// One phase's work, done in order on another thread while the caller goes on.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>

#include "studies/run/profile.hpp"

namespace lockstep {

// Destroying it waits for the tasks, and drops their error.
class Background {
 public:
  Background(Profile& profile, Phase phase) : profile_(profile), phase_(phase) {}

  // The task starts when the earlier ones have ended, and never if one of them failed.
  void post(std::function<void()> task);
  // For all tasks. Throws what one of them threw.
  void wait();
  // Whether all tasks end within that time. wait() must still follow.
  bool ends_within(std::chrono::milliseconds time) const;
  // Any thread may ask.
  bool has_failed() const { return failed_; }

 private:
  Profile& profile_;
  Phase phase_;
  std::atomic<bool> failed_ = false;
  std::future<double> pending_;  // the seconds that the tasks since the last wait took
};

}  // namespace lockstep
