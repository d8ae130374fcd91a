#include "io/columns/column_builder.hpp"

#include <fmt/format.h>

#include <numeric>

#include "io/columns/date.hpp"

namespace lockstep::io {

using Kind = FileColumn::Kind;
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

ColumnBuilder::ColumnBuilder(const ColumnRequest& request, const ReadOptions& options,
                             std::optional<ColumnSchema> schema)
    : request_(&request),
      options_(&options),
      schema_(std::move(schema)),
      sentinels_(sentinels_of(options)) {}

void ColumnBuilder::fill(const Cells& cells, CellFormat format) {
  format_ = format;
  if (options_->has_first_edition_cells &&
      (format.kind == Kind::kDates || format.kind == Kind::kBooleans)) {
    format_.kind = Kind::kCells;
  }
  if (options_->decimal && format.kind == Kind::kText && !options_->has_first_edition_cells) {
    format_.numbers.decimal = *options_->decimal;
  }
  survey_.decimal = format_.numbers.decimal;
  std::vector<double> values(cells.texts.size() + cells.numbers.size());
  const bool takes_plain = !schema_ || schema_->is_plain_number();
  // After a column's first number, most others need only be counted.
  size_t plain_count = 0;
  for (const std::string_view cell : cells.texts) {
    const bool may_be_plain =
        takes_plain && survey_.numbers > 0 && cell.size() <= kMaxCellBytes && !is_zero_padded(cell);
    const double number = may_be_plain ? number_or_nan(cell, survey_.decimal) : NAN;
    const bool is_plain = std::isfinite(number) && (sentinels_.empty() || !is_sentinel(number));
    values[rows_] = is_plain ? number + 0.0 : read_text(cell, cells.is_quoted(rows_));
    plain_count += is_plain ? 1 : 0;
    ++rows_;
  }
  survey_.numbers += plain_count;
  if (cells.texts.empty()) format_.numbers = {};
  for (const double number : cells.numbers) {
    values[rows_] = read_stored(number);
    ++rows_;
  }
  if (survey_.numbers + survey_.dates + survey_.booleans > 0) {
    survey_.column.numbers = Numbers::packed(std::move(values));
  }
  spellings_.clear();
  codes_.clear();
}

void ColumnBuilder::append(const ColumnBuilder& later, size_t max_rows) {
  if (survey_.is_cut_short) return;
  Column& column = survey_.column;
  const Column& more = later.survey_.column;
  if (request_->type == Type::kVerbatim) {
    column.levels.insert(column.levels.end(), more.levels.begin(), more.levels.end());
    level_bytes_ += later.level_bytes_;
  }
  if (!more.numbers.empty()) {
    column.numbers.pad_to(rows_);
    column.numbers.append(more.numbers, max_rows);
  }
  if (!more.codes.empty()) {
    std::vector<int> recoded;
    recoded.reserve(more.levels.size());
    for (const std::string& level : more.levels) recoded.push_back(code_of(level));
    column.codes.reserve(max_rows);
    column.codes.resize(rows_, Column::kMissing);
    for (const int code : more.codes) {
      column.codes.push_back(code == Column::kMissing ? code : recoded[code]);
    }
  }
  if (misfits_.count == 0) format_ = later.format_;
  survey_.add_counts(later.survey_);
  for (const auto counter : {&ColumnBuilder::misfits_, &ColumnBuilder::infinite_,
                             &ColumnBuilder::too_long_, &ColumnBuilder::ambiguous_}) {
    (this->*counter).append(later.*counter, rows_);
  }
  rows_ += later.rows_;
  if (schema_ || codes_.size() <= request_->max_levels) return;
  codes_ = {};
  column.levels.resize(request_->max_levels);
  survey_ = {.column = {.levels = std::move(column.levels)},
             .decimal = survey_.decimal,
             .is_cut_short = true};
}

size_t ColumnBuilder::bytes() const {
  return survey_.column.numbers.bytes() + survey_.column.codes.size() * sizeof(int) + level_bytes_;
}

bool ColumnBuilder::is_sentinel(double number) const {
  return (request_->applies_sentinels || std::isinf(number)) &&
         std::ranges::find(sentinels_, number) != sentinels_.end();
}

bool ColumnBuilder::take_as_missing(std::string_view cell, bool is_quoted) {
  if (cell.empty() || contains(options_->missing, cell)) return true;
  if (format_.kind == Kind::kText || format_.kind == Kind::kCategories || !is_spelt_missing(cell)) {
    return false;
  }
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
    level_bytes_ += sizeof(std::string) + survey_.column.levels.emplace_back(cell).size();
    return NAN;
  }
  if (!options_->has_first_edition_cells) cell = trim(cell);
  const double number = number_or_nan(cell, format_.numbers.decimal);
  if (std::isnan(number) ? take_as_missing(cell, is_quoted) : is_sentinel(number)) return NAN;
  if (schema_) return read_by_schema(*schema_, cell);
  if (!std::isnan(number)) {
    survey_.padded += is_zero_padded(cell) && number == std::floor(number) ? 1 : 0;
    return count_number(number, cell);
  }
  if (const std::optional<double> days = parse_iso_date(cell)) return count_date(*days);
  add_word(cell);
  const std::optional<bool> boolean = parse_boolean(cell);
  survey_.booleans += boolean ? 1 : 0;
  return boolean ? static_cast<double>(*boolean) : NAN;
}

