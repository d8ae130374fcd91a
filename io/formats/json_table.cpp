// This file reads tables in JSON: an object of columns, as Stan takes its data, or a list of rows.
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "io/formats/text_formats.hpp"

namespace lockstep::io {
namespace {

// Holds cells with their rows, in ascending order. A list of rows may leave most cells out.
struct JsonColumn {
  std::string name;
  std::vector<std::pair<size_t, std::string>> cells;
  bool is_list = false;
  bool is_nested = false;
};

[[noreturn]] void refuse_shape(const std::string& path) {
  refuse(
      "{} is JSON, and a table there is an object of lists, or a list of objects, as pandas writes "
      "with orient=\"records\".",
      path);
}

// Numbers stay as they are written, so that an identifier keeps all its digits.
class JsonCollector final : public nlohmann::json_sax<Json> {
 public:
  JsonCollector(const std::string& path, bool is_first_edition)
      : path_(path), is_first_edition_(is_first_edition) {}

  bool null() override { return cell({}); }
  bool boolean(bool value) override {
    return cell(kTruths[is_first_edition_ ? 1 : 0][value ? 1 : 0]);
  }
  bool number_integer(number_integer_t value) override { return cell(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return cell(std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return cell(text); }
  bool string(string_t& text) override { return cell(std::move(text)); }
  bool binary(binary_t& /*bytes*/) override { return cell({}); }
  bool start_object(size_t /*size*/) override { return open(false); }
  bool start_array(size_t /*size*/) override { return open(true); }
  bool end_array() override { return --depth_ >= 0; }

  bool end_object() override {
    if (--depth_ == 1 && has_rows) ++rows;
    return true;
  }

  bool key(string_t& name) override {
    if (depth_ != (has_rows ? 2 : 1)) return true;
    const auto [entry, is_new] = column_indices_.try_emplace(name, columns.size());
    if (is_new) columns.push_back({name});
    check_column_count(columns.size(), path_);
    current_ = entry->second;
    const auto& cells = columns[current_].cells;
    if (has_rows ? !cells.empty() && cells.back().first == rows : !is_new) {
      refuse("{} has the key {} twice in one object.", path_, quote(name));
    }
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view what = error.what();
    refuse("{} is not valid JSON: {}. A table there is one list or object, with null for NaN.",
           path_, what.substr(what.find("] ") + 2, kMaxCauseLength));
  }

  std::vector<JsonColumn> columns;
  bool has_rows = false;
  size_t rows = 0;

 private:
  static constexpr size_t kMaxCauseLength = 200;
  static constexpr int kMaxJsonDepth = 100;
  static constexpr const char* kTruths[2][2] = {{"False", "True"}, {"0", "1"}};

  bool open(bool is_list) {
    if (depth_ == 0) has_rows = is_list;
    if (depth_ == kMaxJsonDepth || (depth_ == 1 && has_rows && is_list)) refuse_shape(path_);
    if (depth_ == 1 && !has_rows) columns[current_].is_list = is_list;
    if (depth_ == 2) {
      columns[current_].is_nested = true;
      cell({});
    }
    ++depth_;
    return true;
  }

  bool cell(std::string text) {
    if (depth_ == 0 || (depth_ == 1 && has_rows)) refuse_shape(path_);
    if (text.size() > kMaxCellBytes) {
      refuse("{}: a cell is longer than {} MiB, which is the limit.", path_, kMaxCellBytes >> 20);
    }
    if (depth_ != 2) return true;
    auto& cells = columns[current_].cells;
    cells.emplace_back(has_rows ? rows : cells.size(), std::move(text));
    return true;
  }

  const std::string& path_;
  bool is_first_edition_;
  std::map<std::string, size_t> column_indices_;
  size_t current_ = 0;
  int depth_ = 0;
};

class JsonFile final : public IndexedFile {
 public:
  JsonFile(const TextFile& file, const ReadOptions& options, const Names& expected)
      : IndexedFile(file.path()) {
    if (file.size() > kMaxJsonBytes) {
      refuse("{} is JSON of more than {} MiB, which is the limit. Save its table as CSV.", path(),
             kMaxJsonBytes >> 20);
    }
    JsonCollector collector(path(), options.has_first_edition_cells);
    Json::sax_parse(file.read(0, file.size()), &collector);
    lists_ = std::move(collector.columns);
    rows_ = collector.rows;
    if (!collector.has_rows) {
      std::erase_if(lists_, [](const JsonColumn& list) { return !list.is_list; });
      const bool is_split =
          find_named(lists_, "columns") != nullptr && find_named(lists_, "data") != nullptr;
      if (lists_.empty() || is_split) refuse_shape(path());
      std::vector<ArrayLength> lengths;
      lengths.reserve(lists_.size());
      for (const JsonColumn& list : lists_) lengths.push_back({list.name, list.cells.size()});
      rows_ = choose_length(lengths, expected, path());
      std::erase_if(lists_, [&](const JsonColumn& list) { return list.cells.size() != rows_; });
    }
    if (lists_.empty()) refuse("{} is empty.", path());
    block_rows_ = kCellsPerBlock / lists_.size();
    for (const JsonColumn& list : lists_) {
      using enum FileColumn::Kind;
      add_column({list.name, list.is_nested ? kUnreadable : kCells, false, "lists or objects"});
    }
  }

 private:
  void read_cells(size_t first, std::span<const size_t> positions, Block& block) const override {
    for (size_t i = 0; i < positions.size(); ++i) {
      const auto& cells = lists_[positions[i]].cells;
      block.columns[i].texts.resize(block.rows());
      block.columns[i].quoted.resize(block.rows(), true);
      auto cell =
          std::ranges::partition_point(cells, [&](const auto& one) { return one.first < first; });
      for (; cell != cells.end() && cell->first < first + block.rows(); ++cell) {
        block.columns[i].texts[cell->first - first] = cell->second;
      }
    }
  }

  std::vector<JsonColumn> lists_;
};

}  // namespace

bool starts_as_json(const TextFile& file) {
  constexpr size_t kOpening = 256;
  std::string marks = file.read(0, kOpening);
  std::erase_if(marks, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  return marks.starts_with("{\"") || marks.starts_with("[{") || marks.starts_with("[[");
}

std::unique_ptr<TableFile> open_json(const TextFile& file, const ReadOptions& options,
                                     const Names& expected) {
  return std::make_unique<JsonFile>(file, options, expected);
}

}  // namespace lockstep::io
