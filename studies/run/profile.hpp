// A Profile records where a run's wall time goes.
#pragma once

#include <array>
#include <map>
#include <string>
#include <utility>

#include "base/system/stopwatch.hpp"

namespace lockstep::studies {

enum class Phase {
  kStartUp,
  kReading,
  kPreprocessing,
  kController,
  kPacking,
  kKernels,
  kFetching,
  kStore,
  kEnsemble,
  kTestScoring,
  kPlots,
  kFinishing,
};

// One thread is always in exactly one phase, so their times add up to the clock's.
class Profile {
 public:
  struct PhaseTime {
    std::string_view name, description;
    double seconds = 0;
    double overlapped = 0;  // Another thread spent these seconds during other phases.
  };

  // The profile is in kStartUp from the moment that the clock started.
  explicit Profile(Stopwatch clock = {}) : clock_(clock) {}

  // Returns the phase that it leaves.
  Phase enter(Phase phase) {
    const double now = clock_.seconds();
    part(phase_).seconds += now - std::exchange(entered_, now);
    return std::exchange(phase_, phase);
  }
  void add_overlapped(Phase phase, double seconds) { part(phase).overlapped += seconds; }

  // These count up to the last call of enter().
  double seconds() const { return entered_; }
  const auto& parts() const { return parts_; }
  double fraction_outside(Phase phase) const {
    return 1 - parts_[static_cast<size_t>(phase)].seconds / seconds();
  }

  // If counts_kernels is set, each wave counts the candidates that each kernel trains.
  void count_kernel(const std::string& name) {
    if (!name.empty()) ++kernel_counts_[name];
  }
  const auto& kernel_counts() const { return kernel_counts_; }

  bool counts_kernels = false;

 private:
  PhaseTime& part(Phase phase) { return parts_[static_cast<size_t>(phase)]; }

  std::map<std::string, size_t> kernel_counts_;
  Stopwatch clock_;
  Phase phase_ = Phase::kStartUp;
  double entered_ = 0;
  std::array<PhaseTime, static_cast<size_t>(Phase::kFinishing) + 1> parts_{{
      {"start_up", "start-up and opening the device"},
      {"reading", "reading events"},
      {"preprocessing", "preprocessing and upload"},
      {"controller", "controller"},
      {"packing", "packing"},
      {"kernels", "training and validation kernels"},
      {"fetching", "fetching results"},
      {"sqlite", "SQLite"},
      {"ensemble", "choosing the ensemble"},
      {"test_scoring", "test scoring"},
      {"plots", "the report's plots"},
      {"finishing", "freeing memory"},
  }};
};

}  // namespace lockstep::studies
