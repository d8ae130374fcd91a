#include "studies/dataset/class_names.hpp"

#include <map>

namespace lockstep {

std::string plain_spelling(std::string_view name) {
  constexpr std::string_view kFixedSpace = "\u00A0";
  std::string plain = lower(name);
  std::erase_if(plain, [](char c) { return c == ' ' || c == '\t'; });
  for (size_t at = 0; (at = plain.find(kFixedSpace, at)) != std::string::npos;) {
    plain.erase(at, kFixedSpace.size());
  }
  // Latin-1's capitals also lie 32 below their small letters, except for the multiplication sign.
  for (size_t at = 1; at < plain.size(); ++at) {
    const auto byte = static_cast<unsigned char>(plain[at]);
    if (plain[at - 1] == '\xC3' && byte >= 0x80 && byte <= 0x9E && byte != 0x97) {
      plain[at] = static_cast<char>(byte + 32);
    }
  }
  return plain;
}

void merge_spellings(Column& column, const Warn& warn) {
  std::vector<size_t> rows(column.levels.size());
  for (const int code : column.codes) ++rows[code];
  std::map<std::string, size_t> commonest;
  for (size_t level = 0; level < rows.size(); ++level) {
    size_t& best = commonest.try_emplace(plain_spelling(column.levels[level]), level).first->second;
    if (rows[level] > rows[best]) best = level;
  }
  Names changes;
  for (size_t level = 0; level < rows.size(); ++level) {
    const size_t best = commonest.at(plain_spelling(column.levels[level]));
    if (best == level) continue;
    changes.push_back(fmt::format("{} as {} in {}", quote(column.levels[level]),
                                  quote(column.levels[best]), counted(rows[level], "row")));
    column.levels[level] = column.levels[best];
  }
  if (changes.empty()) return;
  warn(fmt::format(
      "column {}: read {}. If they are different classes, set data.exact_classes to true.",
      quote(column.name), join(changes, 5)));
}

}  // namespace lockstep
