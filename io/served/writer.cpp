#include "io/served/writer.hpp"

#include <charconv>
#include <map>

#include "io/columns/cell.hpp"
#include "io/served/servers.hpp"

namespace lockstep::io {
namespace {

using WireType = served::WireColumn::Type;

// Accepts only the canonical spelling, so that an identifier such as 007 stays text.
template <class Integer>
std::optional<Integer> exact_integer(const std::string& text) {
  Integer number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text ? std::optional(number) : std::nullopt;
}

std::optional<double> real_number(const std::string& text) {
  if (is_spelt_missing(text)) return NAN;
  const bool is_long = text.size() > 15 && text.find_first_of(".eE") == std::string::npos;
  return is_zero_padded(text) || is_long ? std::nullopt : parse_number(text);
}

// Returns nothing unless `parse` accepts every cell.
template <class Parse>
std::optional<served::WireColumn> parsed_column(const Column& column, WireType type, Parse parse) {
  served::WireColumn wire{type};
  for (size_t row = 0; row < column.size(); ++row) {
    const auto number = parse(column.text(row));
    if (!number) return std::nullopt;
    wire.add(*number);
  }
  return wire;
}

std::optional<served::WireColumn> as_numbers(const Column& column) {
  if (column.text_kind == Column::TextKind::kWords) return std::nullopt;
  if (auto found = parsed_column(column, WireType::kSigned, exact_integer<int64_t>)) return found;
  if (auto found = parsed_column(column, WireType::kUnsigned, exact_integer<uint64_t>)) {
    return found;
  }
  std::map<double, std::string> spellings;
  return parsed_column(column, WireType::kDouble, [&](const std::string& text) {
    const std::optional<double> number = real_number(text);
    const bool is_distinct = !number || std::isnan(*number) ||
                             spellings.try_emplace(*number, text).first->second == text;
    return is_distinct ? number : std::nullopt;
  });
}

served::WireColumn wire_column(const Column& column) {
  served::WireColumn wire{column.is_text ? WireType::kText : WireType::kDouble};
  if (!column.is_text) {
    for (const double number : column.numbers) wire.add(number);
    return wire;
  }
  if (std::optional<served::WireColumn> numbers = as_numbers(column)) return std::move(*numbers);
  for (size_t row = 0; row < column.size(); ++row) {
    wire.values += column.text(row);
    wire.end_row();
  }
  return wire;
}

// Returns a name that TTree::Draw and RDataFrame accept in a formula.
std::string branch_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name.empty() || std::isdigit(name[0]) != 0 ? "_" + name : name;
}

}  // namespace

std::string as_root_file(const Table& table, const std::string& shown) {
  served::Message request{"write", "lockstep"};
  Names taken = names_of(table.columns);
  for (const Column& column : table.columns) {
    std::string name = branch_name(column.name);
    while (name != column.name && contains(taken, name)) name += '_';
    request.push_back(taken.emplace_back(name));
    wire_column(column).move_onto(request);
  }
  return std::move(served::Servers::of_root()->ask(request, "write " + shown).at(0));
}

std::string as_parquet_file(const Table& table, const std::string& shown) {
  const auto truth = [](const std::string& text) {
    return text.empty() ? std::optional<double>(NAN) : std::optional<double>(parse_boolean(text));
  };
  served::Message request{"write", ""};
  for (const Column& column : table.columns) {
    std::optional<served::WireColumn> wire;
    if (column.text_kind == Column::TextKind::kBooleans) {
      wire = parsed_column(column, WireType::kBoolean, truth);
    }
    if (!wire) wire = wire_column(column);
    if (column.is_date) wire->type = WireType::kDate;
    request.push_back(column.name);
    wire->move_onto(request);
  }
  return std::move(
      served::Servers(served::Servers::Program::kPython).ask(request, "write " + shown).at(0));
}

}  // namespace lockstep::io
