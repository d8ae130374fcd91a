// These functions write and read the bytes of stored models. Damage makes them throw InputError.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/json.hpp"

namespace lockstep::engine {

// Returns a tag of 4 bytes, the XXH3 hash of the CBOR in 8 bytes, and then the CBOR.
std::vector<uint8_t> with_checksum(const Json& json);
// Returns the CBOR in those bytes. Models of schema version 1 are CBOR alone, and pass as they are.
std::span<const uint8_t> checked_content(std::span<const uint8_t> bytes);
Json read_cbor(std::span<const uint8_t> bytes);

// These take only integers from 0. The JSON library would cast any number, however large.
int count_from(const Json& json);
std::vector<int> counts_from(const Json& list);

void require_valid_model(bool is_valid);

// A list of numbers is stored as little-endian float64, which is several times faster than a JSON
// list. An empty list is left out, and an absent one is read as empty.
template <class T>
std::vector<uint8_t> pack_numbers(std::span<const T> numbers) {
  const auto* first = reinterpret_cast<const uint8_t*>(numbers.data());
  return {first, first + numbers.size_bytes()};
}
template <class T>
std::vector<T> unpack_numbers(std::span<const uint8_t> bytes) {
  std::vector<T> numbers(bytes.size() / sizeof(T));
  std::copy_n(bytes.data(), numbers.size() * sizeof(T), reinterpret_cast<uint8_t*>(numbers.data()));
  return numbers;
}
void put_numbers(Json& object, const char* key, std::span<const double> numbers);
std::vector<double> get_numbers(const Json& object, const char* key);

}  // namespace lockstep::engine
