#include "io/columns/column_builder.hpp"

#include <fmt/format.h>

#include <numeric>

#include "io/columns/cell.hpp"
#include "io/columns/date.hpp"

namespace lockstep::io {

using Type = ColumnRequest::Type;

void ColumnBuilder::Occurrences::observe(size_t row, std::string_view cell) {
  if (count++ > 0) return;
  first_row = row;
  first_cell = cell;
}

void ColumnBuilder::Occurrences::append(const Occurrences& later, size_t rows_before) {
  if (count == 0) {
    first_row = rows_before + later.first_row;
    first_cell = later.first_cell;
  }
  count += later.count;
}

ColumnBuilder::ColumnBuilder(const ColumnRequest& request, const ReadOptions& options)
    : request_(&request), options_(&options), sentinels_(sentinels_of(options)) {}

void ColumnBuilder::fill(const Cells& cells, CellFormat format) {
  format_ = format;
  std::vector<double> values(cells.texts.size() + cells.numbers.size());
  const bool wants_text = request_->type == Type::kText || request_->type == Type::kVerbatim;
  // After a column's first number, most others need only be counted.
  size_t plain_count = 0;
  for (const std::string_view cell : cells.texts) {
    const bool may_be_plain = plain_.count > 0 && cell.size() <= kMaxCellBytes;
    const double number = may_be_plain ? number_or_nan(cell, format.decimal) : NAN;
    const bool is_plain = std::isfinite(number) && (sentinels_.empty() || !is_sentinel(number));
    values[rows_] = is_plain ? number + 0.0 : read_text(cell, cells.is_quoted(rows_));
    plain_count += is_plain ? 1 : 0;
    ++rows_;
  }
  plain_.count += plain_count;
  numbers_.count += plain_count;
  format_.decimal = '.';
  for (const double number : cells.numbers) {
    if (std::isnan(number)) {
      values[rows_] = read_text("");
    } else if (wants_text || std::isinf(number) || numbers_.count == 0) {
      values[rows_] = read_text(shortest(number));
    } else {
      values[rows_] = read_number(number, {});
    }
    ++rows_;
  }
  if (numbers_.count + booleans_.count > 0) column_.numbers = Numbers::packed(std::move(values));
  spellings_.clear();
  codes_.clear();
}

void ColumnBuilder::append(const ColumnBuilder& later, size_t max_rows) {
  if (request_->type == Type::kVerbatim) {
    const Names& cells = later.column_.levels;
    column_.levels.insert(column_.levels.end(), cells.begin(), cells.end());
    level_bytes_ += later.level_bytes_;
  }
  if (!later.column_.numbers.empty()) {
    column_.numbers.pad_to(rows_);
    column_.numbers.append(later.column_.numbers, max_rows);
  }
  if (!later.column_.codes.empty()) {
    std::vector<int> recoded;
    for (const std::string& level : later.column_.levels) recoded.push_back(code_of(level));
    column_.codes.reserve(max_rows);
    column_.codes.resize(rows_, Column::kMissing);
    for (const int code : later.column_.codes) {
      column_.codes.push_back(code == Column::kMissing ? code : recoded[code]);
    }
  }
  if (formatted_.count == 0) format_ = later.format_;
  for (const auto counter :
       {&ColumnBuilder::numbers_, &ColumnBuilder::words_, &ColumnBuilder::infinite_,
        &ColumnBuilder::too_long_, &ColumnBuilder::dates_, &ColumnBuilder::plain_,
        &ColumnBuilder::formatted_, &ColumnBuilder::booleans_, &ColumnBuilder::ambiguous_}) {
    (this->*counter).append(later.*counter, rows_);
  }
  rows_ += later.rows_;
}

size_t ColumnBuilder::bytes() const {
  return column_.numbers.bytes() + column_.codes.size() * sizeof(int) + level_bytes_;
}

bool ColumnBuilder::is_sentinel(double number) const {
  return (request_->applies_sentinels || std::isinf(number)) &&
         std::ranges::find(sentinels_, number) != sentinels_.end();
}

bool ColumnBuilder::take_as_missing(std::string_view cell, bool is_quoted) {
  if (cell.empty() || contains(options_->missing, cell)) return true;
  if (format_.is_declared_text || !is_spelt_missing(cell)) return false;
  if (!request_->is_label || !is_missing_number(cell)) return true;
  if (!is_quoted) ambiguous_.observe(rows_, cell);
  return !is_quoted;
}

double ColumnBuilder::read_text(std::string_view cell, bool is_quoted) {
  if (cell.size() > kMaxCellBytes) {
    too_long_.observe(rows_, {});
    return NAN;
  }
  if (request_->type == Type::kVerbatim) {
    level_bytes_ += sizeof(std::string) + column_.levels.emplace_back(cell).size();
    return NAN;
  }
  const double number = number_or_nan(cell, format_.decimal);
  if (!std::isnan(number)) {
    if (request_->type != Type::kText) return read_number(number, cell);
    if (!is_sentinel(number)) add_word(cell);
    return NAN;
  }
  if (take_as_missing(cell, is_quoted)) return NAN;
  const std::optional<double> days =
      request_->type == Type::kText ? std::nullopt : parse_date(cell);
  if (!days) {
    add_word(cell);
    const std::optional<bool> boolean =
        request_->parses_booleans ? parse_boolean(cell) : std::nullopt;
    if (boolean) booleans_.observe(rows_, cell);
    return boolean ? static_cast<double>(*boolean) : NAN;
  }
  dates_.observe(rows_, cell);
  numbers_.observe(rows_, cell);
  return *days;
}

double ColumnBuilder::read_number(double number, std::string_view cell) {
  if (!sentinels_.empty() && is_sentinel(number)) return NAN;
  plain_.observe(rows_, cell);
  numbers_.observe(rows_, cell);
  if (std::isinf(number)) infinite_.observe(rows_, cell);
  return number + 0.0;  // Adding 0 turns -0 into 0.
}

void ColumnBuilder::add_word(std::string_view cell) {
  auto found = spellings_.find(cell);
  if (found == spellings_.end()) {
    const Word word{.code = code_of(format_.is_literal ? std::string(cell)
                                                       : as_category(cell, format_.decimal)),
                    .is_formatted = request_->type != Type::kText && looks_like_number(cell),
                    .may_be_number = is_missing_number(cell) ||
                                     (request_->parses_booleans && parse_boolean(cell))};
    found = spellings_.emplace(cell, word).first;
  }
  const Word& word = found->second;
  if (!word.may_be_number) words_.observe(rows_, cell);
  if (!word.may_be_number && word.is_formatted) formatted_.observe(rows_, cell);
  column_.codes.resize(rows_, Column::kMissing);
  column_.codes.push_back(word.code);
}

int ColumnBuilder::code_of(const std::string& level) {
  constexpr size_t kBytesPerLevel = 112;  // A level is held in the list and in the map.
  const auto [entry, is_new] = codes_.try_emplace(level, static_cast<int>(codes_.size()));
  if (is_new) level_bytes_ += kBytesPerLevel + 2 * column_.levels.emplace_back(level).size();
  return entry->second;
}

std::optional<ColumnBuilder::CellError> ColumnBuilder::limit_error() const {
  if (too_long_.count > 0) {
    return CellError{too_long_.first_row,
                     fmt::format("the cell is longer than {} MiB, which is the limit. Look for a "
                                 "stray quote, or leave the column out.",
                                 kMaxCellBytes >> 20)};
  }
  if (codes_.size() <= request_->max_levels) return std::nullopt;
  if (!is_text()) return error();
  const auto first_past = std::ranges::find(column_.codes, static_cast<int>(request_->max_levels));
  return CellError{static_cast<size_t>(first_past - column_.codes.begin()),
                   fmt::format("the column has more than {} different texts, which is the limit. "
                               "List it under data.ignore.",
                               with_commas(request_->max_levels))};
}

bool ColumnBuilder::is_text() const {
  if (request_->type != Type::kInferred) return request_->type != Type::kNumbers;
  return words_.count - formatted_.count > numbers_.count + formatted_.count;
}

bool ColumnBuilder::has_word_labels() const {
  return std::ranges::any_of(column_.levels, [](const std::string& level) {
    return !parse_number(level) && !parse_boolean(level);
  });
}

bool ColumnBuilder::is_text_with_numbers() const { return is_text() && numbers_.count > 0; }

std::optional<ColumnBuilder::CellError> ColumnBuilder::error() const {
  if (is_text()) {
    if (ambiguous_.count == 0 || !has_word_labels()) return std::nullopt;
    return CellError{ambiguous_.first_row,
                     fmt::format("{0} could be a class or a missing label. To leave out such rows, "
                                 "list {0} under data.missing. For a class, save it in quotes.",
                                 quote(ambiguous_.first_cell))};
  }
  const std::string or_declare = request_->text_hint.empty() ? "" : ", or " + request_->text_hint;
  if (formatted_.count > 0 && resembles_date(formatted_.first_cell)) {
    return CellError{formatted_.first_row,
                     fmt::format("{} looks like a date. Write dates as in 2024-03-01{}.",
                                 quote(formatted_.first_cell), or_declare)};
  }
  if (formatted_.count > 0) {
    const char other = format_.decimal == '.' ? ',' : '.';
    const std::string set_mark =
        parse_cell(formatted_.first_cell, other)
            ? fmt::format("If \"{}\" is the decimal mark, set data.decimal. ", other)
            : "";
    return CellError{formatted_.first_row,
                     fmt::format("{} is not a plain number. {}Write numbers with a "
                                 "leading \"-\" and no units or grouping{}.",
                                 quote(formatted_.first_cell), set_mark, or_declare)};
  }
  if (words_.count > 0) {
    const std::string others =
        numbers_.count == 0
            ? ""
            : fmt::format(", unlike {} in this column", counted(numbers_.count, "other cell"));
    return CellError{
        words_.first_row,
        fmt::format("{0} is not a {3}{1}. Correct the cell, or list {0} under data.missing{2}.",
                    quote(words_.first_cell), others, or_declare,
                    dates_.count > 0 ? "date" : "number")};
  }
  if (dates_.count > 0 && plain_.count > 0) {
    const bool date_is_odd = dates_.count < plain_.count;
    const Occurrences& odd = date_is_odd ? dates_ : plain_;
    return CellError{
        odd.first_row,
        fmt::format("{0} is a {1}. Correct the cell, or list {0} under data.missing{2}.",
                    quote(odd.first_cell),
                    date_is_odd ? "date among numbers" : "number among dates", or_declare)};
  }
  if (infinite_.count > 0) {
    return CellError{
        infinite_.first_row,
        fmt::format("{0} is not finite. Correct the cell, or list {0} under data.missing.",
                    quote(infinite_.first_cell))};
  }
  return std::nullopt;
}

Column ColumnBuilder::take() {
  Column column{.name = request_->name, .is_text = is_text()};
  if (!column.is_text) {
    column.is_date = dates_.count > 0;
    column.numbers = std::move(column_.numbers);
    column.numbers.pad_to(rows_);
    return column;
  }
  column.levels = std::move(column_.levels);
  column.codes = std::move(column_.codes);
  column.codes.resize(rows_, Column::kMissing);
  if (request_->type == Type::kVerbatim) std::iota(column.codes.begin(), column.codes.end(), 0);
  return column;
}

}  // namespace lockstep::io
