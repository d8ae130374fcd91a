// Markers keep a database to one machine at a time, where locks may hold on one machine only.
//
// A writer's marker is a locked file named DATABASE-writer-HOST-PROCESS-NUMBER. A process that sees
// a marker but not its lock would not see that writer's other locks either.
#pragma once

#include <memory>

#include "results/store/database/locked_file.hpp"

namespace lockstep {

// Throws InputError if there is such a writer. It removes the markers of this host's dead
// processes.
void refuse_unseen_writers(const std::filesystem::path& database);

// Creates this writer's marker, which lasts as long as the result. It looks for other writers only
// once its own marker is there, so two that start together cannot both go on.
std::unique_ptr<LockedFile> mark_as_writer(const std::filesystem::path& database);

}  // namespace lockstep
