#include "studies/config/typos.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace lockstep::studies {
namespace {

constexpr std::string_view kDecimalDigits = "0123456789";
constexpr std::array<std::string_view, 7> kOddSpaces{"\u00A0", "\u2009", "\u200B", "\u202F",
                                                     "\u2007", "\u3000", "\uFEFF"};
constexpr std::array<std::string_view, 6> kCurlyQuotes{"\u201C", "\u201D", "\u201E",
                                                       "\u2018", "\u2019", "\u201A"};
constexpr std::array<std::string_view, 2> kLongDashes{"\u2212", "\u2013"};

bool starts_with_digit(std::string_view text) { return text.find_first_of(kDecimalDigits) == 0; }

// Between two words, an odd space may be part of a name.
bool stands_for_a_space(std::string_view text, std::string_view space) {
  if (text.starts_with(space) || text.ends_with(space)) return true;
  const size_t at = text.find(space);
  return at != std::string_view::npos &&
         (text[at - 1] == ':' || text.substr(0, at) == "-" || text[at + space.size()] == '#');
}

// Returns whether the list around `offset` has a space after some comma.
bool spaces_its_commas(std::string_view document, size_t offset) {
  constexpr size_t kReach = 200;
  const size_t start = offset - std::min(offset, kReach);
  const std::string_view near = document.substr(start, 2 * kReach);
  const size_t open = near.find_last_of("[]", offset - start) + 1;
  return near.substr(open, near.find_first_of("[]", open) - open).find(", ") !=
         std::string_view::npos;
}

std::string_view typo_in_line(std::string_view line) {
  const size_t start = line.find_first_not_of(' ');
  if (start == std::string_view::npos || line[start] == '#') return {};
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (line[start] == '\t') return "starts with a tab. Indent with spaces, not tabs.";
  if (line.starts_with("```")) return "is a Markdown fence. Remove it.";
  if (std::ranges::any_of(kOddSpaces, has)) return "has a no-break space. Type a plain one.";
  if (std::ranges::any_of(kCurlyQuotes, has)) return "has curly quotes. Type straight ones.";
  return {};
}

}  // namespace

std::string_view typo_in_scalar(std::string_view text) {
  if (std::ranges::any_of(kOddSpaces, [&](auto one) { return stands_for_a_space(text, one); })) {
    return "It has a no-break or invisible space. Type a plain one, or put the text in quotes.";
  }
  if (std::ranges::any_of(kCurlyQuotes, [&](auto one) { return text.starts_with(one); })) {
    return "It has curly quotes. Type straight ones.";
  }
  for (const std::string_view dash : kLongDashes) {
    if (text.starts_with(dash) && text.find_first_of("0123456789. ", dash.size()) == dash.size()) {
      return "It starts with a long dash. Type a plain -, or put the text in quotes.";
    }
  }
  return {};
}

std::string_view typo_at_comma(std::string_view document, size_t offset, bool is_key) {
  if (offset < 3 || offset >= document.size() || document[offset - 1] != ',') return {};
  const std::string_view after = document.substr(offset);
  if (!starts_with_digit(after) || !starts_with_digit(document.substr(offset - 2))) return {};
  const bool is_padded = after[0] == '0' && starts_with_digit(after.substr(1));
  const bool follows_zero =
      document[offset - 2] == '0' && document.find_first_of("[ -", offset - 3) == offset - 3;
  if (!is_key && !is_padded && !(follows_zero && spaces_its_commas(document, offset))) return {};
  return "The comma before it ends a value. Write numbers as 0.5 and 1000, and put a space after "
         "a comma between two values.";
}

std::string typo_in_document(std::string_view document) {
  for (size_t number = 1; !document.empty(); ++number) {
    const std::string_view line = document.substr(0, document.find('\n'));
    document.remove_prefix(std::min(line.size() + 1, document.size()));
    if (const std::string_view typo = typo_in_line(line); !typo.empty()) {
      return fmt::format("Line {} {}", number, typo);
    }
  }
  return {};
}

}  // namespace lockstep::studies
