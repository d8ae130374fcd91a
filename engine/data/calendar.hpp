// This file derives a date's time of day, weekday and season. Each is a function of whole seconds
// that has no rounding error, so an export finds exactly the same values.
#pragma once

#include <array>

#include "base/table/table.hpp"

namespace lockstep::engine {

// A wave is the distance in days from the middle of its period. Two of them, a quarter of a period
// apart, tell all its instants apart, and neither jumps at midnight or at New Year.
struct CalendarPart {
  static constexpr double kDay = 86400;  // These count seconds.
  static constexpr double kYear = 31556952;

  const char* name;
  double period, shift;
  bool is_wave;  // Otherwise it counts the period's whole days.

  double of(double days) const {
    const double seconds = std::floor(days * kDay + 0.5) + shift;
    const double within = seconds - period * std::floor(seconds / period);
    return is_wave ? std::abs(within - period / 2) / kDay : std::floor(within / kDay);
  }
  Column of(const Column& dates) const;
};

// The first day of 1970 was a Thursday, and the weekdays count from Monday.
inline constexpr std::array kCalendarParts{
    CalendarPart{"from noon", CalendarPart::kDay, 0, true},
    CalendarPart{"from 6:00", CalendarPart::kDay, CalendarPart::kDay / 4, true},
    CalendarPart{"weekday", 7 * CalendarPart::kDay, 3 * CalendarPart::kDay, false},
    CalendarPart{"from July", CalendarPart::kYear, 0, true},
    CalendarPart{"from April", CalendarPart::kYear, CalendarPart::kYear / 4, true}};

inline Column CalendarPart::of(const Column& dates) const {
  std::vector<double> values;
  values.reserve(dates.size());
  for (const double days : dates.numbers) values.push_back(of(days));
  return {.name = dates.name + " (" + name + ")", .numbers = std::move(values)};
}

}  // namespace lockstep::engine
