// Reading numbers from text, and wording messages.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

using Names = std::vector<std::string>;

// The `name` of each item.
template <class Items>
Names names_of(const Items& items) {
  Names names;
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

// The first item with this `name`, or null.
template <class Items>
auto* find_named(Items& items, std::string_view name) {
  const auto found =
      std::find_if(items.begin(), items.end(), [&](const auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

bool contains(const Names& names, std::string_view name);
std::string lower(std::string_view text);
std::string_view trim(std::string_view text);

// The whole text as a number, in any locale. "inf", "nan" and 1e999 give what is not finite.
std::optional<double> parse_number(std::string_view text);
// Also takes a whole number written like 1e3 or 2.0.
std::optional<int64_t> parse_integer(std::string_view text);

// The shortest text that reads back as `value`.
std::string shortest(double value);
// 1 trial, 4,310 trials.
std::string counted(size_t count, std::string_view noun, std::string_view plural = {});
std::string with_commas(size_t count);
// With control characters, but for those in `kept`, written like \x1b: a terminal would obey them.
std::string visible(std::string_view text, std::string_view kept = {});
// Visible, in double quotes, and cut short if long.
std::string quote(std::string_view text);
// "a, b, c", visible, and cut short after `limit` names.
std::string join(const Names& names, size_t limit = 20);

// The name that `typed` is probably a misspelling of.
std::optional<std::string> nearest(std::string_view typed, const Names& names);
// A sentence that offers the nearest name, or else lists them.
std::string suggest(std::string_view typed, const Names& names);

}  // namespace lockstep
