#include "tests/support/file_makers.hpp"

#include <fmt/format.h>
#include <iconv.h>
#include <zlib.h>

#include <stdexcept>

namespace lockstep::test {
namespace {

std::string deflated(std::string text, int window_bits) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, window_bits, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string field(size_t value, size_t bytes) {
  return bytes_of(std::vector{value}).substr(0, bytes);
}

}  // namespace

std::string npy_file(const std::string& type, const std::string& shape, const std::string& data,
                     bool is_fortran_order) {
  const std::string header = fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}, }}  \n",
                                         type, is_fortran_order ? "True" : "False", shape);
  return "\x93NUMPY" + field(1, 2) + field(header.size(), 2) + header + data;
}

std::string zip_file(const std::vector<std::pair<std::string, std::string>>& members,
                     bool deflates) {
  std::string body;
  std::string directory;
  for (const auto& [name, content] : members) {
    const std::string packed = deflates ? deflated(content, -MAX_WBITS) : content;
    const size_t checksum =
        crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
    constexpr size_t kNameIsUtf8 = 1 << 11;
    const std::string common = field(20, 2) + field(kNameIsUtf8, 2) +
                               field(deflates ? Z_DEFLATED : 0, 6) + field(checksum, 4) +
                               field(packed.size(), 4) + field(content.size(), 4) +
                               field(name.size(), 4);
    directory += fmt::format("PK\x01\x02{}{}{}{}{}", field(20, 2), common, std::string(10, '\0'),
                             field(body.size(), 4), name);
    body += fmt::format("PK\x03\x04{}{}{}", common, name, packed);
  }
  return body + directory + "PK\x05\x06" + field(0, 4) + field(members.size(), 2) +
         field(members.size(), 2) + field(directory.size(), 4) + field(body.size(), 6);
}

std::string gzip_file(const std::string& text, size_t times) {
  constexpr int kGzipWrapper = 16;
  const std::string member = deflated(text, MAX_WBITS + kGzipWrapper);
  std::string all;
  for (size_t i = 0; i < times; ++i) all += member;
  return all;
}

std::string pfile_file(const std::vector<std::vector<float>>& rows, size_t labels) {
  constexpr size_t kHeaderBytes = 320;
  const size_t features = rows.front().size() - labels;
  std::string file = fmt::format(
      "-pfile_header version 0 size {}\n-num_frames {}\n-first_feature_column 2\n"
      "-num_features {}\n-first_label_column {}\n-num_labels {}\n"
      "-data size {} offset 0 ndim 2 nrow {} ncol {}\n-end\n",
      kHeaderBytes, rows.size(), features, 2 + features, labels,
      rows.size() * (2 + features + labels), rows.size(), 2 + features + labels);
  file.resize(kHeaderBytes);
  for (int frame = 0; const std::vector<float>& row : rows) {
    const auto first_label = row.end() - static_cast<std::ptrdiff_t>(labels);
    file += bytes_of<int32_t>({frame / 2, frame % 2}, true);
    file += bytes_of<float>({row.begin(), first_label}, true);
    for (auto label = first_label; label != row.end(); ++label) {
      file += bytes_of<int32_t>({static_cast<int32_t>(*label)}, true);
    }
    ++frame;
  }
  return file;
}

std::string encoded(const std::string& text, const char* encoding) {
  std::string input = text;
  std::string output(4 * text.size() + 4, '\0');
  char* from = input.data();
  char* to = output.data();
  size_t left = input.size();
  size_t room = output.size();
  iconv_t converter = iconv_open(encoding, "UTF-8");
  iconv(converter, &from, &left, &to, &room);
  iconv_close(converter);
  if (left > 0) throw std::logic_error(std::string("the text is not within ") + encoding);
  return output.substr(0, output.size() - room);
}

}  // namespace lockstep::test
