#include "search/space/parameter.hpp"

#include <fmt/format.h>

#include <cmath>

namespace lockstep::search {

bool Limits::admit(double value) const {
  return std::isfinite(value) && (low_excluded ? value > low : value >= low) &&
         (high_excluded ? value < high : value <= high);
}

std::string Limits::text() const {
  if (low == high) return fmt::format("equal to {}", low);
  if (std::isinf(low)) return std::isinf(high) ? "of any size" : fmt::format("of at most {}", high);
  if (std::isinf(high)) return fmt::format("{} {}", low_excluded ? "above" : "of at least", low);
  if (low_excluded) {
    return fmt::format("above {} and {} {}", low, high_excluded ? "below" : "at most", high);
  }
  return fmt::format("from {} to {}{}", low, high_excluded ? "below " : "", high);
}

bool Parameter::applies_to(const Config& config) const {
  if (!only_if) return true;
  const Value* value = config.find(only_if->parameter);
  return value != nullptr && only_if->holds_for(*value);
}

std::string Parameter::accepts() const {
  if (is<std::string>()) return "one of " + join(choices);
  if (is<Layers>()) return fmt::format("a list of up to {} widths {}", max_layers, limits.text());
  return (is<double>() ? "a number " : "a whole number ") + limits.text();
}

Config defaults_of(const std::vector<Parameter>& parameters, const Config& changes) {
  Config config;
  for (const Parameter& parameter : parameters) {
    const Value* chosen = changes.find(parameter.name);
    if (!parameter.applies_to(config) || (chosen == nullptr && parameter.is_optional())) continue;
    config.set(parameter.name, chosen == nullptr ? parameter.default_value : *chosen);
  }
  return config;
}

}  // namespace lockstep::search
