// Opening a lockstep database: its schema, version and journal.
#pragma once

#include "results/sqlite.hpp"

namespace lockstep {

// Both throw InputError for another program's file, or a newer lockstep's, and leave it as it is.
sqlite::Connection open_for_writing(const std::filesystem::path& path);
// The connection sees one moment of a running study.
sqlite::Connection open_for_reading(const std::filesystem::path& path);

}  // namespace lockstep
