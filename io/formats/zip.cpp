#include "io/formats/zip.hpp"

#include <zlib.h>

#include "base/error.hpp"
#include "io/formats/array_file.hpp"
#include "io/compression.hpp"
#include "io/limits.hpp"

namespace lockstep {
namespace {

[[noreturn]] void refuse_archive(const FileBytes& archive, std::string_view cause) {
  refuse("{} is a damaged zip archive: {}. Fetch it again.", archive.path(), cause);
}

// A part of the archive that starts with a signature, and has its fields at fixed places.
class ZipRecord {
 public:
  ZipRecord(const FileBytes& archive, size_t offset, size_t size, std::string_view signature)
      : bytes_(archive.read(offset, size)) {
    if (bytes_.size() < size || !bytes_.starts_with(signature)) {
      refuse_archive(archive, "its directory does not match its content");
    }
  }

  size_t field(size_t place, size_t size) const {
    return unsigned_from(std::string_view(bytes_).substr(place, size));
  }

 private:
  std::string bytes_;
};

// The number of members, and the start of their list.
std::pair<size_t, size_t> find_directory(const FileBytes& archive) {
  constexpr size_t kEndSize = 22;
  constexpr size_t kLocatorSize = 20;
  const size_t start = archive.size() - std::min(archive.size(), kEndSize + UINT16_MAX);
  const size_t found = archive.read(start, archive.size()).rfind("PK\x05\x06");
  if (found == std::string::npos) refuse_archive(archive, "it ends too soon");
  const size_t end = start + found;
  if (end < kLocatorSize || archive.read(end - kLocatorSize, 4) != "PK\x06\x07") {
    const ZipRecord record(archive, end, kEndSize, "");
    return {record.field(10, 2), record.field(16, 4)};
  }
  const ZipRecord locator(archive, end - kLocatorSize, kLocatorSize, "");
  const ZipRecord record(archive, locator.field(8, 8), 56, "PK\x06\x06");
  return {record.field(32, 8), record.field(48, 8)};
}

// A field that is all ones has its value among the extras of type 1.
void read_large_sizes(std::string_view extras, ZipMember& member) {
  while (extras.size() >= 4) {
    std::string_view values = extras.substr(4, unsigned_from(extras.substr(2, 2)));
    const bool has_sizes = unsigned_from(extras.substr(0, 2)) == 1;
    extras.remove_prefix(4 + values.size());
    for (size_t* field : {&member.size, &member.packed_size, &member.offset}) {
      if (!has_sizes || *field != UINT32_MAX || values.size() < 8) continue;
      *field = unsigned_from(values.substr(0, 8));
      values.remove_prefix(8);
    }
  }
}

size_t checksum_of(const FileSlice& slice) {
  constexpr size_t kPiece = 1 << 20;
  uLong sum = 0;
  for (size_t done = 0; done < slice.size; done += kPiece) {
    const std::string piece =
        slice.file.read(slice.offset + done, std::min(kPiece, slice.size - done));
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
  }
  return sum;
}

}  // namespace

std::vector<ZipMember> list_zip(const FileBytes& archive) {
  constexpr size_t kEntrySize = 46;
  auto [count, offset] = find_directory(archive);
  check_column_count(count, archive.path());
  std::vector<ZipMember> members;
  while (members.size() < count) {
    const ZipRecord entry(archive, offset, kEntrySize, "PK\x01\x02");
    const size_t name_size = entry.field(28, 2);
    const size_t extras_size = entry.field(30, 2);
    members.push_back({archive.read(offset + kEntrySize, name_size), entry.field(10, 2),
                       entry.field(16, 4), entry.field(20, 4), entry.field(24, 4),
                       entry.field(42, 4)});
    read_large_sizes(archive.read(offset + kEntrySize + name_size, extras_size), members.back());
    offset += kEntrySize + name_size + extras_size + entry.field(32, 2);
  }
  return members;
}

std::vector<FileSlice> unpack_zip(const FileBytes& archive, std::span<const ZipMember> members) {
  constexpr size_t kHeaderSize = 30;
  FileBytes unpacked = FileBytes::temporary(archive.path());
  std::vector<FileSlice> slices;
  size_t packed = 0;  // which members that overlap would take past the archive's size
  for (const ZipMember& member : members) {
    const ZipRecord header(archive, member.offset, kHeaderSize, kZipSignature);
    const size_t start = member.offset + kHeaderSize + header.field(26, 2) + header.field(28, 2);
    if (member.packed_size > archive.size() - std::min(std::max(start, packed), archive.size())) {
      refuse_archive(archive, "it ends too soon");
    }
    packed += member.packed_size;
    if (member.method == Z_DEFLATED) {
      const size_t before = unpacked.size();
      inflate_onto(unpacked, archive, start, member.packed_size);
      slices.push_back({unpacked, before, unpacked.size() - before});
    } else if (member.method == 0) {
      slices.push_back({archive, start, member.packed_size});
    } else {
      refuse("{} is compressed in another way than numpy.savez_compressed does it.",
             archive.path());
    }
    if (checksum_of(slices.back()) != member.checksum) {
      refuse_archive(archive, "a checksum is wrong");
    }
  }
  return slices;
}

}  // namespace lockstep
