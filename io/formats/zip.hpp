// The members of a zip archive, stored or deflated, with 64-bit sizes too.
#pragma once

#include <span>
#include <vector>

#include "io/file_bytes.hpp"

namespace lockstep {

constexpr std::string_view kZipSignature = "PK\x03\x04";

struct ZipMember {
  std::string name;
  size_t method, checksum, packed_size, size, offset;
};

struct FileSlice {
  FileBytes file;
  size_t offset, size;
};

// Both throw InputError for a damaged archive.
std::vector<ZipMember> list_zip(const FileBytes& archive);
// Each member's bytes, in the archive itself or in a temporary file.
std::vector<FileSlice> unpack_zip(const FileBytes& archive, std::span<const ZipMember> members);

}  // namespace lockstep
