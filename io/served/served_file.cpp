#include "io/served/served_file.hpp"

#include <atomic>

#include "io/compression.hpp"
#include "io/served/servers.hpp"
#include "io/text_file.hpp"

namespace lockstep::io {
namespace {

using served::Message;
using served::Servers;
using served::WireColumn;

FileColumn::Kind kind_of(served::Shape shape) {
  switch (shape) {
    case served::Shape::kNumber: return FileColumn::Kind::kCells;
    case served::Shape::kText: return FileColumn::Kind::kText;
    case served::Shape::kCategory: return FileColumn::Kind::kCategories;
    case served::Shape::kDate: return FileColumn::Kind::kDates;
    case served::Shape::kBoolean: return FileColumn::Kind::kBooleans;
    case served::Shape::kArray: return FileColumn::Kind::kArrays;
    default: return FileColumn::Kind::kUnreadable;
  }
}

// Sends the servers requests about one file or folder.
class ServedFile {
 public:
  ServedFile(const FileBytes& bytes, Servers::Program program)
      : ServedFile(bytes.path(), bytes.system_path(), program) {
    bytes_ = bytes;
  }

  ServedFile(std::string shown, const std::string& path, Servers::Program program)
      : shown_(std::move(shown)),
        servers_(program == Servers::Program::kRoot ? Servers::of_root()
                                                    : std::make_shared<Servers>(program)) {
    static std::atomic<size_t> count = 0;
    address_ = fmt::format("{} {}", count++, path);
    if (program == Servers::Program::kPython) turn_ = std::make_unique<std::mutex>();
  }

  const std::string& path() const { return shown_; }
  bool is_root() const { return turn_ == nullptr; }

  Message ask(const std::string& what, const Message& details = {}) const {
    Message request{what, address_};
    request.insert(request.end(), details.begin(), details.end());
    const auto lock = turn_ ? std::unique_lock(*turn_) : std::unique_lock<std::mutex>();
    Message reply = servers_->ask(request, "read " + path());
    if (bytes_) bytes_->read(0, 1);  // This refuses a file that has changed.
    return reply;
  }

 private:
  std::string shown_, address_;
  std::optional<FileBytes> bytes_;
  std::shared_ptr<Servers> servers_;
  // Python's server holds whole columns, so the threads take turns at one.
  std::unique_ptr<std::mutex> turn_;
};

class ServedTable final : public IndexedFile {
 public:
  ServedTable(ServedFile file, const std::string& tree, const ReadOptions& options)
      : IndexedFile(file.is_root() ? file.path() + ":" + tree : file.path()),
        file_(std::move(file)),
        tree_(tree),
        encoding_(options.encoding) {
    const Message reply = file_.ask("columns", {tree_});
    hints_.is_literal = !file_.is_root();
    rows_ = std::stoull(reply.at(0));
    for (size_t i = 1; i + 2 < reply.size(); i += 3) {
      add_column({.name = reply[i],
                  .kind = kind_of(static_cast<served::Shape>(reply[i + 1].at(0))),
                  .type = escape_controls(reply[i + 2])});
    }
    if (names().empty()) refuse("{} has no {}.", path(), file_.is_root() ? "branches" : "columns");
    is_positional_ = hints_.is_literal && names().front() == positional_name(0);
    // A basket at the edge of two blocks is unpacked twice, so blocks are long.
    block_rows_ = options.block_bytes / std::clamp<size_t>(names().size() / 8, 2, 16) + 1;
  }

  std::string row_noun() const override { return file_.is_root() ? "entry" : "row"; }

 private:
  void read_cells(size_t first, std::span<const size_t> positions, Block& block) const override {
    Message details{tree_, std::to_string(first), std::to_string(block.rows())};
    for (const size_t position : positions) details.push_back(names()[position]);
    Message reply = file_.ask("read", details);
    for (size_t i = 0; i < positions.size(); ++i) {
      block.columns[i] = cells_from(WireColumn::take_from(reply, WireColumn::kParts * i), block);
    }
  }

