#include "studies/queries/computed_column.hpp"

#include "io/expression/evaluation.hpp"
#include "io/formats/memory_table.hpp"

namespace lockstep {
namespace {

class TrialFile final : public MemoryFile {
 public:
  explicit TrialFile(const Table& table)
      : MemoryFile("the list of trials", MemoryColumns::of(table), table.rows()), table_(table) {}

  std::string explain_absence(const std::string& name) const override {
    const auto holds_it = [&](const Column& column) { return contains(column.levels, name); };
    if (std::ranges::none_of(table_.columns, holds_it)) return TableFile::explain_absence(name);
    return fmt::format("{0} is a value, and needs quotes: \"{0}\".", visible(name));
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
        BlockEvaluator(file, {}, positions, block).evaluate(expression).numbers;
    for (double& number : numbers) number = std::isfinite(number) ? number + 0.0 : NAN;
    return {.name = text, .numbers = std::move(numbers)};
  } catch (const InputError& error) {
    refuse("{}: {}", flag, error.what());
  }
}

}  // namespace lockstep
