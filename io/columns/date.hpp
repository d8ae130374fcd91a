// This file parses and writes dates. A date is a number of days from the start of 1970, and a time
// without a zone is taken as UTC.
#pragma once

#include "base/text/text.hpp"

namespace lockstep::io {

// Parses a date such as 2024-03-01, perhaps with a time such as T12:30:05.25+01:00. Large tables
// mostly have this form, so it does without the date library, which parses through streams.
std::optional<double> parse_iso_date(std::string_view cell);

// Returns the orders that the parts of a date such as 01/02/03 may have.
Names date_orders();

// Parses any usual spelling. One that has only numbers, and does not start with a whole year, needs
// its order. A year of two digits lies from 1950 to 2049.
std::optional<double> parse_date(std::string_view cell, std::string_view order = {});

// Returns whether the cell is a date in any order.
bool is_date(std::string_view cell);

// Rounds to a microsecond, so that every source gives the same number for an instant.
double rounded_date(double days);

// Writes ISO 8601. Midnight has no time unless `shows_time` is set.
std::string date_text(double days, bool shows_time = false);

}  // namespace lockstep::io
