// These functions write output files so that a failure or an interrupt leaves an earlier file
// whole.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

#include "base/text/text.hpp"

namespace lockstep::cli {

// Returns whether the path is a pipe, a device or an open file such as /dev/stdout, which a rename
// cannot replace.
bool is_written_in_place(const std::filesystem::path& path);

// Calls `write` on a temporary file, and renames that to `path` or to the file that it links to. A
// std::system_error from `write` is reported with `path`. It refuses to replace a database, or to
// change the events of a study whose database is beside them or in the working folder.
void save_atomically(const std::filesystem::path& path,
                     const std::function<void(const std::filesystem::path&)>& write);

// Throws InputError if `output` is one of these files of events.
void protect_events(const std::filesystem::path& output, std::string_view result,
                    const Names& files);

// Works like save_atomically, but passes an open file.
void save_stream(const std::filesystem::path& path, const std::function<void(FILE*)>& write);
void save_text(const std::filesystem::path& path, std::string_view content);

}  // namespace lockstep::cli
