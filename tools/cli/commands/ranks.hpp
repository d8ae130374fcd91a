// Ranks holds what `run` and `tune` need of the MPI job that this process may be a part of.
#pragma once

#include "studies/distributed/worker_pool.hpp"
#include "tools/cli/commands/commands.hpp"

namespace lockstep::cli {

class Ranks {
 public:
  explicit Ranks(const Arguments& arguments);

  bool is_worker() const { return job_ && job_->rank_info().rank > 0; }
  // A worker serves rank 0 until that ends. It reads the study file, unless rank 0 sends one.
  int serve(studies::Profile& profile) const;
  // It is null unless this is rank 0 of several.
  studies::distributed::WorkerPool* workers() const { return workers_.get(); }
  // Returns this process's device, which under "auto" is of the kind that a stored study had.
  engine::DeviceChoice device(const studies::ResumeState& earlier) const;
  Node read_study_file() const;

 private:
  const Arguments& arguments_;
  engine::DeviceChoice device_;
  std::unique_ptr<studies::distributed::Transport> job_;
  std::unique_ptr<studies::distributed::WorkerPool> workers_;
};

}  // namespace lockstep::cli
