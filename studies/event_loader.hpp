// From a study's data files to its training, validation and test events.
#pragma once

#include "studies/file/data_section.hpp"

namespace lockstep {

struct LoadedEvents {
  Events events;
  size_t file_columns;
};

// `hint` is the task that the objective implies, if it does.
LoadedEvents load_events(const DataSpec& spec, uint64_t seed, std::optional<Task> hint,
                         const Warn& warn);

}  // namespace lockstep
