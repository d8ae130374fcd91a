// The `data` section of a study file.
#pragma once

#include "base/json.hpp"
#include "engine/events.hpp"
#include "studies/csv/options.hpp"
#include "studies/file/node.hpp"

namespace lockstep {

using Paths = std::vector<std::filesystem::path>;

enum class NegativeWeights { kKeep, kAbsolute, kIgnore };

struct Shares {
  double validation = 0.2;
  double test = 0.2;
};

// Columns and the signal stay nodes, as only the files can show whether they are right.
struct DataSpec {
  Paths paths, validation_paths, test_paths;
  Shares shares;  // of the rows of `paths`
  CsvOptions csv;
  std::vector<Node> target, features, ignore, categorical;
  std::optional<Node> weight, signal;
  std::optional<Task> task;
  std::optional<NegativeWeights> negative_weights;
  bool balance_classes = false;
};

DataSpec read_data_section(const Node& data);
// Changes the options that `data` gives, and leaves the others.
void read_csv_options(const Node& data, CsvOptions& options);

// As in a study file, with the columns that the events ended up with.
Json data_json(const DataSpec& spec, const Events& events);

}  // namespace lockstep
