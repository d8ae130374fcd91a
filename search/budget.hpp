// A budget says when a search stops. It only cuts a study's fixed sequence of trials short.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lockstep::search {

enum class StopReason { kTrials, kSeconds, kExhausted, kInterrupted };

// Returns the words that are stored and shown, such as "space exhausted".
std::string_view to_text(StopReason stop_reason);

// Both limits count all runs of a study together.
struct Budget {
  std::optional<int64_t> trials;
  std::optional<double> seconds;

  bool admits(int64_t trial) const { return !trials || trial < *trials; }
  bool is_out_of_time(double elapsed) const { return seconds && elapsed >= *seconds; }
};

// A WaveSizer sizes waves under a time budget. Whatever is still training at the deadline is lost,
// so the first wave is small, and each later one is what fits at the previous wave's rate.
class WaveSizer {
 public:
  WaveSizer(const Budget& budget, size_t min_size)
      : seconds_(budget.seconds), min_size_(min_size) {}

  void record(size_t trials, double seconds) { rate_ = static_cast<double>(trials) / seconds; }
  // Returns how many of the `wanted` trials to train next, after `elapsed` seconds.
  size_t next_wave(size_t wanted, double elapsed) const;

 private:
  std::optional<double> seconds_;
  size_t min_size_;
  double rate_ = 0;
};

}  // namespace lockstep::search
