#include "io/formats/pfile.hpp"

#include "io/text_blocks.hpp"

namespace lockstep::io {
namespace {

constexpr size_t kWordBytes = 4;
constexpr size_t kIndexColumns = 2;

class PfileHeader {
 public:
  explicit PfileHeader(const FileBytes& bytes) : path_(bytes.path()) {
    constexpr size_t kHeaderBytes = 32768;
    const std::string head = bytes.read(0, kHeaderBytes);
    for (std::string_view text = std::string_view(head).substr(0, head.find('\0'));
         !text.empty();) {
      Names words;
      for_each_word(take_line(text), [&](std::string_view word) { words.emplace_back(word); });
      if (words.empty()) continue;
      if (words[0] == "-end") break;
      lines_[words[0]] = words;
    }
  }

  // Returns the number after `field` in the key's line, or else the number after the key.
  size_t count(const std::string& key, std::optional<size_t> default_count = {},
               const std::string& field = {}) const {
    constexpr int64_t kMaxCount = int64_t{1} << 40;
    const auto line = lines_.find(key);
    if (line == lines_.end() && default_count) return *default_count;
    if (line != lines_.end()) {
      const Names& words = line->second;
      const size_t at = std::ranges::find(words, field.empty() ? key : field) - words.begin() + 1;
      const int64_t number = at < words.size() ? parse_integer(words[at]).value_or(-1) : -1;
      if (number >= 0 && number < kMaxCount) return number;
    }
    refuse("{} is a damaged pfile: its header lacks a count for {}{}{}.", path_, key,
           field.empty() ? "" : " ", field);
  }

 private:
  const std::string& path_;
  std::map<std::string, Names> lines_;
};

void compare_frames(const ArrayLayout& first, const ArrayLayout& second) {
  const RowStore& ours = first.stores.front();
  const RowStore& theirs = second.stores.front();
  const size_t step = kCellsPerBlock / std::max(ours.row_bytes, theirs.row_bytes) + 1;
  for (size_t start = 0; start < std::min(first.rows, second.rows); start += step) {
    const size_t count = std::min({step, first.rows - start, second.rows - start});
    const auto rows_of = [&](const RowStore& store) {
      return store.bytes.read(store.offset + start * store.row_bytes, count * store.row_bytes);
    };
    const std::string left = rows_of(ours);
    const std::string right = rows_of(theirs);
    constexpr size_t kBytes = kIndexColumns * kWordBytes;
    for (size_t row = 0; row < count; ++row) {
      if (left.compare(row * ours.row_bytes, kBytes, right, row * theirs.row_bytes, kBytes) == 0) {
        continue;
      }
      refuse(
          "{} and {} differ in the sentence or frame of row {}, so the labels are another file's.",
          ours.bytes.path(), theirs.bytes.path(), start + row);
    }
  }
}

}  // namespace

ArrayLayout pfile_layout(const FileBytes& bytes) {
  const PfileHeader header(bytes);
  const std::string key(kPfileSignature);
  if (const size_t version = header.count(key, {}, "version"); version != 0) {
    refuse("{} is a pfile of version {}, and only version 0 is known.", bytes.path(), version);
  }
  const size_t features = header.count("-num_features", 0);
  const size_t labels = header.count("-num_labels", 0);
  const size_t width = header.count("-data", kIndexColumns + features + labels, "ncol");
  const size_t first_feature = header.count("-first_feature_column", kIndexColumns);
  const size_t first_label = header.count("-first_label_column", first_feature + features);
  check_column_count(width, bytes.path());
  if (features + labels == 0 || kIndexColumns + features + labels > width ||
      (features > 0 && first_feature + features > width) ||
      (labels > 0 && first_label + labels > width)) {
    refuse("{} is a damaged pfile: {} and {} do not fit its {}.", bytes.path(),
           counted(features, "feature"), counted(labels, "label"), counted(width, "column"));
  }
  ArrayLayout layout{.rows = header.count("-num_frames")};
  const size_t offset =
      header.count(key, {}, "size") + kWordBytes * header.count("-data", 0, "offset");
  if (offset + layout.rows * width * kWordBytes > bytes.size()) {
    refuse("{} is cut short: its header promises {}. Fetch it again.", bytes.path(),
           counted(layout.rows, "frame"));
  }
  layout.stores.push_back({bytes, offset, width * kWordBytes});
  const auto add = [&](const Names& names, size_t first, ElementType::Kind kind, bool is_index) {
    for (const std::string& name : names) {
      const ElementType type{kind, kWordBytes, true};
      layout.columns.push_back(
          {{.name = name, .is_index = is_index}, 0, kWordBytes * first++, type});
    }
  };
  add({"sentence", "frame"}, 0, ElementType::Kind::kSigned, true);
  add(numbered_names("feature", features), first_feature, ElementType::Kind::kFloat, false);
  add(numbered_names("label", labels), first_label, ElementType::Kind::kSigned, true);
  if (labels > 0) layout.hints = {.targets = {"label_0"}, .is_classification = true};
  return layout;
}

ArrayLayout pfile_targets(const FileBytes& bytes, const ArrayLayout& first) {
  ArrayLayout layout = pfile_layout(bytes);
  compare_frames(first, layout);
  const bool is_soft = layout.hints.targets.empty();
  std::erase_if(layout.columns, [&](const ArrayColumn& one) {
    return !one.column.name.starts_with(is_soft ? "feature" : "label");
  });
  if (!is_soft) return layout;
  layout.hints = {.targets = numbered_names("target", layout.columns.size()),
                  .is_classification = false};
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    layout.columns[i].column = {.name = layout.hints.targets[i], .is_index = true};
  }
  return layout;
}

}  // namespace lockstep::io
