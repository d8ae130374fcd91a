// This file only declares the JSON type. Files that work with it include <nlohmann/json.hpp>.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace lockstep::inline base {

using Json = nlohmann::ordered_json;

// Returns the JSON on one line. Bytes that are not UTF-8, as a file name may have, become U+FFFD.
std::string dump(const Json& json);

}  // namespace lockstep::inline base