  Cells cells_from(const WireColumn& column, Block& block) const {
    if (column.type == WireColumn::Type::kDouble) {
      return {.numbers = served::values_in<double>(column.values),
              .ends = {column.ends.begin(), column.ends.end()}};
    }
    if (column.type != WireColumn::Type::kText) {
      return block.of_integers(served::values_in<uint64_t>(column.values),
                               column.type == WireColumn::Type::kSigned);
    }
    Cells cells;
    if (!file_.is_root()) {
      const std::string_view held = block.hold(column.values);
      for (size_t start = 0; const size_t end : column.ends) {
        cells.texts.push_back(held.substr(start, end - start));
        start = end;
      }
      return cells;
    }
    Decoder decoder(encoding_);
    for (size_t row = 0; row < column.ends.size(); ++row) {
      std::optional<std::string> text = decoder.decode(trim(column.text(row)));
      if (!text) decoder.refuse_bytes(location(block, row));
      cells.texts.push_back(block.hold(std::move(*text)));
    }
    return cells;
  }

  ServedFile file_;
  std::string tree_;
  std::optional<std::string> encoding_;
};

std::string choose_tree(const ServedFile& file, const std::optional<std::string>& wanted,
                        const ReadOptions& options) {
  const Names trees = file.ask("trees");
  const char* noun = file.is_root() ? "tree" : "sheet";
  if (trees.empty()) {
    refuse("{} holds no {}.", file.path(),
           file.is_root() ? "TTree or RNTuple" : "sheet with cells");
  }
  if (wanted) {
    if (contains(trees, *wanted)) return *wanted;
    refuse("{} has no {} {}. {}", file.path(), noun, quote(*wanted), suggest(*wanted, trees));
  }
  if (trees.size() == 1) return trees.front();
  if (options.default_tree && contains(trees, *options.default_tree)) return *options.default_tree;
  refuse("{0} holds several {3}s: {1}. Choose one, as in {0}:{2} or with data.tree.", file.path(),
         join(trees), escape_controls(trees.front()), noun);
}

}  // namespace

std::shared_ptr<TableFile> open_root(const FileBytes& bytes, const std::optional<std::string>& tree,
                                     const ReadOptions& options) {
  ServedFile file(bytes, Servers::Program::kRoot);
  const std::string chosen = choose_tree(file, tree, options);
  return std::make_shared<ServedTable>(std::move(file), chosen, options);
}

bool is_arrow_table(const FileBytes& bytes) {
  return bytes.starts_with("PAR1\x15") || bytes.starts_with({"ARROW1\0", 7}) ||
         bytes.starts_with("\xFF\xFF\xFF\xFF");
}

std::shared_ptr<TableFile> open_arrow_table(const FileBytes& bytes, const ReadOptions& options) {
  return std::make_shared<ServedTable>(ServedFile(bytes, Servers::Program::kPython), "", options);
}

bool is_parquet_folder(const std::filesystem::path& path) {
  std::error_code absent;
  for (std::filesystem::recursive_directory_iterator entry(path, absent), end; entry != end;
       entry.increment(absent)) {
    if (entry->is_regular_file(absent) && entry->path().extension() == ".parquet") return true;
  }
  return false;
}

std::shared_ptr<TableFile> open_parquet_folder(const std::filesystem::path& path,
                                               const ReadOptions& options) {
  return std::make_shared<ServedTable>(ServedFile(path, path, Servers::Program::kPython), "",
                                       options);
}

bool is_workbook(const FileBytes& bytes) {
  return bytes.starts_with(kZipSignature) &&
         contains(names_of(read_zip(bytes, [](const std::string&) { return false; })),
                  "xl/workbook.xml");
}

FileBytes sheet_as_csv(const FileBytes& bytes, const std::optional<std::string>& sheet,
                       const ReadOptions& options) {
  read_zip(bytes, [](const std::string& name) {
    return name.ends_with(".xml");
  });  // This checks their sizes.
  const ServedFile file(bytes, Servers::Program::kPython);
  FileBytes text = FileBytes::temporary(sheet ? bytes.path() + ":" + *sheet : bytes.path());
  text.append(file.ask("csv", {choose_tree(file, sheet, options)}).at(0));
  return text;
}

}  // namespace lockstep::io
