#include "results/store/trial_table.hpp"

#include <simdjson.h>

#include <cstring>
#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "base/error.hpp"

namespace lockstep::results {
namespace {

[[noreturn]] void refuse_damaged(std::string_view found, std::string_view expected) {
  refuse("a record in the database is damaged: a trial holds {} in place of {}.", quote(found),
         expected);
}

std::vector<Column> sizes_of_networks(const Column& lists,
                                      std::span<const search::Layers> networks) {
  std::vector<Column> sizes{{lists.name + TrialTable::kLayers}, {lists.name + TrialTable::kWidth}};
  for (const int code : lists.codes) {
    double layers = NAN;
    double total = NAN;
    if (code != Column::kMissing) {
      layers = static_cast<double>(networks[code].size());
      total = std::accumulate(networks[code].begin(), networks[code].end(), 0.0);
    }
    sizes[0].numbers.push_back(layers);
    sizes[1].numbers.push_back(layers > 0 ? total / layers : NAN);
  }
  return sizes;
}

template <class T>
std::string json_or_null(const std::optional<T>& value) {
  return value ? dump(*value) : "null";
}

}  // namespace

TrialTable TrialTable::of(const std::vector<Trial>& trials) {
  TrialTableBuilder builder;
  for (const Trial& trial : trials) {
    builder.add({trial, dump(trial.config.json()), dump(engine::metrics_json(trial.metrics))});
  }
  return std::move(builder).finish();
}

const Column* TrialTable::parameter(const std::string& name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? nullptr : &table.column(found->second);
}

const Column* TrialTable::metric(const std::string& name) const {
  const auto found = metrics.find(name);
  return found == metrics.end() ? nullptr : &table.column(found->second);
}

std::vector<size_t> TrialTable::rows_in(TrialState wanted) const {
  std::vector<size_t> found;
  for (size_t row = 0; row < rows(); ++row) {
    if (state(row) == wanted) found.push_back(row);
  }
  return found;
}

void TrialTable::sort_best_first(std::vector<size_t>& chosen, engine::Direction direction) const {
  std::ranges::sort(chosen, {}, [&](size_t row) {
    return std::tuple(
        state(row) != TrialState::kComplete,
        std::isnan(score(row)) ? HUGE_VAL : -engine::oriented_score(direction, score(row)), row);
  });
}

std::vector<size_t> TrialTable::pareto_rows(std::span<const size_t> chosen,
                                            const engine::Objectives& objectives) const {
  std::vector<const Column*> columns;
  for (const engine::MetricInfo& objective : objectives) columns.push_back(metric(objective.name));
  std::vector<search::Outcome> outcomes;
  for (const size_t row : chosen) {
    Trial trial{.number = static_cast<int64_t>(row), .score = score(row)};
    for (size_t k = 1; k < columns.size(); ++k) {
      if (columns[k] == nullptr || columns[k]->is_text) continue;
      trial.metrics.push_back({objectives[k].name, columns[k]->numbers[row]});
    }
    if (!std::isnan(score(row))) outcomes.push_back(outcome_of(trial, objectives));
  }
  std::vector<size_t> front;
  for (const search::Outcome& one : search::pareto_front(std::move(outcomes))) {
    front.push_back(one.trial);
  }
  return front;
}

Column in_natural_order(Column column) {
  const Names levels = std::exchange(column.levels, {});
  std::vector<size_t> sorted(levels.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, [&](size_t a, size_t b) {
    return strverscmp(levels[a].c_str(), levels[b].c_str()) < 0;
  });
  std::vector<int> new_codes(levels.size());
  for (const size_t old : sorted) {
    if (column.levels.empty() || column.levels.back() != levels[old]) {
      column.levels.push_back(levels[old]);
    }
    new_codes[old] = static_cast<int>(column.levels.size()) - 1;
  }
  for (int& code : column.codes) code = code == Column::kMissing ? code : new_codes[code];
  return column;
}

std::vector<double> coordinates_of(const Column& column) {
  if (!column.is_text) return column.numbers.doubles();
  std::vector<double> values(column.codes.begin(), column.codes.end());
  std::ranges::replace(values, Column::kMissing, NAN);
  return values;
}

std::string StoredTrial::json() const {
  return fmt::format(
      R"({{"trial":{},"generation":{},"parent":{},"state":"{}","score":{},"seconds":{},)"
      R"("reason":{},"config":{},"metrics":{}}})",
      fields.number, fields.generation, json_or_null(fields.parent), to_text(fields.state),
      json_or_null(fields.score), json_or_null(fields.seconds), json_or_null(fields.reason), config,
      metrics);
}

TrialTableBuilder::TrialTableBuilder()
    : fields_{{{"trial"},
               {"generation"},
               {"parent"},
               {.name = "state", .is_text = true, .levels = trial_state_names()},
               {"score"},
               {"seconds"},
               {.name = "reason", .is_text = true}}} {}

void TrialTableBuilder::add(const StoredTrial& trial) {
  const Trial& fields = trial.fields;
  parameters_.add(trial.config, fields_.rows());
  metrics_.add(trial.metrics, fields_.rows());
  std::vector<Column>& columns = fields_.columns;
  columns[0].numbers.push_back(static_cast<double>(fields.number));
  columns[1].numbers.push_back(static_cast<double>(fields.generation));
  columns[2].numbers.push_back(fields.parent ? static_cast<double>(*fields.parent) : NAN);
  columns[3].codes.push_back(static_cast<int>(fields.state));
  columns[4].numbers.push_back(fields.score.value_or(NAN));
  columns[5].numbers.push_back(fields.seconds.value_or(NAN));
  Names& reasons = columns[6].levels;
  columns[6].codes.push_back(fields.reason ? static_cast<int>(reasons.size()) : Column::kMissing);
  if (fields.reason) reasons.push_back(*fields.reason);
}

TrialTable TrialTableBuilder::finish() && {
  TrialTable all{std::move(fields_)};
  all.parameters = parameters_.move_onto(all.table, "parameter_");
  all.metrics = metrics_.move_onto(all.table, "metric_");
  return all;
}

// A study may have 100,000 trials, whose JSON takes nlohmann::json 17 times as long as simdjson.
void TrialTableBuilder::JsonColumns::add(std::string_view json, size_t row) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::object object;
  if (parser.parse(json.data(), json.size()).get(object) != simdjson::SUCCESS) {
    refuse_damaged(json, "JSON");
  }
  size_t index = 0;  // Keys mostly come in the same order, so the next column is tried first.
  for (const auto [key, value] : object) {
    if (index >= members_.size() || members_[index].name != key) {
      index = std::ranges::find(members_, key, &Member::name) - members_.begin();
    }
    if (index == members_.size()) {
      const bool is_text = value.is_string() || value.is_array();
      members_.push_back({std::string(key), value.is_array(), {std::string(key), is_text}});
    }
    Member& member = members_[index++];
    if (member.is_network) {
      member.set_text(simdjson::minify(value), row);
    } else if (member.column.is_text && value.is_string()) {
      member.set_text(std::string(value.get_string().value()), row);
    } else if (!member.column.is_text && (value.is_number() || value.is_null())) {
      std::vector<double>& numbers = member.column.numbers.wide();
      numbers.resize(row, NAN);
      numbers.push_back(value.is_null() ? NAN : value.get_double().value());
    } else {
      refuse_damaged(simdjson::minify(value), member.column.is_text ? "a name" : "a number");
    }
  }
}

void TrialTableBuilder::JsonColumns::Member::set_text(const std::string& text, size_t row) {
  const auto [entry, is_new] = codes.try_emplace(text, codes.size());
  if (is_new && is_network) networks.push_back(search::layers_from_json(Json::parse(text)));
  if (is_new) column.levels.push_back(is_network ? search::to_text(networks.back()) : text);
  column.codes.resize(row, Column::kMissing);
  column.codes.push_back(entry->second);
}

std::map<std::string, std::string> TrialTableBuilder::JsonColumns::move_onto(
    Table& table, const std::string& prefix) {
  std::map<std::string, std::string> names;
  const auto move = [&](Column& column) {
    std::string& name = names[column.name] = column.name;
    while (find_named(table.columns, name) != nullptr) name.insert(0, prefix);
    column.name = name;
    table.columns.push_back(std::move(column));
  };
  for (Member& member : members_) {
    Column& column = member.column;
    column.is_text ? column.codes.resize(table.rows(), Column::kMissing)
                   : column.numbers.pad_to(table.rows());
    std::vector<Column> sizes;
    if (member.is_network) sizes = sizes_of_networks(column, member.networks);
    move(column);
    std::ranges::for_each(sizes, move);
  }
  return names;
}

}  // namespace lockstep::results
