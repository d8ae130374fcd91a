// Unpacks deflated data. What is damaged, cut short or past the limits is an InputError.
#pragma once

#include "io/file_bytes.hpp"

namespace lockstep {

// The bytes as they are or, if gzip has packed them, unpacked into a temporary file.
FileBytes without_gzip(FileBytes bytes);

// Of a zip archive's member, which has no wrapper.
void inflate_onto(FileBytes& unpacked, const FileBytes& archive, size_t start, size_t packed_size);

}  // namespace lockstep
