#include "studies/csv/column_builder.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "studies/csv/cell.hpp"
#include "studies/csv/date.hpp"

namespace lockstep {

using Type = ColumnRequest::Type;

void ColumnBuilder::Sighting::note(size_t row, std::string_view cell) {
  if (count++ > 0) return;
  first_row = row;
  first_cell = cell;
}

void ColumnBuilder::Sighting::append(const Sighting& later, size_t rows_before) {
  if (count == 0) {
    first_row = rows_before + later.first_row;
    first_cell = later.first_cell;
  }
  count += later.count;
}

ColumnBuilder::ColumnBuilder(ColumnRequest request, const CsvOptions& options)
    : request_(std::move(request)),
      options_(&options),
      sentinels_(sentinels_of(options)),
      column_{.name = request_.name} {}

void ColumnBuilder::add(std::string_view cell) {
  if (request_.type == Type::kVerbatim) {
    column_.levels.emplace_back(cell);
  } else if (const double number = number_or_nan(cell, options_->decimal); !std::isnan(number)) {
    if (!is_sentinel(number)) {
      plain_.note(rows_, cell);
      request_.type == Type::kText ? add_word(cell) : add_number(number, cell);
    }
  } else if (!is_spelt_missing(cell) && !contains(options_->missing, cell)) {
    const std::optional<double> days =
        request_.type == Type::kText ? std::nullopt : parse_date(cell);
    if (days) dates_.note(rows_, cell);
    days ? add_number(*days, cell) : add_word(cell);
  }
  ++rows_;
}

void ColumnBuilder::append(const ColumnBuilder& later, size_t most_rows) {
  if (request_.type == Type::kVerbatim) {
    const Names& cells = later.column_.levels;
    column_.levels.insert(column_.levels.end(), cells.begin(), cells.end());
  }
  if (const std::vector<double>& numbers = later.column_.numbers; !numbers.empty()) {
    column_.numbers.reserve(most_rows);
    column_.numbers.resize(rows_, NAN);
    column_.numbers.insert(column_.numbers.end(), numbers.begin(), numbers.end());
  }
  if (!later.column_.codes.empty()) {
    std::vector<int> recoded;
    for (const std::string& level : later.column_.levels) recoded.push_back(code_of(level));
    column_.codes.reserve(most_rows);
    column_.codes.resize(rows_, Column::kMissing);
    for (const int code : later.column_.codes) {
      column_.codes.push_back(code == Column::kMissing ? code : recoded[code]);
    }
  }
  numbers_.append(later.numbers_, rows_);
  words_.append(later.words_, rows_);
  infinite_.append(later.infinite_, rows_);
  dates_.append(later.dates_, rows_);
  plain_.append(later.plain_, rows_);
  dressed_.append(later.dressed_, rows_);
  rows_ += later.rows_;
}

bool ColumnBuilder::is_sentinel(double number) const {
  return (request_.takes_sentinels || std::isinf(number)) &&
         std::ranges::find(sentinels_, number) != sentinels_.end();
}

void ColumnBuilder::add_number(double number, std::string_view cell) {
  numbers_.note(rows_, cell);
  if (std::isinf(number)) infinite_.note(rows_, cell);
  column_.numbers.resize(rows_, NAN);
  column_.numbers.push_back(number + 0.0);  // -0 is 0
}

void ColumnBuilder::add_word(std::string_view cell) {
  auto found = spellings_.find(cell);
  if (found == spellings_.end()) {
    const Word word{.code = code_of(as_category(cell, options_->decimal)),
                    .is_dressed = request_.type != Type::kText && looks_like_number(cell)};
    found = spellings_.emplace(cell, word).first;
  }
  words_.note(rows_, cell);
  if (found->second.is_dressed) dressed_.note(rows_, cell);
  column_.codes.resize(rows_, Column::kMissing);
  column_.codes.push_back(found->second.code);
}

int ColumnBuilder::code_of(const std::string& level) {
  const auto [entry, is_new] = codes_.try_emplace(level, static_cast<int>(codes_.size()));
  if (is_new) column_.levels.push_back(level);
  return entry->second;
}

bool ColumnBuilder::is_text() const {
  if (request_.type != Type::kEither) return request_.type != Type::kNumbers;
  return words_.count - dressed_.count > numbers_.count + dressed_.count;
}

bool ColumnBuilder::is_text_with_numbers() const { return is_text() && numbers_.count > 0; }

std::optional<ColumnBuilder::Fault> ColumnBuilder::fault() const {
  if (is_text()) return std::nullopt;
  const std::string or_declare = request_.if_text.empty() ? "" : ", or " + request_.if_text;
  if (dressed_.count > 0) {
    const char other = options_->decimal == '.' ? ',' : '.';
    const std::string set_mark =
        parse_cell(dressed_.first_cell, other)
            ? fmt::format("If \"{}\" is the decimal mark, set data.decimal. ", other)
            : "";
    return Fault{dressed_.first_row, fmt::format("{} is not a plain number. {}Write numbers with a "
                                                 "leading \"-\" and no units or grouping{}.",
                                                 quote(dressed_.first_cell), set_mark, or_declare)};
  }
  if (words_.count > 0) {
    const std::string others =
        numbers_.count == 0
            ? ""
            : fmt::format(", unlike {} in this column", counted(numbers_.count, "other cell"));
    return Fault{
        words_.first_row,
        fmt::format("{0} is not a {3}{1}. Correct the cell, or list {0} under data.missing{2}.",
                    quote(words_.first_cell), others, or_declare,
                    dates_.count > 0 ? "date" : "number")};
  }
  if (dates_.count > 0 && plain_.count > 0) {
    const bool date_is_odd = dates_.count < plain_.count;
    const Sighting& odd = date_is_odd ? dates_ : plain_;
    return Fault{
        odd.first_row,
        fmt::format("{0} is a {1}. Correct the cell, or list {0} under data.missing{2}.",
                    quote(odd.first_cell),
                    date_is_odd ? "date among numbers" : "number among dates", or_declare)};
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
  column_.is_date = !column_.is_text && dates_.count > 0;
  if (request_.type == Type::kVerbatim) std::iota(column_.codes.begin(), column_.codes.end(), 0);
  return std::move(column_);
}

}  // namespace lockstep
