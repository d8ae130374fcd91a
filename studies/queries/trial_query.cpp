#include "studies/queries/trial_query.hpp"

#include <numeric>

#include "base/statistics.hpp"
#include "io/expression/evaluation.hpp"
#include "io/formats/memory_table.hpp"
#include "results/analysis/search_axes.hpp"
#include "studies/queries/study_summary.hpp"

namespace lockstep::studies {
namespace {

class TrialFile final : public io::MemoryFile {
 public:
  explicit TrialFile(const Table& table)
      : io::MemoryFile("the list of trials", io::MemoryColumns::of(table), table.rows()),
        table_(table) {}

  std::string explain_absence(const std::string& name) const override {
    const auto holds_it = [&](const Column& column) { return contains(column.levels, name); };
    if (std::ranges::none_of(table_.columns, holds_it)) return io::TableFile::explain_absence(name);
    return fmt::format("{0} is a value, and needs quotes: \"{0}\".", escape_controls(name));
  }

 private:
  const Table& table_;
};

// Returns a column of the trials, or an expression over them. An InputError starts with `flag`.
Column computed_column(const Table& trials, const std::string& text, std::string_view flag) {
  try {
    const TrialFile file(trials);
    const io::Expression expression = io::Expression::parse(text, file);
    if (const std::optional<size_t> position = expression.position()) {
      return trials.columns[*position];
    }
    std::vector<size_t> positions = expression.positions();
    std::ranges::sort(positions);
    const io::Block block = file.read(0, positions);
    std::vector<double> numbers =
        io::BlockEvaluator(file, {}, positions, block).evaluate(expression).numbers;
    for (double& number : numbers) number = std::isfinite(number) ? number + 0.0 : NAN;
    return {.name = text, .numbers = std::move(numbers)};
  } catch (const InputError& error) {
    refuse("{}: {}", flag, error.what());
  }
}

using RowList = std::vector<size_t>;

struct SortKey {
  std::string text;
  bool descending = false;

