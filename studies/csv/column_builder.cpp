#include "studies/csv/column_builder.hpp"

#include <fmt/core.h>

#include "studies/csv/cell.hpp"

namespace lockstep {

using Type = ColumnRequest::Type;

void ColumnBuilder::Sighting::note(size_t row, std::string_view cell) {
  if (count++ > 0) return;
  first_row = row;
  first_cell = cell;
}

ColumnBuilder::ColumnBuilder(ColumnRequest request, const CsvOptions& options)
    : request_(std::move(request)),
      options_(&options),
      sentinels_(numbers_among(options.missing)),
      column_{.name = request_.name} {}

void ColumnBuilder::add(std::string_view cell) {
  const std::optional<double> number = parse_cell(cell, options_->decimal);
  if (number && !std::isnan(*number)) {
    if (!is_sentinel(*number)) add_number(*number, cell);
  } else if (!is_spelt_missing(cell) && !contains(options_->missing, cell)) {
    add_word(cell);
  }
  ++rows_;
}

bool ColumnBuilder::is_sentinel(double number) const {
  return (request_.takes_sentinels || std::isinf(number)) &&
         std::find(sentinels_.begin(), sentinels_.end(), number) != sentinels_.end();
}

void ColumnBuilder::add_number(double number, std::string_view cell) {
  if (request_.type == Type::kText) return add_word(cell);
  numbers_.note(rows_, cell);
  if (std::isinf(number)) infinite_.note(rows_, cell);
  column_.numbers.resize(rows_, NAN);
  column_.numbers.push_back(number + 0.0);  // -0 is 0
}

void ColumnBuilder::add_word(std::string_view cell) {
  words_.note(rows_, cell);
  if (request_.type != Type::kText && looks_like_number(cell)) other_decimal_.note(rows_, cell);
  const std::string_view level = as_category(cell);
  auto found = codes_.find(level);
  if (found == codes_.end()) {
    found = codes_.emplace(level, static_cast<int>(codes_.size())).first;
    column_.levels.emplace_back(level);
  }
  column_.codes.resize(rows_, Column::kMissing);
  column_.codes.push_back(found->second);
}

bool ColumnBuilder::is_text() const {
  if (request_.type != Type::kEither) return request_.type == Type::kText;
  return words_.count - other_decimal_.count > numbers_.count + other_decimal_.count;
}

bool ColumnBuilder::is_text_with_numbers() const { return is_text() && numbers_.count > 0; }

std::optional<ColumnBuilder::Fault> ColumnBuilder::fault() const {
  if (is_text()) return std::nullopt;
  if (other_decimal_.count > 0) {
    const char decimal = options_->decimal;
    return Fault{
        other_decimal_.first_row,
        fmt::format("{} is not a number with the decimal mark \"{}\". If the mark is "
                    "\"{}\", set data.decimal; if it groups thousands, take it out.",
                    quote(other_decimal_.first_cell), decimal, decimal == '.' ? ',' : '.')};
  }
  if (words_.count > 0) {
    const std::string cell = quote(words_.first_cell);
    const std::string others =
        numbers_.count == 0
            ? ""
            : fmt::format(", though {} in this column {}", counted(numbers_.count, "other cell"),
                          numbers_.count == 1 ? "is" : "are");
    return Fault{words_.first_row,
                 fmt::format("{} is not a number{}. Correct the cell, or list {} under "
                             "data.missing{}.",
                             cell, others, cell,
                             request_.if_text.empty() ? "" : ", or " + request_.if_text)};
  }
  if (infinite_.count > 0) {
    return Fault{infinite_.first_row,
                 fmt::format("{0} is not finite. Correct the cell, or list {0} under data.missing.",
                             quote(infinite_.first_cell))};
  }
  return std::nullopt;
}

Column ColumnBuilder::take() {
  column_.is_text = is_text();
  column_.numbers.resize(column_.is_text ? 0 : rows_, NAN);
  column_.codes.resize(column_.is_text ? rows_ : 0, Column::kMissing);
  return std::move(column_);
}

}  // namespace lockstep
