#include "engine/predictions.hpp"

#include "engine/supervised.hpp"
#include "kernels/cpu/cpu.hpp"

namespace lockstep {
namespace {

// What a network would have put out.
std::vector<float> outputs_behind(const Encoding& encoding, const Predictions& predictions) {
  const Target& target = encoding.target;
  const std::vector<double>& values = predictions.values;
  const auto logarithm = [&](size_t i) { return std::log(std::max(values[i], 1e-300)); };
  std::vector<float> outputs(predictions.rows() * encoding.outputs());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (target.task == Task::kRegression) {
      const double standard = encoding.target_scalings[i % predictions.width].apply(values[i]);
      outputs[i] = static_cast<float>(std::clamp(standard, -1e30, 1e30));
    } else if (target.is_binary()) {
      outputs[i] = static_cast<float>(logarithm(2 * i + target.signal) -
                                      logarithm(2 * i + 1 - target.signal));
    } else {
      outputs[i] = static_cast<float>(logarithm(i));
    }
  }
  return outputs;
}

}  // namespace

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

Table Predictions::table(const Target& target) const {
  Table table = prediction_columns(target);
  const size_t first = target.task == Task::kRegression ? 0 : 1;
  for (size_t start = 0; start < values.size(); start += width) {
    const auto row = std::span(values).subspan(start, width);
    for (size_t k = 0; k < width; ++k) table.columns[first + k].numbers.push_back(row[k]);
    if (first == 0) continue;
    auto best = static_cast<int>(std::ranges::max_element(row) - row.begin());
    if (target.is_binary() && row[0] == row[1]) best = 1 - target.signal;
    table.columns[0].codes.push_back(std::isnan(row[0]) ? Column::kMissing : best);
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

Scorer::Scorer(const Target& target, const Sample& sample, const Predictions& predictions)
    : encoding_(Encoding::fit_targets(target, sample)),
      labels_(encoding_.with_labels({}, sample)),
      outputs_(outputs_behind(encoding_, predictions)),
      standings_(encoding_.standings(outputs_)) {}

Metrics Scorer::score() const { return score(std::vector(labels_.weights.size(), 1.0)); }

Metrics Scorer::score(std::span<const double> factors) const {
  const Target& target = encoding_.target;
  EncodedSample taken = labels_;
  for (size_t e = 0; e < factors.size(); ++e) taken.weights[e] *= static_cast<float>(factors[e]);
  if (target.task == Task::kClassification) taken.sum_class_weights();
  return name_scores(target,
                     kernels::score_on_host(taken.view(), outputs_, standings_, target.cuts));
}

}  // namespace lockstep
