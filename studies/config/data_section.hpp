// The `data` section of a study file.
#pragma once

#include "base/json.hpp"
#include "base/node.hpp"
#include "engine/family.hpp"
#include "studies/config/data_files.hpp"

namespace lockstep {

enum class NegativeWeights { kKeep, kAbsolute, kIgnore };

// What counts as copies of a row: equal rows unless chance explains them, all equal rows, or none.
enum class Copies { kAuto, kTogether, kApart };

enum class SplitBy { kChance, kGroup, kTime, kEventNumber };

// How the rows of `files` are dealt.
struct SplitSpec {
  double validation = 0.2;  // 0 with folds
  double test = 0.2;
  int folds = 0;
  SplitBy by = SplitBy::kChance;
  std::optional<Node> column;
  bool is_given = false;  // if not, a file's own split holds
};

// Columns and the signal stay nodes, as only the files can show whether they are right.
struct DataSpec {
  DataFiles files, validation_files, test_files;
  std::optional<size_t> toy_events;  // instead of files; 0 for as many as the family expects
  SplitSpec split;
  ReadOptions reading;
  std::vector<Node> target, features, ignore, categorical, spectators;
  std::optional<Node> weight, cut, signal;
  std::optional<Task> task;
  std::optional<NegativeWeights> negative_weights;
  bool balance_classes = false;
  bool exact_classes = false;
  std::optional<Copies> copies;
  std::vector<Extent> ranges;        // as in DataRequirements
  Edition edition = kLatestEdition;  // the study's

  bool has_class_files() const { return !files.empty() && files.front().class_name; }
};

// What reading the files showed.
struct FileFacts {
  size_t columns = 0;  // of the first, used or not
  Names target_columns;
  bool has_own_split = false;
  size_t copies = 0;  // the rows that repeat another, and stay with it
};

DataSpec read_data_section(const Node& data, const DataRequirements& needs);
// Changes the options that `data` gives, and leaves the others.
void read_file_options(const Node& data, ReadOptions& options);

// As in a study file, with the columns that the events ended up with.
Json data_json(const DataSpec& spec, const FileFacts& file, const Events& events,
               const DataRequirements& needs);

}  // namespace lockstep
