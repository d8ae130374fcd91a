// This file makes a Trainer whose populations train on all ranks.
#pragma once

#include "studies/distributed/worker_pool.hpp"
#include "studies/study.hpp"

namespace lockstep::studies::distributed {

// Takes the study's events, as make_trainer does, and checks the workers. The pool, the study and
// the device must outlive the trainer.
std::unique_ptr<engine::Trainer> make_distributed_trainer(WorkerPool& workers, Study& study,
                                                          const results::StudyRecord& record,
                                                          kernels::Device& device,
                                                          const Warn& warn);

}  // namespace lockstep::studies::distributed
