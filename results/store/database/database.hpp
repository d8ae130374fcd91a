// These functions open a lockstep database in the way that its file system allows.
#pragma once

#include "results/store/database/file_system.hpp"
#include "results/store/database/sqlite.hpp"

namespace lockstep::results {

// All throw InputError for another program's file, or a newer lockstep's, and leave it as it is.
// They do the same while a job whose locks cannot be seen here is writing to it.

// Migrates a database of an earlier version.
sqlite::Connection open_for_writing(const std::filesystem::path& path, const FileSystem& system);
inline sqlite::Connection open_for_writing(const std::filesystem::path& path) {
  return open_for_writing(path, FileSystem::of(path));
}

// The connection sees one moment of a running study, until its end_snapshot().
sqlite::Connection open_for_reading(const std::filesystem::path& path, const FileSystem& system);
inline sqlite::Connection open_for_reading(const std::filesystem::path& path) {
  return open_for_reading(path, FileSystem::of(path));
}
// Does the same, but returns none if the file is absent or empty.
std::optional<sqlite::Connection> open_if_in_use(const std::filesystem::path& path);

}  // namespace lockstep::results
