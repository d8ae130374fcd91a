// A resumed study keeps its stored edition and kind of device, so that its trials go on as before.
#pragma once

#include <filesystem>

#include "base/node.hpp"
#include "engine/data/edition.hpp"
#include "lockstep/engine/devices.hpp"

namespace lockstep {

struct Resumption {
  Edition edition = kLatestEdition;
  std::string device;  // This is Trainer::description(), or empty for a new study.

  // A study counts as new if it has no trials, or if the database does not exist.
  static Resumption of(const std::filesystem::path& database, const std::string& name);
  // Looks up the study that `root` names, or else the default name.
  static Resumption of(const std::filesystem::path& database, const Node& root,
                       const std::string& default_name);

  // Gives a study this edition, unless it names one.
  void set_edition(Node& root) const;
  // Turns "auto" into that kind of device. Throws InputError if it was a GPU, and there is none.
  DeviceChoice device_for(const DeviceChoice& choice) const;
};

}  // namespace lockstep
