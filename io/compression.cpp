#include "io/compression.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <array>
#include <clocale>

#include "io/table_file.hpp"

namespace lockstep::io {
namespace {

constexpr size_t kPackedPiece = 1 << 18;

void check_unpacked_size(size_t size, const FileBytes& packed) {
  if (size <= std::max(kFreelyUnpackedBytes, kMaxUnpackingRatio * packed.size())) return;
  refuse(
      "{} unpacks to more than {} MiB and more than {} times its size, which is the limit. If it "
      "is meant to, unpack it first.",
      packed.path(), kFreelyUnpackedBytes >> 20, kMaxUnpackingRatio);
}

[[noreturn]] void refuse_damaged(const FileBytes& packed, std::string_view format,
                                 const char* cause) {
  refuse("{} is a damaged or incomplete {} file: {}. Fetch it again.", packed.path(), format,
         cause == nullptr ? "it ends too soon" : escape_controls(trim(cause)));
}

// This uses zlib because libarchive ignores gzip's checksum, and would misread a damaged file.
void unpack_gzip(const FileBytes& packed, FileBytes& unpacked) {
  constexpr int kGzipWrapper = 16;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  std::string input;
  std::string output(kPackedPiece, '\0');
  size_t offset = 0;
  for (int status = Z_OK; status != Z_STREAM_END || offset - stream.avail_in < packed.size();) {
    if (stream.avail_in == 0) {
      input = packed.read(offset, kPackedPiece);
      offset += input.size();
      stream.next_in = reinterpret_cast<Bytef*>(input.data());
      stream.avail_in = input.size();
    }
    if (status == Z_STREAM_END) {  // Another member follows, or the zeros that fill a block.
      for (; stream.avail_in > 0 && *stream.next_in == 0; --stream.avail_in) ++stream.next_in;
      if (stream.avail_in == 0) continue;
      inflateReset(&stream);
    }
    stream.next_out = reinterpret_cast<Bytef*>(output.data());
    stream.avail_out = kPackedPiece;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) refuse_damaged(packed, "gzip", stream.msg);
    unpacked.append({output.data(), kPackedPiece - stream.avail_out});
    check_unpacked_size(unpacked.size(), packed);
  }
}

struct PackedFormat {
  std::string_view name, signature;
  int (*enable)(archive*);
};

// Reads a file's entries through libarchive. A compressed file is an archive of one entry.
class ArchiveReader {
 public:
  ArchiveReader(const FileBytes& packed, const PackedFormat& format)
      : packed_(packed), format_(format.name) {
    format.enable(get());
    if (format.signature != kZipSignature) archive_read_support_format_raw(get());
    archive_read_support_format_empty(get());
    check(archive_read_open_filename(get(), packed.system_path().c_str(), kPackedPiece));
  }

  archive* get() const { return archive_.get(); }

  // Moves to the next entry and returns its name, or returns nothing at the end.
  std::optional<std::string> next() {
    // libarchive converts names to the locale's encoding, which must therefore be UTF-8.
    static auto* const utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    auto* const previous = uselocale(utf8);
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(get(), &entry);
    const char* name = status == ARCHIVE_OK ? archive_entry_pathname(entry) : nullptr;
    uselocale(previous);
    if (!check(status)) return std::nullopt;
    return name == nullptr ? "" : name;
  }

  // Verifies the entry, appends it to `copy` unless that is null, and returns its size.
  size_t read(FileBytes* copy) {
    const size_t before = total_;
    const void* data = nullptr;
    la_int64_t offset = 0;
    for (size_t size = 0; check(archive_read_data_block(get(), &data, &size, &offset));) {
      check_unpacked_size(total_ += size, packed_);
      if (copy != nullptr) copy->append({static_cast<const char*>(data), size});
    }
    packed_.read(0, 1);  // This refuses a file that has changed.
    return total_ - before;
  }

 private:
  // Returns false at the end. A wrong checksum is only a warning to libarchive.
  bool check(int status) const {
    if (status < ARCHIVE_OK) refuse_damaged(packed_, format_, archive_error_string(get()));
    return status != ARCHIVE_EOF;
  }

  const FileBytes& packed_;
  std::string_view format_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
  size_t total_ = 0;
};

}  // namespace

FileBytes open_unpacked(const std::filesystem::path& path) {
  constexpr auto kFormats = std::to_array<PackedFormat>({
      {"gzip", "\x1f\x8b", nullptr},
      {"bzip2", "BZh", archive_read_support_filter_bzip2},
      {"xz", "\3757zXZ", archive_read_support_filter_xz},
      {"zstd", "\x28\xB5\x2F\xFD", archive_read_support_filter_zstd},
  });
  FileBytes packed = FileBytes::open(path);
  for (const PackedFormat& format : kFormats) {
    // A header may start with the letters BZh, so bzip2's mark of a block or an end must follow.
    if (!packed.starts_with(format.signature) ||
        (format.name == "bzip2" && !contains({"1AY&SY", "\x17rE8P\x90"}, packed.read(4, 6)))) {
      continue;
    }
    FileBytes unpacked = FileBytes::temporary(packed.path());
    if (format.enable == nullptr) {
      unpack_gzip(packed, unpacked);
    } else if (ArchiveReader reader(packed, format); reader.next()) {
      reader.read(&unpacked);
    }
    return unpacked;
  }
  return packed;
}

std::vector<ZipMember> read_zip(const FileBytes& zip,
                                const std::function<bool(const std::string&)>& is_wanted) {
  ArchiveReader reader(zip, {"zip", kZipSignature, archive_read_support_format_zip_seekable});
  FileBytes unpacked = FileBytes::temporary(zip.path());
  std::vector<ZipMember> members;
  while (const std::optional<std::string> name = reader.next()) {
    check_column_count(members.size() + 1, zip.path());
    FileSlice& bytes = members.emplace_back(ZipMember{*name, {zip}}).bytes;
    if (!is_wanted(*name)) continue;
    const std::string_view method = archive_format_name(reader.get());
    if (method.ends_with("(uncompressed)")) {
      bytes.offset = archive_filter_bytes(reader.get(), 0);
      bytes.size = reader.read(nullptr);
    } else if (method.ends_with("(deflation)")) {
      const size_t size = reader.read(&unpacked);
      bytes = {unpacked, unpacked.size() - size, size};
    } else {
      refuse("{} is compressed in another way than numpy.savez_compressed does it.", zip.path());
    }
  }
  return members;
}

}  // namespace lockstep::io
