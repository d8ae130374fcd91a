#include "search/space/config.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace lockstep::search {
namespace {

template <class T>
void append_bytes(std::string& to, const T* values, size_t count) {
  to.append(reinterpret_cast<const char*>(values), count * sizeof(T));
}

}  // namespace

std::string to_text(const Value& value) {
  return std::visit(
      []<class T>(const T& held) {
        if constexpr (std::is_same_v<T, Layers>) {
          return fmt::format("[{}]", fmt::join(held, ", "));
        } else {
          return fmt::format("{}", held);
        }
      },
      value);
}

Json as_json(const Value& value) {
  return std::visit([](const auto& held) { return Json(held); }, value);
}

Layers layers_from_json(const Json& json) {
  const auto is_width = [](const Json& one) {
    return one.is_number_integer() && one >= 0 && one <= INT32_MAX;
  };
  // NOLINTNEXTLINE(modernize-use-ranges): not every version of Json is a range
  if (!json.is_array() || !std::all_of(json.begin(), json.end(), is_width)) {
    refuse("a record in the database is damaged: a trial holds {} in place of a network.",
           quote(dump(json)));
  }
  return json.get<Layers>();
}

Config Config::from_json(const Json& json) {
  Config config;
  for (const auto& [name, value] : json.items()) {
    if (value.is_number_integer()) {
      config.set(name, value.get<int64_t>());
    } else if (value.is_number()) {
      config.set(name, value.get<double>());
    } else if (value.is_string()) {
      config.set(name, value.get<std::string>());
    } else {
      config.set(name, layers_from_json(value));
    }
  }
  return config;
}

Json Config::json() const {
  Json::object_t object;
  object.reserve(entries_.size());
  for (const Entry& entry : entries_) object.emplace_back(entry.name, as_json(entry.value));
  return object;
}

std::string Config::key() const {
  std::string key;
  const auto add = [&]<class T>(const T& held) {
    if constexpr (std::is_arithmetic_v<T>) {
      append_bytes(key, &held, 1);
    } else {
      const size_t size = held.size();
      append_bytes(key, &size, 1);
      append_bytes(key, held.data(), size);
    }
  };
  for (const Entry& entry : entries_) std::visit(add, entry.value);
  return key;
}

void Config::set(const std::string& name, Value value) {
  if (Entry* entry = find_named(entries_, name)) {
    entry->value = std::move(value);
  } else {
    entries_.push_back({name, std::move(value)});
  }
}

const Value* Config::find(std::string_view name) const {
  const Entry* entry = find_named(entries_, name);
  return entry == nullptr ? nullptr : &entry->value;
}

const Value& Config::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  throw std::out_of_range(fmt::format("the configuration has no {}", name));
}

}  // namespace lockstep::search
