// The JSON type, declared only: files that work with it include <nlohmann/json.hpp>.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace lockstep {

using Json = nlohmann::ordered_json;

// On one line. Bytes that are not UTF-8, as a file name may have, become U+FFFD.
std::string dump(const Json& json);

}  // namespace lockstep
