#include "results/store/flat_json.hpp"

#include <charconv>
#include <cmath>

#include "base/error.hpp"
#include "base/text/text.hpp"

namespace lockstep {
namespace {

[[noreturn]] void refuse_damaged_trial(std::string_view text) {
  refuse("a record in the database is damaged: a trial holds {} in place of JSON.", quote(text));
}

// Of the string that starts at `at`, or the text's size.
size_t closing_quote(std::string_view text, size_t at) {
  for (++at; at < text.size() && text[at] != '"';) at += text[at] == '\\' ? 2 : 1;
  return std::min(at, text.size());
}

}  // namespace

FlatJson::FlatJson(std::string_view text) {
  if (!text.starts_with('{') || !text.ends_with('}')) refuse_damaged_trial(text);
  rest_ = text.substr(1, text.size() - 2);
}

bool FlatJson::next(Member& member) {
  if (rest_.empty()) return false;
  const std::string_view whole = rest_;
  member.key = take_until(':');
  member.value = take_until(',');
  if (!member.key.starts_with('"') || member.value.empty()) refuse_damaged_trial(whole);
  return true;
}

double FlatJson::number(std::string_view value) {
  if (value == "null") return NAN;
  double number = 0;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (error != std::errc() || end != value.end()) refuse_damaged_trial(value);
  return number;
}

std::string_view FlatJson::take_until(char separator) {
  size_t end = 0;
  for (int depth = 0; end < rest_.size() && (depth > 0 || rest_[end] != separator); ++end) {
    const char c = rest_[end];
    if (c == '"') end = closing_quote(rest_, end);
    if (c == '[') ++depth;
    if (c == ']') --depth;
  }
  const std::string_view taken = rest_.substr(0, end);
  rest_.remove_prefix(std::min(end + 1, rest_.size()));
  return taken;
}

}  // namespace lockstep
