// When a search stops. A budget only cuts a study's fixed sequence of trials short.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lockstep {

enum class Ending { kTrials, kSeconds, kExhausted, kInterrupted };

// Such as "space exhausted".
std::string_view to_text(Ending ending);

// Both limits count all runs of a study together.
struct Budget {
  std::optional<int64_t> trials;
  std::optional<double> seconds;

  bool admits(int64_t trial) const { return !trials || trial < *trials; }
  bool is_out_of_time(double spent) const { return seconds && spent >= *seconds; }
};

// Sizes waves under a time budget. What is still training at the deadline is lost, so the first
// wave is small and each later one is what the last one's rate says will fit.
class Pace {
 public:
  Pace(const Budget& budget, size_t smallest) : seconds_(budget.seconds), smallest_(smallest) {}

  void record(size_t trials, double seconds) { rate_ = static_cast<double>(trials) / seconds; }
  // At most `wanted`.
  size_t next_wave(size_t wanted, double spent) const;

 private:
  std::optional<double> seconds_;
  size_t smallest_;
  double rate_ = 0;
};

}  // namespace lockstep
