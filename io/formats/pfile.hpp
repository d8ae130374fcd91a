// This file reads QuickNet's feature files. They have a header of text, and then big-endian rows of
// a sentence's number, a frame's number, features and labels.
#pragma once

#include "io/formats/array_file.hpp"

namespace lockstep::io {

constexpr std::string_view kPfileSignature = "-pfile_header";

ArrayLayout pfile_layout(const FileBytes& bytes);
// Returns the second file's labels or, if it has none, its features as soft targets. Throws
// InputError unless it has the first file's frames.
ArrayLayout pfile_targets(const FileBytes& bytes, const ArrayLayout& first);

}  // namespace lockstep::io
