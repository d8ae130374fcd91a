// Changes one value of a CBOR document. Changes to its bytes alone seldom leave it whole.
#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

#include "engine/models/stored_model.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's own
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace lockstep::fuzz {
namespace {

void gather_values(Json& json, std::vector<Json*>& values) {
  values.push_back(&json);
  if (!json.is_structured()) return;
  for (Json& child : json) gather_values(child, values);
}

template <class Bytes>
void mutate_bytes(Bytes& bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

void mutate_value(Json& value, const Json& other, std::minstd_rand& random) {
  static const Json extremes{
      0,      1,    2,        -1,  INT32_MAX, UINT64_MAX, 0.5,           1e308,         -1e308,
      1e-320, 1e30, HUGE_VAL, NAN, true,      nullptr,    Json::array(), Json::object()};
  const bool is_replaced = random() % 4 == 0;
  if (is_replaced) {
    value = Json(other);
  } else if (value.is_string()) {
    mutate_bytes(value.get_ref<std::string&>());
  } else if (value.is_binary()) {
    mutate_bytes(value.get_binary());
  } else if (value.is_array() && !value.empty() && random() % 2 == 0) {
    value.push_back(Json(value.back()));
  } else if (value.is_structured() && !value.empty()) {
    value.erase(std::next(value.begin(), static_cast<ptrdiff_t>(random() % value.size())));
  } else {
    value = extremes[random() % extremes.size()];
  }
}

// None if it is not CBOR.
std::optional<std::vector<uint8_t>> mutated(std::span<const uint8_t> bytes, unsigned seed) {
  Json document;
  try {
    document = engine::read_cbor(bytes);
  } catch (const std::exception&) {
    return std::nullopt;
  }
  std::vector<Json*> values;
  gather_values(document, values);
  std::minstd_rand random(seed);
  const Json& other = *values[random() % values.size()];
  Json& value = *values[random() % values.size()];
  mutate_value(value, other, random);
  return Json::to_cbor(document);
}

}  // namespace
}  // namespace lockstep::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer looks for this name
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  const auto bytes = seed % 4 == 0 ? std::nullopt : lockstep::fuzz::mutated({data, size}, seed);
  if (!bytes || bytes->size() > room) return LLVMFuzzerMutate(data, size, room);
  std::ranges::copy(*bytes, data);
  return bytes->size();
}
