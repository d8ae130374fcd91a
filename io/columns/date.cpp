#include "io/columns/date.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "base/text/text.hpp"

namespace lockstep::io {
namespace {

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

// Returns Y for four digits, 9 for one or two, M for a month's English name, and ? for the rest.
char kind_of_date_part(std::string_view part) {
  constexpr std::array kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                               "jul", "aug", "sep", "oct", "nov", "dec"};
  if (part.find_first_not_of("0123456789") == std::string_view::npos) {
    if (part.size() == 4) return 'Y';
    return part.size() <= 2 ? '9' : '?';
  }
  return std::ranges::count(kMonths, lower(part.substr(0, 3))) > 0 ? 'M' : '?';
}

}  // namespace

std::optional<double> parse_date(std::string_view cell) {
  constexpr double kSecondsInADay = 86400;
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

bool resembles_date(std::string_view cell) {
  constexpr std::string_view kMarks = "/-., ";
  constexpr std::array kOrders{"Y99", "99Y", "9MY", "M9Y", "YM9", "9M9"};
  std::string order;
  size_t start = 0;
  while (order.size() < 3 && start < cell.size()) {
    const size_t end = cell.find_first_of(kMarks, start);
    order += kind_of_date_part(cell.substr(start, end - start));
    start = cell.find_first_not_of(kMarks, end);
  }
  return std::ranges::count(kOrders, order) > 0 ||
         (order == "999" && std::ranges::count(cell, '/') == 2);
}

}  // namespace lockstep::io
