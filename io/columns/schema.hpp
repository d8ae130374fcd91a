// A schema gives the type of each column of a table, whatever its source.
#pragma once

#include <map>

#include "base/text/text.hpp"

namespace lockstep::io {

// Identifiers and free text are no features.
enum class ColumnType { kNumber, kCategory, kDate, kBoolean, kIdentifier, kText };

struct ColumnSchema {
  ColumnType type = ColumnType::kNumber;
  // It is the unit of a number, such as "$" or "kg", or the order of a date's parts, such as "dmy".
  // Without it, the cells decide.
  std::optional<std::string> format;

  // Parses a type's name, which a blank and a format may follow.
  static std::optional<ColumnSchema> parse(std::string_view text);
  std::string text() const;

  bool is_numeric() const {
    return type == ColumnType::kNumber || type == ColumnType::kDate || type == ColumnType::kBoolean;
  }
  bool is_left_out() const { return type == ColumnType::kIdentifier || type == ColumnType::kText; }
  bool is_plain_number() const {
    return type == ColumnType::kNumber && format.value_or("").empty();
  }
};

using Schema = std::map<std::string, ColumnSchema, std::less<>>;

// Returns nothing for a column that the schema does not have.
std::optional<ColumnSchema> schema_of(const Schema& schema, std::string_view column);

}  // namespace lockstep::io