double ColumnBuilder::read_by_schema(const ColumnSchema& schema, std::string_view cell) {
  if (!schema.is_numeric()) {
    add_word(cell);
    return NAN;
  }
  if (is_absent(cell)) return NAN;
  const std::optional<double> number = parse_as(schema, cell, format_.numbers);
  if (!number) {
    misfits_.observe(rows_, cell);
    return NAN;
  }
  if (schema.type == ColumnType::kDate) return count_date(*number);
  return is_sentinel(*number) ? NAN : count_number(*number, cell);
}

// A number that the column cannot simply take is read as the text that a file would have for it.
double ColumnBuilder::read_stored(double number) {
  if (std::isnan(number)) return read_text("");
  if (format_.kind == Kind::kDates) {
    if (!schema_ || schema_->type == ColumnType::kDate) return count_date(number);
  } else if (format_.kind == Kind::kCells && std::isfinite(number) &&
             (!schema_ || schema_->is_plain_number())) {
    return !sentinels_.empty() && is_sentinel(number) ? NAN : count_number(number, {});
  }
  std::string text = number == 0 ? "False" : "True";
  if (format_.kind != Kind::kBooleans) {
    text = format_.kind == Kind::kDates ? date_text(number) : shortest(number + 0.0);
  }
  const double value = read_text(text);
  spellings_.clear();  // It may point into the text.
  return value;
}

double ColumnBuilder::count_number(double number, std::string_view cell) {
  ++survey_.numbers;
  if (std::isinf(number)) infinite_.observe(rows_, cell);
  return number + 0.0;  // Adding 0 turns -0 into 0.
}

double ColumnBuilder::count_date(double days) {
  ++survey_.dates;
  return options_->has_first_edition_cells ? days : rounded_date(days);
}

void ColumnBuilder::add_word(std::string_view cell) {
  const auto [entry, is_new] = spellings_.try_emplace(cell);
  if (is_new && !options_->has_first_edition_cells) {
    entry->second = code_of(as_category(cell, format_.numbers.decimal));
  } else if (is_new) {
    entry->second =
        code_of(format_.is_literal ? std::string(cell)
                                   : first_edition_category(cell, format_.numbers.decimal));
  }
  survey_.column.codes.resize(rows_, Column::kMissing);
  survey_.column.codes.push_back(entry->second);
}

int ColumnBuilder::code_of(const std::string& level) {
  constexpr size_t kBytesPerLevel = 112;  // A level is held in the list and in the map.
  const auto [entry, is_new] = codes_.try_emplace(level, static_cast<int>(codes_.size()));
  if (is_new) level_bytes_ += kBytesPerLevel + 2 * survey_.column.levels.emplace_back(level).size();
  return entry->second;
}

bool ColumnBuilder::agrees_with(const ColumnSchema& schema) const {
  if (survey_.is_cut_short) return false;
  if (!schema.is_numeric()) return survey_.numbers + survey_.dates == 0;
  const bool has_words = std::ranges::any_of(survey_.column.levels, [](const std::string& level) {
    return !is_absent(level) && !parse_boolean(level);
  });
  if (has_words) return false;
  if (schema.type == ColumnType::kDate) return survey_.numbers + survey_.booleans == 0;
  return survey_.dates == 0 && (schema.is_plain_number() || survey_.numbers == 0);
}

