#include "engine/models/stored_model.hpp"

#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/hash.hpp"

namespace lockstep::engine {
namespace {

constexpr size_t kMaxDepth = 100;
constexpr std::array<uint8_t, 4> kModelTag{'L', 'K', 'S', 'M'};  // No CBOR map starts like this.
constexpr size_t kHeaderBytes = kModelTag.size() + sizeof(uint64_t);

uint64_t checksum_of(std::span<const uint8_t> content) {
  Hash hash;
  hash.add_bytes(content.data(), content.size());
  return hash.value();
}

// The major type is the top three bits of an item's first byte (RFC 8949).
enum class Major { kUnsigned, kNegative, kBytes, kText, kArray, kMap, kTag, kSimple };

// Takes a length or a number off the front. Returns nothing for an indefinite or truncated item.
std::optional<uint64_t> take_argument(std::span<const uint8_t>& bytes) {
  constexpr int kInOneByte = 24;
  constexpr int kInEightBytes = 27;
  const int code = bytes.front() & 31;
  bytes = bytes.subspan(1);
  if (code < kInOneByte) return code;
  const size_t size = size_t{1} << (code - kInOneByte);
  if (code > kInEightBytes || size > bytes.size()) return std::nullopt;
  uint64_t value = 0;
  for (const uint8_t byte : bytes.first(size)) value = value << 8 | byte;
  bytes = bytes.subspan(size);
  return value;
}

// The library's reader recurses without a limit, and believes the lengths that it is told.
bool is_safe_to_parse(std::span<const uint8_t> bytes) {
  std::vector<uint64_t> items_left{1};  // There is a count for each open level.
  while (!items_left.empty()) {
    if (items_left.back()-- == 0) {
      items_left.pop_back();
      continue;
    }
    if (bytes.empty() || items_left.size() > kMaxDepth) return false;
    const auto major = static_cast<Major>(bytes.front() >> 5);
    const std::optional<uint64_t> argument = take_argument(bytes);
    if (!argument || major == Major::kTag) return false;
    if (major < Major::kBytes || major == Major::kSimple) continue;
    if (*argument > bytes.size()) return false;
    if (major < Major::kArray) {
      bytes = bytes.subspan(*argument);
    } else {
      items_left.push_back(*argument * (major == Major::kMap ? 2 : 1));
    }
  }
  return bytes.empty();
}

}  // namespace

std::vector<uint8_t> with_checksum(const Json& json) {
  std::vector<uint8_t> bytes(kHeaderBytes);
  Json::to_cbor(json, bytes);
  const uint64_t checksum = checksum_of(std::span(bytes).subspan(kHeaderBytes));
  std::ranges::copy(kModelTag, bytes.begin());
  std::memcpy(&bytes[kModelTag.size()], &checksum, sizeof checksum);
  return bytes;
}

std::span<const uint8_t> checked_content(std::span<const uint8_t> bytes) {
  if (bytes.size() < kHeaderBytes ||
      !std::ranges::equal(bytes.first(kModelTag.size()), kModelTag)) {
    return bytes;
  }
  uint64_t checksum = 0;
  std::memcpy(&checksum, &bytes[kModelTag.size()], sizeof checksum);
  if (checksum != checksum_of(bytes.subspan(kHeaderBytes))) {
    refuse("the stored model is damaged: it does not match its checksum. Restore it from a copy.");
  }
  return bytes.subspan(kHeaderBytes);
}

Json read_cbor(std::span<const uint8_t> bytes) {
  require_valid_model(is_safe_to_parse(bytes));
  return Json::from_cbor(bytes.begin(), bytes.end());
}

int count_from(const Json& json) {
  require_valid_model(json.is_number_integer() && json.get<uint64_t>() <= INT32_MAX);
  return json.get<int>();
}

std::vector<int> counts_from(const Json& list) {
  require_valid_model(list.is_array());
  std::vector<int> counts;
  for (const Json& item : list) counts.push_back(count_from(item));
  return counts;
}

void require_valid_model(bool is_valid) {
  if (!is_valid) refuse("the stored model is damaged: its parts do not fit together.");
}

void put_numbers(Json& object, const char* key, std::span<const double> numbers) {
  if (!numbers.empty()) object[key] = Json::binary(pack_numbers(numbers));
}

std::vector<double> get_numbers(const Json& object, const char* key) {
  if (!object.contains(key)) return {};
  return unpack_numbers<double>(object.at(key).get_binary());
}

}  // namespace lockstep::engine
