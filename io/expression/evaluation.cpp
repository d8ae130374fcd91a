#include "io/expression/evaluation.hpp"

#include "io/columns/cell.hpp"
#include "io/columns/date.hpp"

namespace lockstep::io {
namespace {

std::span<const double> array_of(const Cells& arrays, size_t row) {
  return std::span(arrays.numbers)
      .subspan(arrays.start_of(row), arrays.ends[row] - arrays.start_of(row));
}

Cells reduce_arrays(const Reduction& reduction, const Cells& arrays) {
  Cells result;
  for (size_t row = 0; row < arrays.ends.size(); ++row) {
    result.numbers.push_back(reduction.apply(array_of(arrays, row)));
  }
  return result;
}

// A negative index counts from the end.
Cells elements_of(const Cells& arrays, const Cells& indices) {
  Cells result;
  for (size_t row = 0; row < arrays.ends.size(); ++row) {
    const std::span<const double> array = array_of(arrays, row);
    const auto size = static_cast<double>(array.size());
    const double index = indices.numbers[row] + (indices.numbers[row] < 0 ? size : 0);
    const bool exists = index >= 0 && index < size && index == std::floor(index);
    result.numbers.push_back(exists ? array[static_cast<size_t>(index)] : NAN);
  }
  return result;
}

std::optional<double> date_or_boolean(std::string_view cell) {
  if (const std::optional<double> days = parse_iso_date(cell)) return days;
  return parse_boolean(cell);
}

bool needs_last_digits(const Expression& expression) {
  return std::ranges::any_of(expression.steps, [](const Step& step) {
    return step.operation != nullptr && contains({"%", "==", "!="}, step.operation->name);
  });
}

}  // namespace

BlockEvaluator::BlockEvaluator(const TableFile& file, const ReadOptions& options,
                               std::span<const size_t> positions, const Block& block)
    : file_(file),
      options_(options),
      positions_(positions),
      block_(block),
      sentinels_(sentinels_of(options)) {}

const Cells& BlockEvaluator::cells_at(size_t position) const {
  return block_.columns[std::ranges::lower_bound(positions_, position) - positions_.begin()];
}

Evaluated BlockEvaluator::evaluate(const Expression& expression) const {
  std::vector<Cells> values;
  std::vector<bool> undefined(block_.rows());
  for (const Step& step : expression.steps) {
    const auto operand = [&](size_t i) -> const Cells& { return values[step.operands[i]]; };
    Cells value;
    switch (step.kind) {
      case Step::Kind::kNumber: value.numbers.assign(block_.rows(), step.number); break;
      case Step::Kind::kColumn: value = numbers_at(step.position, expression); break;
      case Step::Kind::kMatch: value = matches(step); break;
      case Step::Kind::kApply: value = apply(step, values, expression, undefined); break;
      case Step::Kind::kReduce: value = reduce_arrays(*step.reduction, operand(0)); break;
      case Step::Kind::kElement: value = elements_of(operand(0), operand(1)); break;
    }
    for (const size_t used : step.operands) values[used] = {};
    values.push_back(std::move(value));
  }
  Evaluated result{std::move(values.back().numbers)};
  for (size_t row = 0; row < block_.rows(); ++row) {
    if (undefined[row] && std::isnan(result.numbers[row])) ++result.undefined;
  }
  return result;
}

bool BlockEvaluator::is_missing_text(std::string_view cell, size_t position) const {
  const bool is_declared = file_.columns()[position].is_declared_text();
  return (is_declared ? cell.empty() : is_spelt_missing(cell)) || contains(options_.missing, cell);
}

Cells BlockEvaluator::numbers_at(size_t position, const Expression& expression) const {
  const Cells& cells = cells_at(position);
  const std::string& name = file_.names()[position];
  const std::optional<ColumnSchema> schema = schema_of(options_.types, name);
  const bool is_typed = schema && schema->is_numeric() && !schema->is_plain_number();
  Cells result{.numbers = cells.numbers, .ends = cells.ends};
  for (const std::string_view cell : cells.texts) {
    if (is_long_integer(cell) && needs_last_digits(expression)) {
      refuse(
          "{}, column {}: {} has more digits than {} can tell apart. Compare it with text in "
          "quotes, or split by it with data.split.event_number.",
          file_.location(block_, result.numbers.size()), quote(name), cell, quote(expression.text));
    }
    const double plain = number_or_nan(cell, file_.number_format().decimal);
    std::optional<double> number = plain;
    if (std::isnan(plain) ? !is_missing_text(cell, position) && !is_absent(cell)
                          : is_typed && std::ranges::count(sentinels_, plain) == 0) {
      number = schema && schema->is_numeric() ? parse_as(*schema, cell, file_.number_format())
                                              : date_or_boolean(cell);
    }
    if (!number) {
      throw UnreadableOperand(
          fmt::format(
              "{}, column {}: {} is not a number, which {} needs. Correct the cell, list it under "
              "data.missing, or compare the column with text in quotes.",
              file_.location(block_, result.numbers.size()), quote(name), quote(cell),
              quote(expression.text)),
          name);
    }
    result.numbers.push_back(*number);
  }
  for (const double sentinel : sentinels_) std::ranges::replace(result.numbers, sentinel, NAN);
  return result;
}

Cells BlockEvaluator::matches(const Step& step) const {
  const Cells& cells = cells_at(step.position);
  const auto spell =
      options_.has_first_edition_cells ? first_edition_category : with_plain_integers;
  const std::string wanted = spell(step.text, '.');
  const double wanted_number = number_or_nan(step.text, '.');
  Cells result;
  for (const std::string_view cell : cells.texts) {
    const bool is_equal = spell(cell, file_.number_format().decimal) == wanted;
    const bool is_unknown = !is_equal && is_missing_text(cell, step.position);
    result.numbers.push_back(is_unknown ? NAN : static_cast<double>(is_equal));
  }
  for (const double number : cells.numbers) {
    result.numbers.push_back(std::isnan(number) ? NAN
                                                : static_cast<double>(number == wanted_number));
  }
  return result;
}

// Returns the row ends that the arrays among a step's operands share, if there are any.
std::vector<size_t> BlockEvaluator::common_ends(const Step& step, std::span<const Cells> values,
                                                const Expression& expression) const {
  std::vector<size_t> common;
  for (const size_t operand : step.operands) {
    const std::vector<size_t>& ends = values[operand].ends;
    if (common.empty()) common = ends;
    if (ends.empty() || ends == common) continue;
    refuse("{}: {} combines arrays of different lengths.",
           file_.location(block_, std::ranges::mismatch(ends, common).in1 - ends.begin()),
           quote(expression.text));
  }
  return common;
}

// A row's single number is broadcast to each element of its arrays.
Cells BlockEvaluator::apply(const Step& step, std::span<const Cells> values,
                            const Expression& expression, std::vector<bool>& undefined) const {
  Cells result{.ends = common_ends(step, values, expression)};
  for (size_t row = 0; row < block_.rows(); ++row) {
    const size_t end = result.is_array() ? result.ends[row] : row + 1;
    for (size_t at = result.numbers.size(); at < end; ++at) {
      std::array<double, 3> operands{};
      bool has_missing = false;
      for (size_t i = 0; i < step.operands.size(); ++i) {
        const Cells& operand = values[step.operands[i]];
        operands[i] = operand.numbers[operand.is_array() ? at : row];
        has_missing |= std::isnan(operands[i]);
      }
      const bool is_missing = has_missing && !step.operation->accepts_missing;
      result.numbers.push_back(is_missing ? NAN : step.operation->apply(operands.data()));
      if (!has_missing && std::isnan(result.numbers.back())) undefined[row] = true;
    }
  }
  return result;
}

}  // namespace lockstep::io
