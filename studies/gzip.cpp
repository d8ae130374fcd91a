#include "studies/gzip.hpp"

#include <zlib.h>

#include "base/error.hpp"

namespace lockstep {

FileBytes without_gzip(FileBytes bytes, const std::filesystem::path& path) {
  constexpr size_t kPiece = 1 << 18;
  constexpr int kGzipWrapper = 16;
  if (bytes.read(0, 2) != "\x1f\x8b") return bytes;
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + kGzipWrapper) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);

  FileBytes unpacked = FileBytes::temporary(path);
  std::string input;
  std::string output(kPiece, '\0');
  size_t offset = 0;
  for (int status = Z_OK; status != Z_STREAM_END || stream.avail_in > 0 || offset < bytes.size();) {
    if (stream.avail_in == 0) {
      input = bytes.read(offset, kPiece);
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
      refuse("{} is compressed with gzip, and damaged: {}. Fetch it again.", path.string(),
             stream.msg == nullptr ? "it ends too soon" : stream.msg);
    }
    unpacked.append({output.data(), kPiece - stream.avail_out});
  }
  return unpacked;
}

}  // namespace lockstep
