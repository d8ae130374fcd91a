// This file reads the `data` section of a study file.
#pragma once

#include "base/json.hpp"
#include "base/node.hpp"
#include "engine/family.hpp"
#include "studies/config/data_files.hpp"

namespace lockstep::studies {

enum class NegativeWeights { kKeep, kAbsolute, kIgnore };

// Says which equal rows count as copies: those that chance does not explain, all, or none.
enum class Copies { kAuto, kTogether, kApart };

enum class SplitBy { kRandom, kGroup, kTime, kEventNumber };

// Says how the rows of `files` are split.
struct SplitSpec {
  double validation = 0.2;  // It is 0 with folds.
  double test = 0.2;
  int folds = 0;
  SplitBy by = SplitBy::kRandom;
  std::optional<Node> column;
  bool shuffles = false;         // If it is set, rows in the order of a date are not split by it.
  bool is_given = false;         // If it is false, a file's own split holds.
  std::optional<uint64_t> seed;  // It replaces the study's seed.
};

// Columns and the signal stay nodes, as only the files can show whether they are right.
struct DataSpec {
  DataFiles files, validation_files, test_files;
  // It replaces the files. 0 asks for as many as the family expects.
  std::optional<size_t> toy_events;
  SplitSpec split;
  io::ReadOptions reading;
  std::vector<Node> target, features, ignore, categorical, spectators, parameters;
  std::vector<Node> types;  // Each has a column as its name.
  std::optional<Node> weight, cut, signal, independent_of;
  double luminosity = 1;
  std::optional<engine::Task> task;
  std::optional<NegativeWeights> negative_weights;
  bool balance_classes = false;
  std::optional<bool> exact_classes;
  std::optional<Copies> copies;
  std::vector<Extent> ranges;  // They are copied from DataRequirements.
  engine::Edition edition = engine::kLatestEdition;

  bool has_class_files() const { return !files.empty() && files.front().class_name; }
  bool has_cross_sections() const {
    return std::ranges::any_of(files, [](const DataFile& file) { return !!file.cross_section; });
  }
};

// Holds what reading the files showed.
struct FileFacts {
  size_t columns = 0;  // It counts all columns of the first file.
  Names target_columns;
  bool has_own_split = false;
  io::Schema types;
  bool has_decimal_comma = false;
  size_t copies = 0;  // It counts the rows that repeat another, and stay with it.
};

DataSpec read_data_section(const Node& data, const engine::DataRequirements& requirements);
// Throws InputError unless the node is a type, perhaps with a format.
io::ColumnSchema read_column_type(const Node& node);
// Changes the options that `data` gives, and leaves the others.
void read_file_options(const Node& data, io::ReadOptions& options);

// Returns the section as in a study file, with the columns that the events ended up with.
Json data_json(const DataSpec& spec, const FileFacts& file, const engine::Events& events,
               const engine::DataRequirements& requirements);

}  // namespace lockstep::studies
