// Writes output files so that a failure or an interrupt leaves an earlier file whole.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>

#include "base/text.hpp"

namespace lockstep::cli {

// `write` makes a temporary file, which then takes the name. Links, pipes and devices are written
// directly, and a database is refused. A std::system_error from `write` is reported with `path`.
void save_whole(const std::filesystem::path& path,
                const std::function<void(const std::filesystem::path&)>& write);

// Throws InputError if `output` is one of these files of events.
void protect_events(const std::filesystem::path& output, std::string_view result,
                    const Names& files);

// As save_whole, with the file open.
void save_stream(const std::filesystem::path& path, const std::function<void(FILE*)>& write);
void save_text(const std::filesystem::path& path, std::string_view content);

}  // namespace lockstep::cli
