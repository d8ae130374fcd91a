// This file loads a stored model, or trains a trial again if its model was not kept.
#pragma once

#include "lockstep/engine/devices.hpp"
#include "results/store/reader.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

struct ModelChoice {
  std::optional<int64_t> trial;  // The default is the final model.
  // The rest are for training a trial again. The device also predicts large tables.
  Names moved_data;                     // See reload_study.
  engine::DeviceChoice device;          // "auto" takes the kind that trained the trial.
  std::optional<std::string> encoding;  // It replaces the study's data.encoding.
  const kernels::StopSignal* stop = nullptr;
};

// It warns if the final model is yet to come, or if a trial does not repeat its stored score. It
// ends the reader's snapshot.
std::unique_ptr<engine::Model> chosen_model(const results::StudyReader& reader,
                                            const ModelChoice& choice, const Warn& warn);

}  // namespace lockstep::studies
