// A Background runs one phase's tasks in order on another thread, while the caller goes on.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>

#include "studies/run/profile.hpp"

namespace lockstep::studies {

// The destructor waits for the tasks, and drops their error.
class Background {
 public:
  Background(Profile& profile, Phase phase) : profile_(profile), phase_(phase) {}

  // The task starts when the earlier ones have ended, and never if one of them failed.
  void post(std::function<void()> task);
  // Waits for all tasks, and throws what one of them threw.
  void wait();
  // Returns whether all tasks end within that time. wait() must still follow.
  bool ends_within(std::chrono::milliseconds time) const;
  // Any thread may call this.
  bool has_failed() const { return failed_; }

 private:
  Profile& profile_;
  Phase phase_;
  std::atomic<bool> failed_ = false;
  std::future<double> pending_;  // It yields the seconds of work since the last wait().
};

}  // namespace lockstep::studies