  static SortKey parse(std::string text) {
    const bool descending = text.ends_with(":desc");
    if (descending || text.ends_with(":asc")) text.resize(text.rfind(':'));
    return {std::move(text), descending};
  }
};

RowList first_rows(size_t count) {
  RowList rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

// Returns a sort key for each cell, with the missing cells last.
std::vector<double> order_of(const Column& given, bool descending = false) {
  const Column column = results::in_natural_order(given);
  std::vector<double> order(column.size(), HUGE_VAL);
  for (size_t row = 0; row < order.size(); ++row) {
    if (column.is_missing(row)) continue;
    order[row] = (descending ? -1 : 1) * (column.is_text ? column.codes[row] : column.numbers[row]);
  }
  return order;
}

struct RowOrder {
  std::vector<std::vector<double>> keys;

  bool operator()(size_t a, size_t b) const {
    for (const std::vector<double>& key : keys) {
      if (key[a] != key[b]) return key[a] < key[b];
    }
    return false;
  }
};

void sort_and_cut(const Table& table, const TrialQuery& query, RowList& rows) {
  RowOrder order;
  for (const std::string& given : query.sort) {
    const auto [text, descending] = SortKey::parse(given);
    order.keys.push_back(order_of(computed_column(table, text, "--sort"), descending));
  }
  if (!order.keys.empty()) std::ranges::stable_sort(rows, std::cref(order));
  rows.resize(std::min(std::ssize(rows), query.top.value_or(INT64_MAX)));
}

RowList matching_rows(const results::StudyRecord& study, const results::TrialTable& trials,
                      const TrialQuery& query, bool only_complete) {
  RowList rows = first_rows(trials.rows());
  if (query.state || only_complete || query.pareto) {
    rows = trials.rows_in(query.state.value_or(results::TrialState::kComplete));
  }
  for (const std::string& condition : query.conditions) {
    const Column holds = computed_column(trials.table, condition, "--where");
    if (holds.is_text) {
      refuse("--where: {0} is text. Compare it with one, as in {0} == \"TEXT\".",
             escape_controls(condition));
    }
    std::erase_if(rows,
                  [&](size_t row) { return holds.is_missing(row) || holds.numbers[row] == 0; });
  }
  return query.pareto ? trials.pareto_rows(rows, study.objectives) : rows;
}

// The values follow the order of the names in group_trials.
std::array<double, 7> summarise_group(const results::TrialTable& trials,
                                      std::span<const size_t> members,
                                      engine::Direction direction) {
  RowList complete;
  std::ranges::copy_if(members, std::back_inserter(complete), [&](size_t row) {
    return trials.state(row) == results::TrialState::kComplete;
  });
  const auto size = static_cast<double>(members.size());
  if (complete.empty()) return {size, 0, NAN, NAN, NAN, NAN, NAN};
  trials.sort_best_first(complete, direction);
  std::vector<double> scores;
  scores.reserve(complete.size());
  for (const size_t row : complete) scores.push_back(trials.score(row));
  const auto count = static_cast<double>(scores.size());
  const double mean = std::reduce(scores.begin(), scores.end()) / count;
  double squares = 0;
  for (const double score : scores) squares += (score - mean) * (score - mean);
  return {size,
          count,
          scores.front(),
          quantile_of(scores, 0.5),
          mean,
          count > 1 ? std::sqrt(squares / (count - 1)) : NAN,
          static_cast<double>(trials.number(complete.front()))};
}

void add_new_column(Table& table, Column column, std::string_view flag) {
  if (find_named(table.columns, column.name) != nullptr) {
    refuse("{}: there would be two columns called {}.", flag, quote(column.name));
  }
  table.columns.push_back(std::move(column));
}

}  // namespace

std::vector<size_t> select_trials(const results::StudyRecord& study,
                                  const results::TrialTable& trials, const TrialQuery& query) {
  const bool takes_best = query.top && query.sort.empty();
  RowList rows = matching_rows(study, trials, query, takes_best && query.conditions.empty());
  if (takes_best) trials.sort_best_first(rows, study.objective().direction);
  sort_and_cut(trials.table, query, rows);
  return rows;
}

Table group_trials(const results::StudyRecord& study, const results::TrialTable& trials,
                   const TrialQuery& query) {
  Table keys;
  RowOrder order;
  for (const std::string& text : query.groups) {
    add_new_column(keys, computed_column(trials.table, text, "--group"), "--group");
    order.keys.push_back(order_of(keys.columns.back()));
  }
  RowList rows = matching_rows(study, trials, query, false);
  std::ranges::stable_sort(rows, std::cref(order));

  std::vector<Column> statistics{{"trials"}, {"complete"}, {"best"},      {"median"},
                                 {"mean"},   {"sd"},       {"best_trial"}};
  const engine::Direction direction = study.objective().direction;
  RowList first_members;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto end =
        std::find_if(first, rows.end(), [&](size_t row) { return order(*first, row); });
    const auto values = summarise_group(trials, {first, end}, direction);
    for (size_t i = 0; i < values.size(); ++i) statistics[i].numbers.push_back(values[i]);
    first_members.push_back(*first);
    first = end;
  }
  Table groups = keys.select(first_members);
  for (Column& column : statistics) add_new_column(groups, std::move(column), "--group");
  TrialQuery ordered = query;
  if (query.top && query.sort.empty()) {
    ordered.sort = {direction == engine::Direction::kMinimise ? "best" : "best:desc"};
  }
  RowList shown = first_rows(groups.rows());
  sort_and_cut(groups, ordered, shown);
  return groups.select(shown);
}

Table chosen_columns(const Table& trials, const Names& texts, std::span<const size_t> rows) {
  Table chosen;
  for (const std::string& text : texts) {
    add_new_column(chosen, computed_column(trials, text, "--column").select(rows), "--column");
  }
  return chosen;
}

Names default_columns(const results::StudyRecord& study, const results::TrialTable& trials,
                      std::span<const size_t> rows, const Names& sort) {
  Names names{"trial", "generation", "parent", "state"};
  const auto add = [&](const std::string& name) {
    if (!contains(names, name)) names.push_back(name);
  };
  for (const engine::MetricInfo& objective : study.objectives) {
    if (const Column* column = trials.metric(objective.name)) add(column->name);
  }
  // If a hyperparameter is only a starting value, the metric of its final value is shown instead.
  for (const std::string& name : results::searched_parameters(study, trials)) {
    const Column* outcome = estimate_of(study, trials, name);
    add((outcome == nullptr ? trials.parameter(name) : outcome)->name);
  }
  for (const std::string& key : sort) add(SortKey::parse(key).text);
  const auto has_failed = [&](size_t row) {
    return trials.state(row) == results::TrialState::kFailed;
  };
  if (std::ranges::any_of(rows, has_failed)) add("reason");
  return names;
}

}  // namespace lockstep::studies
