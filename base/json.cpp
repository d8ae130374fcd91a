#include "base/json.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::inline base {

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace lockstep::inline base
