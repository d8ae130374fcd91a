#include "engine/preprocessing/levels.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/hash.hpp"
#include "engine/models/stored_model.hpp"
#include "engine/preprocessing/intern.hpp"

namespace lockstep::engine {

namespace {

// A double would lose the last digits of a longer number.
std::optional<double> number_in(const std::string& level) {
  const std::optional<double> number = parse_number(level);
  return number && std::abs(*number) < 0x1p53 ? number : std::nullopt;
}

}  // namespace

// `slots` is a hash table with linear probing, at most half full, of positions in `names`.
struct Levels::List {
  Names names;
  std::vector<uint32_t> slots;
  mutable std::once_flag has_numbers;
  mutable std::unordered_map<double, uint32_t> numbers;

  explicit List(Names sorted)
      : names(std::move(sorted)),
        slots(std::bit_ceil(2 * names.size()), static_cast<uint32_t>(names.size())) {
    for (uint32_t position = 0; position < names.size(); ++position) {
      slots[slot_of(names[position])] = position;
    }
  }

  // Returns the position of the one level that equals the number, or else the count of levels.
  uint32_t position_of(double number) const {
    const auto none = static_cast<uint32_t>(names.size());
    std::call_once(has_numbers, [&] {
      for (uint32_t position = 0; position < none; ++position) {
        const std::optional<double> own = number_in(names[position]);
        if (own && !numbers.try_emplace(*own, position).second) numbers[*own] = none;
      }
    });
    const auto found = numbers.find(number);
    return found == numbers.end() ? none : found->second;
  }

  // Returns the text's slot, or the empty one at which the search for it ends.
  size_t slot_of(const std::string& level) const {
    const size_t mask = slots.size() - 1;
    size_t slot = std::hash<std::string>()(level) & mask;
    while (slots[slot] < names.size() && names[slots[slot]] != level) slot = (slot + 1) & mask;
    return slot;
  }

  bool operator==(const Names& other) const { return names == other; }
};

Levels::Levels(Names sorted) {
  if (sorted.empty()) return;
  Hash hash;
  for (const std::string& level : sorted) hash.add(level);
  list_ = intern<List>(std::move(sorted), hash.value());
}

Levels Levels::from_json(const Json& json) {
  Names read;
  if (json.is_binary()) {
    for (std::span<const uint8_t> bytes(json.get_binary()); !bytes.empty();) {
      uint32_t length = 0;
      require_valid_model(bytes.size() >= sizeof length);
      std::memcpy(&length, bytes.data(), sizeof length);
      bytes = bytes.subspan(sizeof length);
      require_valid_model(length <= bytes.size());
      read.emplace_back(reinterpret_cast<const char*>(bytes.data()), length);
      bytes = bytes.subspan(length);
    }
  } else {
    read = json.get<Names>();
  }
  require_valid_model(std::ranges::is_sorted(read));
  return Levels(std::move(read));
}

Json Levels::json() const {
  constexpr size_t kMaxListed = 1000;
  if (size() <= kMaxListed) return names();
  std::vector<uint8_t> bytes;
  for (const std::string& level : names()) {
    const auto length = static_cast<uint32_t>(level.size());
    const size_t start = bytes.size();
    bytes.resize(start + sizeof length + length);
    std::memcpy(&bytes[start], &length, sizeof length);
    std::memcpy(bytes.data() + start + sizeof length, level.data(), length);
  }
  return Json::binary(std::move(bytes));
}

const Names& Levels::names() const {
  static const Names none;
  return empty() ? none : list_->names;
}

uint32_t Levels::find(const std::string& level) const {
  if (empty()) return 0;
  const uint32_t position = list_->slots[list_->slot_of(level)];
  const std::optional<double> number = position < size() ? std::nullopt : number_in(level);
  return number ? list_->position_of(*number) : position;
}

LevelMap::LevelMap(const Levels& levels, const Column& column)
    : levels_(levels), column_(column), missing_(static_cast<uint32_t>(levels.size() + 1)) {
  if (column.levels.size() > column.size()) return;
  positions_.reserve(column.levels.size());
  for (const std::string& level : column.levels) positions_.push_back(levels.find(level));
}

}  // namespace lockstep::engine
