// This file reads a study and opens its device, at the same time where that is quicker.
#pragma once

#include "lockstep/engine/devices.hpp"
#include "studies/run/profile.hpp"
#include "studies/stored/resumption.hpp"
#include "studies/study.hpp"

namespace lockstep {

struct Start {
  std::unique_ptr<kernels::Device> device;  // Only the calling thread may use it.
  Study study;
};

// `root` is a study file. For a new study, "auto" takes the CPU where that should end sooner.
Start start_study(Node root, const std::string& default_name, const Resumption& earlier,
                  DeviceChoice choice, Profile& profile, const Warn& warn);

}  // namespace lockstep
