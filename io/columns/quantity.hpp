// This file parses numbers as people write them: grouped, and with a currency or a unit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lockstep::io {

struct Quantity {
  double value;      // It is the number as written, so 10.6% gives 10.6.
  std::string unit;  // It may be empty.

  // Returns whether the unit is no word, so that the cell can hardly be a code such as 12A.
  bool has_symbol() const;
};

// Accepts cells such as $1,352.08, (3.5), 1 234, 10.6% and 20 kg. Whichever of the point and the
// comma is not the decimal mark may group thousands.
std::optional<Quantity> parse_quantity(std::string_view cell, char decimal);

// Drops the s of a plural, so that "1 day" and "2 days" have the same unit.
std::string_view singular(std::string_view unit);

}  // namespace lockstep::io
