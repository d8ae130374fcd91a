#include "studies/dataset/convert.hpp"

#include "io/columns/cell.hpp"
#include "io/columns/rows.hpp"
#include "studies/config/data_section.hpp"
#include "studies/config/yaml.hpp"

namespace lockstep::studies {
namespace {

// Integers too long for a double are identifiers, so they are read again as text.
void keep_long_integers(Column& column, const io::RowSource& source,
                        const io::ReadOptions& options) {
  if (column.is_text || column.is_date || column.size() == 0 || !source.file->has(column.name)) {
    return;
  }
  const auto is_whole = [](double value) { return !(std::abs(value - std::floor(value)) > 0); };
  if (!std::ranges::all_of(column.numbers, is_whole)) return;
  if (const auto [low, high] = extent_of(column.numbers);
      low > high || std::max(-low, high) < 0x1p53) {
    return;
  }
  const io::ColumnRequest request{
      .name = column.name, .type = io::ColumnRequest::Type::kText, .max_levels = INT32_MAX};
  Column text = std::move(io::read_rows({&source, 1}, {request}, options, [](const std::string&) {
                          }).table.columns.front());
  if (std::ranges::any_of(text.levels, io::is_long_integer)) column = std::move(text);
}

}  // namespace

std::shared_ptr<const io::TableFile> open_with_overrides(const std::string& address,
                                                         const Names& overrides,
                                                         io::ReadOptions& options,
                                                         const Names& expected) {
  Node root;
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  root.allow_only({"data"});
  const Node data = root.section("data");
  data.allow_only({"format", "encoding", "header", "skip_lines", "delimiter", "decimal", "missing",
                   "tree", "labels", "types"});
  read_file_options(data, options);
  const Node types = data.section("types");
  for (const Node& type : types.children) options.types[type.name] = read_column_type(type);
  io::TableAddress table = io::TableAddress::parse(address);
  if (std::error_code absent;
      address.find('*') != std::string::npos && !std::filesystem::exists(table.path, absent)) {
    refuse("there is no file {}. This command takes one file, and no glob.", table.path.string());
  }
  if (const Node* tree = data.find("tree"); tree != nullptr && !table.tree) {
    table.tree = tree->scalar();
  }
  if (const Node* labels = data.find("labels")) {
    table.labels = io::TableAddress::parse(labels->scalar()).path;
  }
  return io::open_table(table, options, expected);
}

Table read_for_converting(const ConvertRequest& request, const Warn& warn) {
  io::ReadOptions options;
  const io::RowSource source{
      open_with_overrides(request.data, request.overrides, options, request.columns), request.cuts};
  const Names names = request.columns.empty()
                          ? io::scalar_columns(*source.file, source.file->names(), warn)
                          : request.columns;
  if (names.empty()) {
    refuse("{} has no column with one value in each row. Choose with --column.",
           source.file->path());
  }
  std::vector<io::ColumnRequest> requests;
  for (const std::string& name : names) {
    if (!request.columns.empty() && find_named(requests, name) != nullptr) {
      refuse("--column: {} is given twice.", quote(name));
    }
    requests.push_back({.name = name, .allows_infinite = true, .max_levels = INT32_MAX});
  }
  Table table = io::read_rows({&source, 1}, requests, options, warn).table;
  for (Column& column : table.columns) keep_long_integers(column, source, options);
  return table;
}

}  // namespace lockstep::studies
