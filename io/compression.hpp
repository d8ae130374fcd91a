// This file unpacks compressed files and zip archives. It throws InputError for one that is
// damaged, cut short or past the limit on unpacked size.
#pragma once

#include <functional>
#include <vector>

#include "io/file_bytes.hpp"

namespace lockstep::io {

// Opens a file. If gzip, bzip2, xz or zstd has compressed it, it is unpacked into a temporary file.
FileBytes open_unpacked(const std::filesystem::path& path);

constexpr std::string_view kZipSignature = "PK\x03\x04";

struct FileSlice {
  FileBytes file;
  size_t offset = 0, size = 0;
};

struct ZipMember {
  std::string name;
  FileSlice bytes;  // They lie in the archive itself, or in a temporary file if they were deflated.
};

// Lists all members, and checks and unpacks the wanted ones. The others have no bytes.
std::vector<ZipMember> read_zip(const FileBytes& zip,
                                const std::function<bool(const std::string&)>& is_wanted);

}  // namespace lockstep::io
