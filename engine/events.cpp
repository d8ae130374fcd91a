#include "engine/events.hpp"

#include "base/hash.hpp"

namespace lockstep {

std::string to_text(Task task) {
  return task == Task::kClassification ? "classification" : "regression";
}

Sample Sample::select(std::span<const size_t> rows) const {
  Sample chosen{.features = features.select(rows)};
  const size_t width = rows.empty() ? 0 : targets.size() / size();
  chosen.targets.reserve(rows.size() * width);
  chosen.weights.reserve(rows.size());
  for (const size_t row : rows) {
    for (size_t k = 0; k < width; ++k) chosen.targets.push_back(targets[row * width + k]);
    chosen.weights.push_back(weights[row]);
  }
  return chosen;
}

std::vector<size_t> Sample::class_counts(size_t classes) const {
  std::vector<size_t> counts(classes);
  for (const double label : targets) ++counts[static_cast<size_t>(label)];
  return counts;
}

std::vector<double> Sample::class_weights(size_t classes) const {
  std::vector<double> sums(classes);
  for (size_t e = 0; e < size(); ++e) sums[static_cast<size_t>(targets[e])] += weights[e];
  return sums;
}

std::string Events::hash() const {
  Hash hash;
  for (const std::string& name : target.classes) hash.add(name);
  hash.add(std::vector{target.signal});
  for (const Sample* sample : {&train, &validation, &test}) {
    for (const Column& column : sample->features.columns) {
      hash.add(column.name);
      hash.add(column.numbers);
      hash.add(column.codes);
      for (const std::string& level : column.levels) hash.add(level);
    }
    hash.add(sample->targets);
    hash.add(sample->weights);
  }
  return hash.hex();
}

}  // namespace lockstep
