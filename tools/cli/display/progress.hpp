// A run's progress on stderr: one line that is redrawn on a terminal, and plain lines elsewhere.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/system/stopwatch.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep::cli {

struct ProgressGoal {
  std::string objective;
  double trials;  // in all; infinite if only time limits them
  std::optional<double> seconds;
};

// The trials, their rate, the best score and the time left. `reported` is when the latest wave
// ended and `now` is the present, both in seconds since the run began.
std::string progress_line(const ProgressGoal& goal, const RunProgress& progress, double reported,
                          double now);

class ProgressDisplay {
 public:
  explicit ProgressDisplay(const Study& study);
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void report(const RunProgress& progress);
  void warn(const std::string& message);

 private:
  void introduce(const RunProgress& progress) const;
  void draw();
  void erase() const;
  void keep_drawing(const std::stop_token& stop);

  const std::string name_, method_, events_;
  const ProgressGoal goal_;
  const bool on_terminal_;

  std::mutex mutex_;  // guards the rest
  std::optional<RunProgress> progress_;
  Stopwatch clock_;
  double reported_ = 0;
  double drawn_ = -HUGE_VAL;
  std::jthread ticker_;
};

}  // namespace lockstep::cli
