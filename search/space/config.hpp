// A configuration has one value for each hyperparameter that applies.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/json.hpp"

namespace lockstep::search {

using Layers = std::vector<int>;  // These are the widths of the hidden layers.
using Value = std::variant<int64_t, double, std::string, Layers>;

// Returns the value as a study file would give it.
std::string to_text(const Value& value);
Json as_json(const Value& value);
// Reads a stored trial's network, and throws InputError if it is not a list of widths.
Layers layers_from_json(const Json& json);

class Config {
 public:
  struct Entry {
    std::string name;
    Value value;

    bool operator==(const Entry&) const = default;
  };

  static Config from_json(const Json& json);
  Json json() const;
  // Returns bytes that tell the configurations of one space apart.
  std::string key() const;

  void reserve(size_t entries) { entries_.reserve(entries); }
  void set(const std::string& name, Value value);
  // Returns null if the parameter does not apply.
  const Value* find(std::string_view name) const;

  template <class T>
  std::optional<T> given(std::string_view name) const {
    const Value* value = find(name);
    return value == nullptr ? std::nullopt : std::optional(std::get<T>(*value));
  }

  // These throw if the parameter is absent or of another type.
  int integer(std::string_view name) const { return static_cast<int>(std::get<int64_t>(at(name))); }
  double real(std::string_view name) const { return std::get<double>(at(name)); }
  const std::string& text(std::string_view name) const { return std::get<std::string>(at(name)); }
  const Layers& layers(std::string_view name) const { return std::get<Layers>(at(name)); }

  const std::vector<Entry>& entries() const { return entries_; }
  bool operator==(const Config&) const = default;

 private:
  const Value& at(std::string_view name) const;

  std::vector<Entry> entries_;
};

}  // namespace lockstep::search
