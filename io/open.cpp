#include "io/open.hpp"

#include "io/compression.hpp"
#include "io/formats/memory_table.hpp"
#include "io/formats/numpy.hpp"
#include "io/formats/pfile.hpp"
#include "io/formats/text_formats.hpp"
#include "io/served/served_file.hpp"

namespace lockstep::io {
namespace {

std::string detect_format(const TextFile& file, const ReadOptions& options) {
  if (starts_as_arff(file)) return "arff";
  if (starts_as_proben(file)) return "proben1";
  if (starts_as_json(file)) return "json";
  const bool has_csv_keys = options.header || options.delimiter || options.skip_lines;
  return !has_csv_keys && starts_as_fann(file) ? "fann" : "csv";
}

std::unique_ptr<TableFile> open_text(TextFile file, const ReadOptions& options,
                                     const Names& expected) {
  const std::string format = options.format ? *options.format : detect_format(file, options);
  if (format == "arff") return open_arff(std::move(file), options);
  if (format == "proben1") return open_proben(std::move(file), options);
  if (format == "fann") return open_fann(std::move(file), options);
  if (format == "json") return open_json(file, options, expected);
  return open_csv(std::move(file), options, expected);
}

// A sheet has titles, headers and missing cells just as its CSV file would.
std::unique_ptr<TableFile> open_sheet(const FileBytes& bytes,
                                      const std::optional<std::string>& sheet, ReadOptions options,
                                      const Names& expected) {
  options.delimiter = ',';
  options.decimal = '.';
  return open_csv(TextFile(sheet_as_csv(bytes, sheet, options), std::nullopt), options, expected);
}

void join_labels(ArrayLayout& layout, const FileBytes& first, const std::filesystem::path& path) {
  const FileBytes bytes = open_unpacked(path);
  ArrayLayout labels;
  if (first.starts_with(kPfileSignature) && bytes.starts_with(kPfileSignature)) {
    labels = pfile_targets(bytes, layout);
    std::erase_if(layout.columns,
                  [](const ArrayColumn& one) { return one.column.name.starts_with("label_"); });
  } else if (bytes.starts_with(kNpySignature)) {
    labels = npy_layout(bytes, "target");
    for (ArrayColumn& one : labels.columns) {
      one.column.is_index = true;
      labels.hints.targets.push_back(one.column.name);
    }
  } else {
    refuse("{} cannot hold the labels of {}. They must be an .npy file, or a pfile for a pfile.",
           bytes.path(), first.path());
  }
  if (labels.rows != layout.rows) {
    refuse("{} has {}, but its labels in {} have {}.", first.path(), counted(layout.rows, "row"),
           bytes.path(), with_commas(labels.rows));
  }
  layout.hints = labels.hints;
  layout.join(std::move(labels));
}

}  // namespace

TableAddress TableAddress::parse(const std::string& text, const std::filesystem::path& folder) {
  const auto path_of = [&](const std::string& name) -> std::filesystem::path {
    const char* home = std::getenv("HOME");
    if (home != nullptr && name.starts_with("~/")) {
      return std::filesystem::path(home) / name.substr(2);
    }
    return names_no_file(name) ? std::filesystem::path(name) : folder / name;
  };
  std::error_code absent;
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon + 1 == text.size() || text[colon + 1] == '/' ||
      std::filesystem::exists(path_of(text), absent)) {
    return {path_of(text)};
  }
  return {path_of(text.substr(0, colon)), text.substr(colon + 1)};
}

bool names_no_file(const std::filesystem::path& path) {
  return path == kStandardInput || is_memory_path(path);
}

Names text_formats() { return {"csv", "arff", "fann", "proben1", "json"}; }

std::shared_ptr<const TableFile> open_table(const TableAddress& address, const ReadOptions& options,
                                            const Names& expected) {
  if (is_memory_path(address.path)) return find_memory_table(address.path);
  if (is_parquet_folder(address.path)) return open_parquet_folder(address.path, options);
  const FileBytes bytes = open_unpacked(address.path);
  if (!address.labels && is_workbook(bytes)) {
    return open_sheet(bytes, address.tree, options, expected);
  }
  const bool is_root = bytes.starts_with(kRootSignature);
  std::optional<ArrayLayout> layout;
  if (bytes.starts_with(kZipSignature)) {
    layout = npz_layout(bytes, address.tree, expected);
  } else if (address.tree && !is_root) {
    refuse("{} is not a ROOT, Excel or .npz file, so it has no tree {}.", bytes.path(),
           quote(*address.tree));
  } else if (bytes.starts_with(kNpySignature)) {
    layout = npy_layout(bytes);
  } else if (bytes.starts_with(kPfileSignature)) {
    layout = pfile_layout(bytes);
  }
  if (layout) {
    if (address.labels) join_labels(*layout, bytes, *address.labels);
    const std::string shown = address.tree ? address.text() : bytes.path();
    return std::make_shared<ArrayFile>(shown, std::move(*layout), options);
  }
  if (address.labels) {
    refuse("{} is not a pfile or a NumPy file, so its labels must be a column of its own.",
           bytes.path());
  }
  if (is_arrow_table(bytes)) return open_arrow_table(bytes, options);
  if (is_root) return open_root(bytes, address.tree, options);
  return open_text(TextFile(bytes, options.encoding), options, expected);
}

}  // namespace lockstep::io
