#include "io/columns/date.hpp"

// The library then reads names itself. Through libstdc++'s locales it would take PM for AM.
#define ONLY_C_LOCALE 1
#include <date/date.h>

#include <array>
#include <chrono>
#include <cmath>
#include <sstream>

namespace lockstep::io {
namespace {

constexpr std::string_view kDateMarks = "/-., ";
constexpr double kSecondsInADay = 86400;
constexpr double kMicrosecondsInADay = 1e6 * kSecondsInADay;

// Reads from the front of a text. After the first mismatch, it stays failed.
class DateCursor {
 public:
  explicit DateCursor(std::string_view text) : rest_(text) {}

  bool at_end() const { return rest_.empty(); }
  bool is_done() const { return at_end() && !failed_; }

  bool skip(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void expect(char mark) { failed_ |= !skip(mark); }

  int number(int digits, int max) {
    int value = 0;
    for (int i = 0; i < digits; ++i) value = 10 * value + digit();
    failed_ |= value > max;
    return value;
  }

  double fraction() {
    double value = digit() / 10.0;
    for (double unit = 100; at_digit(); unit *= 10) value += digit() / unit;
    return value;
  }

 private:
  bool at_digit() const { return !at_end() && rest_[0] >= '0' && rest_[0] <= '9'; }

  int digit() {
    failed_ |= !at_digit();
    const int value = at_digit() ? rest_[0] - '0' : 0;
    if (at_digit()) rest_.remove_prefix(1);
    return value;
  }

  std::string_view rest_;
  bool failed_ = false;
};

// Returns the time in seconds from midnight UTC.
double read_time(DateCursor& text) {
  double seconds = 3600 * text.number(2, 24);
  text.expect(':');
  seconds += 60 * text.number(2, 59);
  if (text.skip(':')) {
    seconds += text.number(2, 60);
    if (text.skip('.') || text.skip(',')) seconds += text.fraction();
  }
  if (text.skip('Z') || text.at_end()) return seconds;
  const bool is_east = text.skip('+');
  if (!is_east) text.expect('-');
  int offset = 3600 * text.number(2, 23);
  if (text.skip(':') || !text.at_end()) offset += 60 * text.number(2, 59);
  return is_east ? seconds - offset : seconds + offset;
}

// Returns whether the library reads all of the text by the pattern.
template <class... Fields>
bool scan(const std::string& text, const std::string& pattern, Fields&... fields) {
  thread_local std::istringstream stream = [] {
    std::istringstream made;
    made.imbue(std::locale::classic());
    return made;
  }();
  stream.clear();
  stream.str(text + '\n');
  stream >> date::parse(pattern, fields...);
  return !stream.fail() && stream.get() == '\n';
}

// Takes a time such as 9:30, 09:30:05.25 PM or 09:30 +0100, and returns seconds from midnight UTC.
std::optional<double> parse_time(std::string time) {
  for (const std::string_view zone : {"UTC", "GMT", "Z"}) {
    if (const size_t at = time.find(zone); at != std::string::npos) time.erase(at, zone.size());
  }
  const size_t sign = time.find_first_of("+-");
  const bool has_half = time.find_first_of("mM") != std::string::npos;
  std::string pattern = has_half ? "%I:%M" : "%H:%M";
  if (std::ranges::count(std::string_view(time).substr(0, sign), ':') > 1) pattern += ":%S";
  if (has_half) pattern += " %p";
  if (sign != std::string::npos) {
    pattern += time.find(':', sign) == std::string::npos ? " %z" : " %Ez";
  }
  std::chrono::nanoseconds since_midnight{};
  std::chrono::minutes offset{};
  if (!scan(std::string(trim(time)), pattern, since_midnight, offset)) return std::nullopt;
  if (since_midnight > std::chrono::days(1)) return std::nullopt;
  return std::chrono::duration<double>(since_midnight - offset).count();
}

// Holds a date's parts with a blank after each. Its shape has Y for each part of four digits, 9 for
// one or two, and M for a word.
struct DateParts {
  std::string text, shape;

  static DateParts of(std::string_view cell) {
    DateParts parts;
    for (size_t start = 0; start < cell.size() && parts.shape.size() <= 3;) {
      const size_t end = cell.find_first_of(kDateMarks, start);
      parts.add(lower(cell.substr(start, end - start)));
      start = cell.find_first_not_of(kDateMarks, end);
    }
    return parts;
  }

