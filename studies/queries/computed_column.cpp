#include "studies/queries/computed_column.hpp"

#include "studies/tables/evaluation.hpp"

namespace lockstep {
namespace {

class TrialFile final : public TableFile {
 public:
  explicit TrialFile(const Table& table) : TableFile("the list of trials"), table_(table) {
    using enum FileColumn::Kind;
    for (const Column& column : table.columns) {
      add_column({column.name, column.is_text ? kCategories : kCells});
    }
  }

  std::string explain_absence(const std::string& name) const override {
    const auto holds_it = [&](const Column& column) { return contains(column.levels, name); };
    if (std::ranges::none_of(table_.columns, holds_it)) return TableFile::explain_absence(name);
    return fmt::format("{0} is a value, and needs quotes: \"{0}\".", visible(name));
  }

  std::string row_noun() const override { return "row"; }
  size_t most_rows() const override { return table_.rows(); }
  size_t block_count() const override { return 1; }

  Block read(size_t /*block*/, std::span<const size_t> positions) const override {
    Block block;
    block.number_rows(0, table_.rows());
    for (const size_t position : positions) {
      const Column& column = table_.columns[position];
      Cells& cells = block.columns.emplace_back(Cells{.numbers = column.numbers.doubles()});
      for (const int code : column.codes) {
        cells.texts.push_back(code == Column::kMissing ? std::string_view() : column.levels[code]);
      }
    }
    return block;
  }

 private:
  const Table& table_;
};

}  // namespace

Column computed_column(const Table& trials, const std::string& text, std::string_view flag) {
  try {
    const TrialFile file(trials);
    const Expression expression = Expression::parse(text, file);
    if (const std::optional<size_t> position = expression.position()) {
      return trials.columns[*position];
    }
    std::vector<size_t> positions = expression.positions();
    std::ranges::sort(positions);
    const Block block = file.read(0, positions);
    std::vector<double> numbers =
        Evaluator(file, {}, positions, block).evaluate(expression).numbers;
    for (double& number : numbers) number = std::isfinite(number) ? number + 0.0 : NAN;
    return {.name = text, .numbers = std::move(numbers)};
  } catch (const InputError& error) {
    refuse("{}: {}", flag, error.what());
  }
}

}  // namespace lockstep
