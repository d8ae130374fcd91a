// This file reads a study, picks the kind of device that will finish it first, and opens that.
#pragma once

#include "lockstep/engine/devices.hpp"
#include "studies/run/profile.hpp"
#include "studies/stored/resumption.hpp"
#include "studies/study.hpp"

namespace lockstep {

// A GPU takes time to open, and is no faster than a CPU for a few small candidates. The answer
// follows from the study and the number of threads alone, so a resumed run gets the same.
bool is_sooner_on_cpu(const Study& study, size_t threads);

struct Start {
  std::unique_ptr<kernels::Device> device;  // Only the calling thread may use it.
  Study study;
};

// `root` is a study file. For a new study, "auto" takes the CPU where that should end sooner.
Start start_study(Node root, const std::string& default_name, const Resumption& earlier,
                  DeviceChoice choice, Profile& profile, const Warn& warn);

}  // namespace lockstep
