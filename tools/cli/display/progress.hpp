// A run shows its progress on stderr, as one redrawn line on a terminal and as plain lines
// elsewhere.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/system/stopwatch.hpp"
#include "studies/run/hooks.hpp"

namespace lockstep::cli {

struct ProgressBudget {
  std::string objective;
  double trials;  // This total is infinite if only time limits the study.
  std::optional<double> seconds;
};

// Returns a line with the trials, their rate, the best score and the time left. `reported` is when
// the latest wave ended and `now` is the present, both in seconds since the run began.
std::string progress_line(const ProgressBudget& budget, const studies::RunProgress& progress,
                          double reported, double now);

class ProgressDisplay {
 public:
  explicit ProgressDisplay(const studies::Study& study);
  ~ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;

  void report(const studies::RunProgress& progress);
  void warn(const std::string& message);

 private:
  void print_header(const studies::RunProgress& progress) const;
  void draw();
  void erase() const;
  void redraw_until_stopped(const std::stop_token& stop);

  const std::string name_, method_, events_;
  const ProgressBudget budget_;
  const bool on_terminal_;

  std::mutex mutex_;  // It guards the members below.
  std::optional<studies::RunProgress> progress_;
  Stopwatch clock_;
  double reported_ = 0;
  double drawn_ = -HUGE_VAL;
  std::jthread ticker_;
};

}  // namespace lockstep::cli
