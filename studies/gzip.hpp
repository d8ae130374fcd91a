#pragma once

#include "studies/file_bytes.hpp"

namespace lockstep {

// The bytes as they are or, if gzip has packed them, unpacked into a temporary file. Throws
// InputError, naming `path`, if they are damaged or cut short.
FileBytes without_gzip(FileBytes bytes, const std::filesystem::path& path);

}  // namespace lockstep
