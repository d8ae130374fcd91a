#include "results/store/row_folds.hpp"

#include <bit>
#include <cstring>

namespace lockstep {
namespace {

static_assert(std::endian::native == std::endian::little);
constexpr size_t kFingerprintBytes = sizeof(RowFold::fingerprint);
constexpr size_t kRowBytes = kFingerprintBytes + 1;

}  // namespace

sqlite::Blob pack_row_folds(std::span<const RowFold> rows) {
  sqlite::Blob bytes(rows.size() * kRowBytes);
  for (size_t i = 0; i < rows.size(); ++i) {
    std::memcpy(&bytes[i * kRowBytes], &rows[i].fingerprint, kFingerprintBytes);
    bytes[i * kRowBytes + kFingerprintBytes] = static_cast<uint8_t>(rows[i].fold);
  }
  return bytes;
}

void unpack_row_folds(const sqlite::Blob& bytes, std::vector<RowFold>& rows) {
  for (size_t start = 0; start + kRowBytes <= bytes.size(); start += kRowBytes) {
    const int byte = bytes[start + kFingerprintBytes];
    RowFold& row = rows.emplace_back(RowFold{.fold = byte > INT8_MAX ? byte - 256 : byte});
    std::memcpy(&row.fingerprint, &bytes[start], kFingerprintBytes);
  }
}

}  // namespace lockstep
