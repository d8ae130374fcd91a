// This file parses numbers from text, and helps to word messages.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep::inline base {

using Names = std::vector<std::string>;

// Returns the `name` of each item.
template <class Items>
Names names_of(const Items& items) {
  Names names;
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

// Returns the first item with this `name`, or null.
template <class Items>
auto* find_named(Items& items, std::string_view name) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

bool contains(const Names& names, std::string_view name);
std::string lower(std::string_view text);
std::string_view trim(std::string_view text);

// Parses the whole text, whatever the locale. "inf", "nan" and 1e999 give non-finite values.
std::optional<double> parse_number(std::string_view text);
// Also accepts an integer that is written like 1e3 or 2.0.
std::optional<int64_t> parse_integer(std::string_view text);

// Returns the shortest text that reads back as `value`.
std::string shortest(double value);
// Returns a text such as "1 trial" or "4,310 trials".
std::string counted(size_t count, std::string_view noun, std::string_view plural = {});
std::string with_commas(size_t count);
// Writes control characters, except those in `kept`, like \x1b, as a terminal would obey them.
std::string escape_controls(std::string_view text, std::string_view kept = {});
// Returns the text escaped, in double quotes, and cut short if it is long.
std::string quote(std::string_view text);
// Returns "a, b, c", escaped, and cut short after `limit` names.
std::string join(const Names& names, size_t limit = 20);

// Returns the name that `typed` is probably a misspelling of.
std::optional<std::string> nearest(std::string_view typed, const Names& names);
// Returns a sentence that offers the nearest name, or else lists them all.
std::string suggest(std::string_view typed, const Names& names);

}  // namespace lockstep::inline base
