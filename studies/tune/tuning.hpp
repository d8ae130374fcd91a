// This file turns a request to tune a table into a study that is ready to run, or to resume.
#pragma once

#include "studies/tune/plan.hpp"

namespace lockstep::studies {

struct Tuning {
  TunePlan plan;
  StartedStudy start;
};

// Without a database, the study is planned as a new one.
Tuning start_tuning(const TuneRequest& request,
                    const std::optional<std::filesystem::path>& database,
                    const engine::DeviceChoice& choice, Profile& profile, const Warn& warn);

}  // namespace lockstep::studies
