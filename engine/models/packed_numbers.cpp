#include "engine/models/packed_numbers.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace lockstep {

void put_numbers(Json& object, const char* key, std::span<const double> numbers) {
  if (numbers.empty()) return;
  const auto* first = reinterpret_cast<const uint8_t*>(numbers.data());
  object[key] = Json::binary(std::vector(first, first + numbers.size_bytes()));
}

std::vector<double> numbers_under(const Json& object, const char* key) {
  if (!object.contains(key)) return {};
  const std::vector<uint8_t>& bytes = object.at(key).get_binary();
  std::vector<double> numbers(bytes.size() / sizeof(double));
  std::copy_n(bytes.data(), numbers.size() * sizeof(double),
              reinterpret_cast<uint8_t*>(numbers.data()));
  return numbers;
}

}  // namespace lockstep
