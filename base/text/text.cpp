#include "base/text/text.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace lockstep::inline base {
namespace {

// Counts insertions, deletions, substitutions and swaps of neighbours (optimal string alignment).
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, old);
    std::swap(old, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string_view without_plus(std::string_view text) {
  return text.starts_with('+') && !text.starts_with("+-") ? text.substr(1) : text;
}

}  // namespace

bool contains(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return result;
}

std::string_view trim(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  while (!text.empty() && blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && blank(text.back())) text.remove_suffix(1);
  return text;
}

std::optional<double> parse_number(std::string_view text) {
  text = without_plus(text);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (text.empty() || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc{}) return value;
  const size_t exponent = text.find_first_of("eE");
  const bool tiny = exponent != std::string_view::npos && text[exponent + 1] == '-';
  return std::copysign(tiny ? 0 : HUGE_VAL, text.front() == '-' ? -1 : 1);
}

std::optional<int64_t> parse_integer(std::string_view text) {
  text = without_plus(text);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && end == text.data() + text.size()) return value;
  const double number = parse_number(text).value_or(0.5);
  if (std::abs(number) <= 0x1p53 && number == std::floor(number)) {
    return static_cast<int64_t>(number);
  }
  return std::nullopt;
}

std::string shortest(double value) { return fmt::format("{}", value); }

std::string with_commas(size_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

std::string counted(size_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (plural.empty()) return fmt::format("{} {}s", with_commas(count), noun);
  return fmt::format("{} {}", with_commas(count), plural);
}

std::string escape_controls(std::string_view text, std::string_view kept) {
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    // The C1 control characters take two bytes in UTF-8.
    const bool is_wide = text[i] == '\xC2' && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    const auto byte = static_cast<unsigned char>(text[is_wide ? ++i : i]);
    const bool is_control = is_wide || byte < ' ' || byte == 0x7F;
    if (is_control && kept.find(text[i]) == std::string_view::npos) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text[i];
    }
  }
  return shown;
}

std::string quote(std::string_view text) {
  constexpr size_t kMaxLength = 60;
  size_t end = std::min(text.size(), kMaxLength);
  while (end < text.size() && (text[end] & 0xC0) == 0x80) ++end;  // No character is split.
  return fmt::format("\"{}{}\"", escape_controls(text.substr(0, end)),
                     end < text.size() ? "..." : "");
}

std::string join(const Names& names, size_t limit) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i == limit) return fmt::format("{} and {} more", text, with_commas(names.size() - i));
    text += (i == 0 ? "" : ", ") + escape_controls(names[i]);
  }
  return text;
}

std::optional<std::string> nearest(std::string_view typed, const Names& names) {
  constexpr size_t kMaxWordLength = 200;
  const std::string word = lower(typed.substr(0, kMaxWordLength));
  std::optional<std::string> best;
  size_t min_distance = (word.size() + 1) / 3 + 1;
  for (const std::string& name : names) {
    const size_t distance = edit_distance(word, lower(name.substr(0, kMaxWordLength)));
    if (distance < min_distance) {
      min_distance = distance;
      best = name;
    }
  }
  return best;
}

std::string suggest(std::string_view typed, const Names& names) {
  if (const auto name = nearest(typed, names)) return fmt::format("Did you mean {}?", quote(*name));
  if (typed.find(',') != std::string_view::npos) return "Write a list in brackets, as [a, b].";
  return fmt::format("Choose from: {}.", join(names));
}

}  // namespace lockstep::inline base