std::optional<ColumnBuilder::CellError> ColumnBuilder::limit_error() const {
  if (too_long_.count > 0) {
    return CellError{too_long_.first_row,
                     fmt::format("the cell is longer than {} MiB, which is the limit. Look for a "
                                 "stray quote, or leave the column out.",
                                 kMaxCellBytes >> 20)};
  }
  if (codes_.size() <= request_->max_levels) return std::nullopt;
  const std::vector<int>& codes = survey_.column.codes;
  const auto first_past = std::ranges::find(codes, static_cast<int>(request_->max_levels));
  return CellError{static_cast<size_t>(first_past - codes.begin()),
                   fmt::format("the column has more than {} different texts, which is the limit. "
                               "List it under data.ignore.",
                               with_commas(request_->max_levels))};
}

bool ColumnBuilder::has_word_labels() const {
  return std::ranges::any_of(survey_.column.levels, [](const std::string& level) {
    return !parse_number(level) && !parse_boolean(level);
  });
}

std::string ColumnBuilder::misfit_message(const ColumnSchema& schema) const {
  const std::string& cell = misfits_.first_cell;
  const std::string or_declare = request_->text_hint.empty() ? "" : ", or " + request_->text_hint;
  const char other = format_.numbers.decimal == '.' ? ',' : '.';
  if (schema.type == ColumnType::kNumber && parse_as(schema, cell, {other})) {
    return fmt::format(
        R"({} has a "{}" that may be the decimal mark. Set data.decimal to "," or "."{}.)",
        quote(cell), other, or_declare);
  }
  if (schema.format == "%" && parse_cell(cell, format_.numbers.decimal)) {
    return fmt::format("{0} could be a fraction or {0}%. Write it with its sign.",
                       escape_controls(cell));
  }
  std::string wanted = ColumnSchema{schema.type}.text();
  if (schema.format && !schema.format->empty()) {
    wanted += (schema.type == ColumnType::kDate ? " in the order " : " in ") +
              escape_controls(*schema.format);
  }
  if (const size_t others = survey_.numbers + survey_.dates; others > 0) {
    wanted += fmt::format(", unlike {} in this column", counted(others, "other cell"));
  }
  if (schema.type == ColumnType::kDate && is_date(cell)) {
    return fmt::format(
        "{} is not a {}. Correct the cell, or give the order of the file's dates under "
        "data.types, such as \"date mdy\".",
        quote(cell), wanted);
  }
  return fmt::format("{0} is not a {1}. Correct the cell, or list {0} under data.missing{2}.",
                     quote(cell), wanted, or_declare);
}

std::optional<ColumnBuilder::CellError> ColumnBuilder::error(const ColumnSchema& schema) const {
  if (!schema.is_numeric()) {
    if (ambiguous_.count == 0 || !has_word_labels()) return std::nullopt;
    return CellError{ambiguous_.first_row,
                     fmt::format("{0} could be a class or a missing label. To leave out such rows, "
                                 "list {0} under data.missing. For a class, save it in quotes.",
                                 quote(ambiguous_.first_cell))};
  }
  if (misfits_.count > 0) return CellError{misfits_.first_row, misfit_message(schema)};
  if (infinite_.count == 0 || request_->allows_infinite) return std::nullopt;
  return CellError{
      infinite_.first_row,
      fmt::format("{0} is not finite. Correct the cell, or list {0} under data.missing.",
                  quote(infinite_.first_cell))};
}

Column ColumnBuilder::take(const ColumnSchema& schema) {
  Column column{.name = request_->name,
                .is_text = !schema.is_numeric(),
                .is_date = schema.type == ColumnType::kDate};
  if (!column.is_text) {
    column.numbers = std::move(survey_.column.numbers);
    column.numbers.pad_to(rows_);
    return column;
  }
  column.levels = std::move(survey_.column.levels);
  column.codes = std::move(survey_.column.codes);
  column.codes.resize(rows_, Column::kMissing);
  if (request_->type == Type::kVerbatim) std::iota(column.codes.begin(), column.codes.end(), 0);
  return column;
}

}  // namespace lockstep::io