  void add(const std::string& part) {
    static const Names weekdays{"mon", "tue", "wed", "thu", "fri", "sat", "sun"};
    static const Names ordinals{"", "st", "nd", "rd", "th"};
    const size_t digits = std::min(part.find_first_not_of("0123456789"), part.size());
    if (digits == 0) {
      if (text.empty() && contains(weekdays, part.substr(0, 3))) return;
      shape += 'M';
      text += part == "sept" ? "sep " : part + ' ';
      return;
    }
    if (!contains(ordinals, part.substr(digits)) || digits == 3 || digits > 4) {
      shape += '?';
      return;
    }
    shape += digits == 4 ? 'Y' : '9';
    text += part.substr(0, digits) + ' ';
  }
};

// Numbers alone need marks that versions, scores and codes do not usually have.
bool has_marks_of_date(std::string_view cell, const std::string& shape) {
  if (shape.find('M') != std::string::npos) return true;
  const auto count = [&](char mark) {
    return std::ranges::count(cell, mark) + 1 == std::ssize(shape);
  };
  if (shape.size() == 2) return cell.size() == 7 && (count('/') || count('-'));
  return count('/') || ((count('-') || count('.')) && (shape != "999" || cell.size() == 8));
}

// Returns the library's pattern for the parts, or an empty one.
std::string pattern_of(const std::string& shape, std::string_view order) {
  struct Spelling {
    std::string_view shape, order, pattern;
  };
  constexpr auto kSpellings = std::to_array<Spelling>({
      {"Y99", "", "%Y %m %d"},
      {"99Y", "dmy", "%d %m %Y"},
      {"99Y", "mdy", "%m %d %Y"},
      {"999", "dmy", "%d %m %y"},
      {"999", "mdy", "%m %d %y"},
      {"999", "ymd", "%y %m %d"},
      {"9MY", "", "%d %b %Y"},
      {"M9Y", "", "%b %d %Y"},
      {"YM9", "", "%Y %b %d"},
      {"9M9", "ymd", "%y %b %d"},
      {"9M9", "", "%d %b %y"},
      {"M99", "", "%b %d %y"},
      {"Y9", "", "%Y %m %d"},
      {"9Y", "", "%m %Y %d"},
      {"M9", "my", "%b %y %d"},
      {"MY", "", "%b %Y %d"},
  });
  for (const Spelling& one : kSpellings) {
    if (one.shape == shape && (one.order.empty() || one.order == order)) {
      return std::string(one.pattern);
    }
  }
  return {};
}

std::optional<double> parse_day(std::string_view cell, std::string_view order) {
  constexpr date::year kFirstLateYear{2050};
  DateParts parts = DateParts::of(cell);
  const std::string pattern = pattern_of(parts.shape, order);
  if (pattern.empty() || !has_marks_of_date(cell, parts.shape)) return std::nullopt;
  if (parts.shape.size() == 2) parts.text += '1';  // A month stands for its first day.
  date::year_month_day day{};
  if (!scan(std::string(trim(parts.text)), pattern, day)) return std::nullopt;
  if (pattern.find("%y") != std::string::npos && day.year() >= kFirstLateYear) {
    day -= date::years(100);
  }
  return date::sys_days(day).time_since_epoch().count();
}

}  // namespace

std::optional<double> parse_iso_date(std::string_view cell) {
  if (cell.size() < 10 || cell[4] != '-') return std::nullopt;
  DateCursor text(cell);
  const std::chrono::year year(text.number(4, 9999));
  text.expect('-');
  const int month = text.number(2, 12);
  text.expect('-');
  const std::chrono::year_month_day date = year / month / text.number(2, 31);
  const double seconds = text.skip('T') || text.skip(' ') ? read_time(text) : 0;
  if (!text.is_done() || !date.ok()) return std::nullopt;
  const auto days = std::chrono::sys_days(date).time_since_epoch().count();
  return static_cast<double>(days) + seconds / kSecondsInADay;
}

Names date_orders() { return {"dmy", "mdy", "ymd"}; }

std::optional<double> parse_date(std::string_view cell, std::string_view order) {
  constexpr size_t kMaxBytes = 64;
  if (const std::optional<double> days = parse_iso_date(cell)) return days;
  if (cell.size() > kMaxBytes) return std::nullopt;
  const size_t colon = cell.find(':');
  if (colon == std::string_view::npos) return parse_day(cell, order);
  const size_t gap = cell.find_last_of(" T", colon);
  if (gap == std::string_view::npos) return std::nullopt;
  const std::optional<double> days = parse_day(trim(cell.substr(0, gap)), order);
  if (!days) return std::nullopt;
  const std::optional<double> seconds = parse_time(std::string(cell.substr(gap + 1)));
  return seconds ? std::optional(*days + *seconds / kSecondsInADay) : std::nullopt;
}

bool is_date(std::string_view cell) {
  static const Names orders = date_orders();
  if (cell.find_first_of(kDateMarks) == std::string_view::npos) return false;
  return std::ranges::any_of(
      orders, [&](const std::string& order) { return parse_date(cell, order).has_value(); });
}

double rounded_date(double days) {
  return std::round(days * kMicrosecondsInADay) / kMicrosecondsInADay;
}

std::string date_text(double days, bool shows_time) {
  constexpr double kFirstDay = -719528;  // These are the start of the years 0 and 10,000.
  constexpr double kEndDay = 2932897;
  if (std::isnan(days) || days < kFirstDay || days >= kEndDay) return shortest(days);
  const date::sys_time<std::chrono::microseconds> time(
      std::chrono::microseconds(std::llround(days * kMicrosecondsInADay)));
  const auto seconds = date::floor<std::chrono::seconds>(time);
  if (seconds != time) return date::format("%FT%T", time);
  return date::format(shows_time || days != std::floor(days) ? "%FT%T" : "%F", seconds);
}

}  // namespace lockstep::io
