#include "engine/evaluation/predictions.hpp"

namespace lockstep::engine {

Predictions Predictions::of(const Encoding& encoding, std::span<const float> outputs) {
  const Target& target = encoding.target;
  return {std::max(target.classes.size(), target.columns.size()), encoding.decode(outputs)};
}

Predictions Predictions::of(const Table& table) {
  const auto columns = std::span(table.columns).subspan(table.columns.front().is_text ? 1 : 0);
  Predictions found{columns.size(), std::vector<double>(columns.size() * table.rows())};
  for (size_t k = 0; k < found.width; ++k) {
    for (size_t row = 0; row < table.rows(); ++row) {
      found.values[row * found.width + k] = columns[k].numbers[row];
    }
  }
  return found;
}

Predictions Predictions::of(Table table, const Target& target) {
  table.columns.resize(prediction_columns(target).columns.size());
  return of(table);
}

Table Predictions::table(const Target& target, const Decision& decision) const {
  Table table = prediction_columns(target);
  const size_t first = target.task == Task::kRegression ? 0 : 1;
  constexpr size_t kBlockRows = 64;  // They stay in the cache while each column takes its part.
  for (size_t k = 0; k < width; ++k) table.columns[first + k].numbers.wide().reserve(rows());
  for (size_t start = 0; start < rows(); start += kBlockRows) {
    const size_t end = std::min(start + kBlockRows, rows());
    for (size_t k = 0; k < width; ++k) {
      std::vector<double>& column = table.columns[first + k].numbers.wide();
      for (size_t row = start; row < end; ++row) column.push_back(values[row * width + k]);
    }
  }
  for (size_t e = 0; e < rows() && first > 0; ++e) {
    table.columns[0].codes.push_back(std::isnan(row(e)[0]) ? Column::kMissing
                                                           : decision.class_of(target, row(e)));
  }
  return table;
}

Predictions Predictions::select(std::span<const size_t> rows) const {
  Predictions chosen{width};
  chosen.values.reserve(rows.size() * width);
  for (const size_t row : rows) {
    for (size_t k = 0; k < width; ++k) chosen.values.push_back(values[row * width + k]);
  }
  return chosen;
}

void Predictions::append(const Predictions& more) {
  width = more.width;
  values.insert(values.end(), more.values.begin(), more.values.end());
}

void Predictions::add(const Predictions& other, double weight) {
  width = other.width;
  values.resize(other.values.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] += weight * other.values[i];
}

}  // namespace lockstep::engine
