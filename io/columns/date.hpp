// This file parses dates. It uses no date library, as those parse through streams, which is slow.
#pragma once

#include <optional>
#include <string_view>

namespace lockstep::io {

// Parses an ISO 8601 date such as 2024-03-01, perhaps with a time such as T12:30:05.25+01:00, into
// days from the start of 1970. A time without a zone is taken as UTC.
std::optional<double> parse_date(std::string_view cell);

// Returns whether the cell starts like a date in any form, such as 01/03/24 or 1 Mar 2024.
bool resembles_date(std::string_view cell);

}  // namespace lockstep::io
