// What the loaders of stored models share. Each throws InputError for a damaged model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/json.hpp"

namespace lockstep {

// A tag of 4 bytes, the XXH3 hash of the rest in 8, and then the CBOR.
std::vector<uint8_t> with_checksum(const Json& json);
// The CBOR of those bytes. Models of schema version 1 are CBOR alone, and pass as they are.
std::span<const uint8_t> checked_content(std::span<const uint8_t> bytes);

// Of the kind that `serialise` writes.
Json read_cbor(std::span<const uint8_t> bytes);

// These take only integers from 0. The JSON library would cast any number, however large.
int count_from(const Json& json);
std::vector<int> counts_from(const Json& list);

void require_sound_model(bool is_sound);

}  // namespace lockstep
