#include "studies/convert.hpp"

#include "studies/file/data_section.hpp"
#include "studies/file/yaml.hpp"
#include "studies/tables/rows.hpp"

namespace lockstep {

std::shared_ptr<const TableFile> open_with_overrides(const std::string& address,
                                                     const Names& overrides, ReadOptions& options,
                                                     const Names& expected) {
  Node root;
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  root.allow_only({"data"});
  const Node data = root.section("data");
  data.allow_only(
      {"format", "header", "skip_lines", "delimiter", "decimal", "missing", "tree", "labels"});
  read_file_options(data, options);
  TableAddress place = TableAddress::parse(address);
  if (const Node* tree = data.find("tree"); tree != nullptr && !place.tree)
    place.tree = tree->word();
  if (const Node* labels = data.find("labels"))
    place.labels = TableAddress::parse(labels->word()).path;
  return open_table(place, options, expected);
}

Table read_for_converting(const ConvertRequest& request, const Warn& warn) {
  ReadOptions options;
  const RowSource source{
      open_with_overrides(request.data, request.overrides, options, request.columns), request.cuts};
  const Names names = request.columns.empty()
                          ? scalar_columns(*source.file, source.file->names(), warn)
                          : request.columns;
  if (names.empty())
    refuse("{} has no column with one value in each row. Choose with --column.",
           source.file->path());
  std::vector<ColumnRequest> requests;
  for (const std::string& name : names) {
    if (!request.columns.empty() && find_named(requests, name) != nullptr)
      refuse("--column: {} is given twice.", quote(name));
    requests.push_back({.name = name, .most_levels = INT32_MAX});
  }
  return read_rows({&source, 1}, requests, options, warn).table;
}

}  // namespace lockstep
