// This file declares how a run reaches its caller, and the context that the run's parts share.
#pragma once

#include "engine/stop_when.hpp"
#include "studies/run/profile.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

class Checkpoints;
class EnsemblePool;
namespace distributed {
class WorkerPool;
}

struct RunProgress {
  results::TrialCounts counts;  // These include the trials of earlier runs.
  std::optional<double> best;
  size_t earlier_trials = 0;
  double earlier_seconds = 0;
  double run_seconds = 0;  // This run's search took so long. It is set at its end.
  bool restarted = false;  // This is set if the run replaces trials that were cut short.
  std::string device;
  std::optional<size_t> final_models;  // This counts the finalists' models, after the search.
  bool in_final_fit = false;
};

struct RunHooks {
  const kernels::StopSignal& interrupt;
  Warn warn;
  // This is called once before training and after each wave, perhaps from another thread.
  std::function<void(const RunProgress&)> report;
  Profile& profile;
  // The time budgets count on this clock. Without it, they count from the start of the search.
  std::optional<Stopwatch> clock;
  distributed::WorkerPool* workers = nullptr;  // This is set on rank 0 of several.
};

struct RunContext {
  const Study& study;  // Its training and validation events have moved to the trainer.
  kernels::Device& device;
  engine::Trainer& trainer;
  const RunHooks& hooks;
  Stopwatch clock;
  Checkpoints* checkpoints = nullptr;  // This is null if the family has none.
  EnsemblePool* pool = nullptr;        // This is null unless the finalists are chosen by it.
  size_t devices = 1;  // The trainer spreads the candidates over so many equal devices.

  size_t parallelism() const { return devices * device.parallelism(); }
  size_t wave_size() const { return devices * device.properties().wave_size; }
};

}  // namespace lockstep::studies
