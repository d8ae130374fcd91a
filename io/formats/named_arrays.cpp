#include "io/formats/named_arrays.hpp"

#include <set>

#include "base/error.hpp"

namespace lockstep {

size_t choose_length(std::span<const ArrayLength> arrays, const Names& expected,
                     const std::string& path) {
  if (arrays.empty()) refuse("{} holds no array.", path);
  std::set<size_t> all;
  std::set<size_t> named;
  Names shown;
  for (const auto& [name, rows] : arrays) {
    all.insert(rows);
    shown.push_back(fmt::format("{} ({})", name, with_commas(rows)));
    for (const std::string& column : expected) {
      const size_t bar = column.rfind('_');
      const bool is_part = column.substr(0, bar) == name && parse_integer(column.substr(bar + 1));
      if (column == name || is_part) named.insert(rows);
    }
  }
  if (all.size() == 1) return *all.begin();
  if (named.size() == 1) return *named.begin();
  refuse(
      "{} holds arrays of different lengths: {}. Name a target or features of one length, and the "
      "arrays of that length are read.",
      path, join(shown));
}

}  // namespace lockstep
