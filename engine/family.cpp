#include "engine/family.hpp"

#include <nlohmann/json.hpp>

namespace lockstep {

Json Family::own_sections() const { return Json::object(); }

Json Family::recipe(const Events& /*events*/, const Config& /*settings*/,
                    const Allowance& /*allowance*/) const {
  return Json::object();
}

Table Family::simulate(uint64_t /*seed*/, std::optional<size_t> /*count*/) const {
  refuse("data.toy: {} has no events before it is trained. Give data.path.", name());
}

bool Family::has_production(const Config& settings, bool searches) const {
  const auto asks_for_one = [&](const Config::Entry& one) { return is_for_production(one.name); };
  return samples() && (searches || std::ranges::any_of(settings.entries(), asks_for_one));
}

}  // namespace lockstep
