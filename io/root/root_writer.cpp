#include "io/root/root_writer.hpp"

#include <charconv>

#include "io/columns/cell.hpp"
#include "io/root/servers.hpp"

namespace lockstep::io {
namespace {

using WireType = root::WireColumn::Type;

// Accepts only the canonical spelling, so that an identifier such as 007 stays text.
template <class Integer>
std::optional<Integer> exact_integer(const std::string& text) {
  Integer number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return std::to_string(number) == text ? std::optional(number) : std::nullopt;
}

std::optional<double> real_number(const std::string& text) {
  if (is_spelt_missing(text)) return NAN;
  const bool is_padded = text.size() > 1 && text[0] == '0' && text[1] != '.';
  const bool is_long = text.size() > 15 && text.find_first_of(".eE") == std::string::npos;
  return is_padded || is_long ? std::nullopt : parse_number(text);
}

// Returns nothing unless `parse` accepts every cell.
template <class Parse>
std::optional<root::WireColumn> parsed_column(const Column& column, WireType type, Parse parse) {
  root::WireColumn wire{type};
  for (size_t row = 0; row < column.size(); ++row) {
    const auto number = parse(column.text(row));
    if (!number) return std::nullopt;
    wire.add(*number);
  }
  return wire;
}

root::WireColumn wire_column(const Column& column) {
  root::WireColumn wire{column.is_text ? WireType::kText : WireType::kDouble};
  if (!column.is_text) {
    for (const double number : column.numbers) wire.add(number);
    return wire;
  }
  if (auto found = parsed_column(column, WireType::kSigned, exact_integer<int64_t>)) return *found;
  if (auto found = parsed_column(column, WireType::kUnsigned, exact_integer<uint64_t>)) {
    return *found;
  }
  if (auto found = parsed_column(column, WireType::kDouble, real_number)) return *found;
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
  root::Message request{"write", "lockstep"};
  Names taken = names_of(table.columns);
  for (const Column& column : table.columns) {
    std::string name = branch_name(column.name);
    while (name != column.name && contains(taken, name)) name += '_';
    request.push_back(taken.emplace_back(name));
    wire_column(column).move_onto(request);
  }
  return std::move(root::Servers::shared()->ask(request, "write " + shown).at(0));
}

}  // namespace lockstep::io
