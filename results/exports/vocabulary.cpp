#include "results/exports/vocabulary.hpp"

#include <iterator>
#include <set>

namespace lockstep::results {
namespace {

void merge_into(Names& texts, const Names& more) {
  if (std::ranges::includes(texts, more)) return;
  Names merged;
  std::ranges::set_union(texts, more, std::back_inserter(merged));
  texts = std::move(merged);
}

}  // namespace

Vocabulary::Vocabulary(std::span<const engine::Levels> lists, Names missing) {
  for (const engine::Levels& levels : lists) merge_into(texts_, levels.names());
  missing.emplace_back();
  std::ranges::set_difference(std::set(missing.begin(), missing.end()), texts_,
                              std::back_inserter(missing_));
  std::set<std::string> spellings(missing_.begin(), missing_.end());
  for (const std::string& text : texts_) {
    const double number = parse_number(text).value_or(NAN);
    if (std::abs(number) < 0x1p53 && shortest(number) != text) spellings.insert(shortest(number));
  }
  merge_into(texts_, {spellings.begin(), spellings.end()});
}

std::vector<int32_t> Vocabulary::codes(const engine::Levels& levels) const {
  const auto other = static_cast<int32_t>(levels.size());
  std::vector<int32_t> codes(texts_.size() + 1, other);
  for (size_t id = 0; id < texts_.size(); ++id) {
    codes[id] = static_cast<int32_t>(levels.find(texts_[id]));
  }
  for (const std::string& text : missing_) {
    codes[std::ranges::lower_bound(texts_, text) - texts_.begin()] = other + 1;
  }
  return codes;
}

}  // namespace lockstep::results
