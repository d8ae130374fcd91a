#include "results/report/packed_column.hpp"

#include <bit>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "results/store/trial_table.hpp"

namespace lockstep {
namespace {

static_assert(std::endian::native == std::endian::little, "as a browser's typed arrays are");

template <class T>
std::string base64_of(const std::vector<T>& values) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  text.reserve(values.size() * sizeof(T) * 4 / 3 + 4);
  uint32_t bits = 0;
  int held = 0;
  for (const std::byte byte : std::as_bytes(std::span(values))) {
    bits = bits << 8 | std::to_integer<uint32_t>(byte);
    for (held += 8; held >= 6; held -= 6) text += kDigits[bits >> (held - 6) & 63];
  }
  if (held > 0) text += kDigits[bits << (6 - held) & 63];
  return text.append((4 - text.size() % 4) % 4, '=');
}

Json packed_values(const std::vector<double>& values) {
  constexpr size_t kMostDistinct = 256;
  std::vector<double> distinct;
  std::unordered_map<uint64_t, uint8_t> index_of;  // by bits, as NaN equals nothing
  std::vector<uint8_t> indices;
  for (const double value : values) {
    const auto [entry, is_new] =
        index_of.try_emplace(std::bit_cast<uint64_t>(value), distinct.size());
    if (is_new) distinct.push_back(value);
    if (distinct.size() > kMostDistinct) break;
    indices.push_back(entry->second);
  }
  if (distinct.size() <= kMostDistinct) {
    return {{"bytes", 1}, {"distinct", distinct}, {"data", base64_of(indices)}};
  }
  // A float has the six digits that are shown of a small number, but not a large one's decimals.
  const auto fits = [](double value) {
    const double size = std::abs(value);
    return !(size >= 1e4) || (size < 0x1p24 && static_cast<float>(value) == value);
  };
  if (!std::ranges::all_of(values, fits)) return {{"bytes", 8}, {"data", base64_of(values)}};
  return {{"bytes", 4}, {"data", base64_of(std::vector<float>(values.begin(), values.end()))}};
}

}  // namespace

Json packed_column(const Column& column) {
  if (!column.is_text) {
    Json json = packed_values(column.numbers.doubles());
    json["name"] = column.name;
    return json;
  }
  const Column sorted = in_natural_order(column);
  std::vector<double> values;
  values.reserve(sorted.size());
  for (const int code : sorted.codes) values.push_back(code == Column::kMissing ? NAN : 1.0 * code);
  Json json = packed_values(values);
  json["name"] = column.name;
  json["levels"] = sorted.levels;
  return json;
}

}  // namespace lockstep
