#pragma once

#include <filesystem>
#include <string>

namespace lockstep {

// A whole file as UTF-8, without a byte-order mark. It may be stored as UTF-8, as UTF-16 with a
// byte-order mark, or as Windows-1252. Throws InputError if it cannot be read or is not text.
std::string read_text_file(const std::filesystem::path& path);

}  // namespace lockstep
