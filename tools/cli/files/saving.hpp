// Writes output files so that a failure or an interrupt leaves an earlier file whole.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

#include "base/text/text.hpp"

namespace lockstep::cli {

// Whether it is a pipe, a device or an open file such as /dev/stdout, which no other file can
// replace.
bool is_written_in_place(const std::filesystem::path& path);

// `write` makes a temporary file, which then takes the name, or that of the file behind a link. A
// std::system_error from `write` is reported with `path`. It refuses to replace a database, or to
// change the events of a study whose database is beside them or in the working folder.
void save_whole(const std::filesystem::path& path,
                const std::function<void(const std::filesystem::path&)>& write);

// Throws InputError if `output` is one of these files of events.
void protect_events(const std::filesystem::path& output, std::string_view result,
                    const Names& files);

// As save_whole, with the file open.
void save_stream(const std::filesystem::path& path, const std::function<void(FILE*)>& write);
void save_text(const std::filesystem::path& path, std::string_view content);

}  // namespace lockstep::cli
