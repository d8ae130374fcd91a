// Stored models, and those that were not kept, which are trained again.
#pragma once

#include "lockstep/engine/devices.hpp"
#include "results/store/reader.hpp"
#include "studies/study.hpp"

namespace lockstep {

struct ModelChoice {
  std::optional<int64_t> trial;  // else the final model
  // The rest are for training a trial again.
  Names moved_data;     // as reload_study takes them
  DeviceChoice device;  // "auto" is of the kind that trained it
  const kernels::StopSignal* stop = nullptr;
};

// It warns if the final model is yet to come, or if a trial does not repeat its stored score. It
// ends the reader's snapshot.
std::unique_ptr<Model> chosen_model(const StudyReader& reader, const ModelChoice& choice,
                                    const Warn& warn);

}  // namespace lockstep
