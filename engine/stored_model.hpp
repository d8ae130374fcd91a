// What the loaders of stored models share. Each throws InputError for a damaged model.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/json.hpp"

namespace lockstep {

// Of the kind that `serialise` writes.
Json read_cbor(std::span<const uint8_t> bytes);

// These take only integers from 0. The JSON library would cast any number, however large.
int count_from(const Json& json);
std::vector<int> counts_from(const Json& list);

void require_sound_model(bool is_sound);

}  // namespace lockstep
