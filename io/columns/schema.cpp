#include "io/columns/schema.hpp"

#include "io/columns/date.hpp"

namespace lockstep::io {
namespace {

Names type_names() { return {"number", "category", "date", "boolean", "identifier", "text"}; }

}  // namespace

std::optional<ColumnSchema> ColumnSchema::parse(std::string_view text) {
  const Names names = type_names();
  const std::string_view name = text.substr(0, text.find(' '));
  const auto found = std::ranges::find(names, lower(name));
  if (found == names.end()) return std::nullopt;
  ColumnSchema schema{static_cast<ColumnType>(found - names.begin())};
  const std::string_view format = trim(text.substr(name.size()));
  if (format.empty()) return schema;
  schema.format = format;
  const bool is_order =
      schema.type == ColumnType::kDate && (contains(date_orders(), format) || format == "my");
  return is_order || schema.type == ColumnType::kNumber ? std::optional(schema) : std::nullopt;
}

std::string ColumnSchema::text() const {
  return std::string(trim(type_names()[static_cast<size_t>(type)] + " " + format.value_or("")));
}

std::optional<ColumnSchema> schema_of(const Schema& schema, std::string_view column) {
  const auto found = schema.find(column);
  return found == schema.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace lockstep::io
