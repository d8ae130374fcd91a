// An engine whose populations train on all ranks.
#pragma once

#include "studies/distributed/worker_pool.hpp"
#include "studies/study.hpp"

namespace lockstep::cluster {

// Takes the study's events, as hand_over_events does, and musters the crew. All three must outlive
// the engine.
std::unique_ptr<Trainer> hand_over_to_crew(Crew& crew, Study& study, const StudyRecord& record,
                                           kernels::Device& device, const Warn& warn);

}  // namespace lockstep::cluster
