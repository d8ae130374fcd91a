// This file reads a study, picks the kind of device that will finish it first, and opens that.
#pragma once

#include "lockstep/engine/devices.hpp"
#include "studies/run/profile.hpp"
#include "studies/study.hpp"

namespace lockstep::studies {

// A resumed study keeps its stored edition and kind of device, so that its trials go on as before.
struct ResumeState {
  engine::Edition edition = engine::kLatestEdition;
  std::string device;         // This is Trainer::description(), or empty for a new study.
  std::string definition;     // This is the stored study's, as JSON.
  std::string planned_study;  // Under `tune`, rank 0 gives the other ranks this study file.

  // A study counts as new if it has no trials, or if the database does not exist.
  static ResumeState of(const std::filesystem::path& database, const std::string& name);
  // Looks up the study that `root` names, or else the default name.
  static ResumeState of(const std::filesystem::path& database, const Node& root,
                        const std::string& default_name);

  // Gives a study this edition, unless it names one.
  void set_edition(Node& root) const;
  // Turns "auto" into that kind of device. Throws InputError if it was a GPU, and there is none.
  engine::DeviceChoice device_for(const engine::DeviceChoice& choice) const;
};

// A GPU takes time to open, and is no faster than a CPU for a few small candidates. The answer
// follows from the study and the number of threads alone, so a resumed run gets the same.
bool is_sooner_on_cpu(const Study& study, size_t threads);

// Returns the devices of a choice, but for the first, which is open.
std::vector<OtherDevice> other_devices_of(const engine::DeviceChoice& choice,
                                          const kernels::Device& first);

struct StartedStudy {
  std::unique_ptr<kernels::Device> device;  // Only the calling thread may use it.
  Study study;
};

// `root` is a study file. For a new study, "auto" takes the CPU where that should end sooner.
StartedStudy start_study(Node root, const std::string& default_name, const ResumeState& earlier,
                         engine::DeviceChoice choice, Profile& profile, const Warn& warn);

}  // namespace lockstep::studies
