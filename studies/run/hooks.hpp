// How a run reaches its caller, and what its parts share.
#pragma once

#include "studies/run/profile.hpp"
#include "studies/study.hpp"

namespace lockstep {

class Checkpoints;
namespace cluster {
class Crew;
}

struct RunProgress {
  TrialCounts counts;          // of all runs
  std::optional<double> best;  // score
  size_t earlier_trials = 0;   // of earlier runs
  double earlier_seconds = 0;
  double run_seconds = 0;     // of this run's search, once it is over
  bool starts_again = false;  // whether this run replaced trials that were cut short
  std::string device;
  std::optional<size_t> final_models;  // so far, once the search is over
  bool in_production = false;
};

struct RunHooks {
  const kernels::StopSignal& interrupt;
  Warn warn;
  // Called once before training, and after each wave, perhaps from another thread.
  std::function<void(const RunProgress&)> report;
  Profile& profile;
  // What the time budgets count from, if not from the start of the search.
  std::optional<Stopwatch> clock;
  cluster::Crew* crew = nullptr;  // if this is rank 0 of several
};

struct RunContext {
  const Study& study;  // whose training and validation events the engine has taken
  const kernels::Device& device;
  Trainer& trainer;
  const RunHooks& hooks;
  Stopwatch clock;
  Checkpoints* checkpoints = nullptr;  // if the family has any
  size_t devices = 1;  // like that one, among which the engine shares the candidates

  size_t parallelism() const { return devices * device.parallelism(); }
  size_t wave_size() const { return devices * device.properties().wave_size; }
};

}  // namespace lockstep
