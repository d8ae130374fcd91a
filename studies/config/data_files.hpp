// This file reads the lists of files in a study's `data` section.
#pragma once

#include <map>
#include <set>

#include "base/json.hpp"
#include "base/node.hpp"
#include "io/open.hpp"

namespace lockstep::studies {

// Describes one table and its sample. Weights multiply, and all cuts must hold.
struct DataFile {
  io::TableAddress address;
  std::optional<std::string> class_name;  // It is set under data.classes.
  std::optional<Node> weight, cut;
  double scale = 1;
  std::optional<Node> cross_section, sum_of_weights;
  std::map<std::string, double> parameters;  // The signal was generated at these values.
  size_t sample = 0;                         // The files of one sample share this number.
};

using DataFiles = std::vector<DataFile>;

// Refuses a table that comes twice, as its events could be in two samples.
class DataFilesReader {
 public:
  explicit DataFilesReader(const Node& data) : data_(data) {}

  // Reads data.path or data.classes.
  DataFiles training();
  // Reads data.validation or data.test, which are maps of classes if data.classes is given.
  DataFiles given(std::string_view key);

 private:
  DataFiles read_classes(const Node& classes);
  DataFiles read_samples(const Node& samples);
  void add_sample(const Node& sample, DataFiles& files);
  void check_is_new(const DataFile& file, const Node& path);

  const Node& data_;
  std::set<std::string> seen_;
  size_t samples_ = 0;
};

// Returns the files as a study file would list them, with absolute paths.
Json files_json(const DataFiles& files);

// Makes the relative paths in a `data` section start at this folder instead of the current one.
void rebase_paths(Node& data, const std::filesystem::path& folder);

}  // namespace lockstep::studies
