// What a study takes over from the stored one of its name, so that its trials go on as they began.
#pragma once

#include <filesystem>

#include "base/node.hpp"
#include "engine/data/edition.hpp"
#include "lockstep/engine/devices.hpp"

namespace lockstep {

struct Resumption {
  Edition edition = kLatestEdition;
  std::string device;  // as Trainer::description gave it; empty for a new study

  // A study without trials is as good as new, and so is any in a database that does not exist.
  static Resumption of(const std::filesystem::path& database, const std::string& name);
  // Of the study that `root` names, or else of the default name.
  static Resumption of(const std::filesystem::path& database, const Node& root,
                       const std::string& default_name);

  // Gives a study this edition, unless it names one.
  void set_edition(Node& root) const;
  // Turns "auto" into that kind of device. Throws InputError if it was a GPU, and there is none.
  DeviceChoice device_for(const DeviceChoice& choice) const;
};

}  // namespace lockstep
