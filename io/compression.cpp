#include "io/compression.hpp"

#include <zlib.h>

#include "base/error.hpp"
#include "io/limits.hpp"

namespace lockstep {
namespace {

void check_unpacked_size(const FileBytes& unpacked, const FileBytes& packed) {
  if (unpacked.size() <= std::max(kFreelyUnpackedBytes, kMostUnpackingRatio * packed.size())) {
    return;
  }
  refuse(
      "{} unpacks to more than {} MiB and more than {} times its size, which is the limit. If it "
      "is meant to, unpack it first.",
      packed.path(), kFreelyUnpackedBytes >> 20, kMostUnpackingRatio);
}

void inflate_stretch(FileBytes& unpacked, const FileBytes& packed, size_t offset, size_t end,
                     bool is_gzip) {
  constexpr size_t kPiece = 1 << 18;
  constexpr int kGzipWrapper = 16;
  z_stream stream{};
  if (inflateInit2(&stream, is_gzip ? MAX_WBITS + kGzipWrapper : -MAX_WBITS) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);

  std::string input;
  std::string output(kPiece, '\0');
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0 || offset < end;) {
    if (stream.avail_in == 0) {
      input = packed.read(offset, std::min(kPiece, end - offset));
      offset += input.size();
      stream.next_in = reinterpret_cast<Bytef*>(input.data());
      stream.avail_in = input.size();
    }
    if (status == Z_STREAM_END) {  // another member follows, or the zeros that fill a block
      for (; stream.avail_in > 0 && *stream.next_in == 0; --stream.avail_in) ++stream.next_in;
      if (stream.avail_in == 0) continue;
      inflateReset(&stream);
    }
    stream.next_out = reinterpret_cast<Bytef*>(output.data());
    stream.avail_out = kPiece;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      refuse("{} is compressed with {}, and damaged: {}. Fetch it again.", packed.path(),
             is_gzip ? "gzip" : "zip", stream.msg == nullptr ? "it ends too soon" : stream.msg);
    }
    unpacked.append({output.data(), kPiece - stream.avail_out});
    check_unpacked_size(unpacked, packed);
  }
}

}  // namespace

FileBytes without_gzip(FileBytes bytes) {
  if (bytes.read(0, 2) != "\x1f\x8b") return bytes;
  FileBytes unpacked = FileBytes::temporary(bytes.path());
  inflate_stretch(unpacked, bytes, 0, bytes.size(), true);
  return unpacked;
}

void inflate_onto(FileBytes& unpacked, const FileBytes& archive, size_t start, size_t packed_size) {
  inflate_stretch(unpacked, archive, start, start + packed_size, false);
}

}  // namespace lockstep
