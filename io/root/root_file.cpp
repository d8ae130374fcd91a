#include "io/root/root_file.hpp"

#include <atomic>

#include "io/root/servers.hpp"
#include "io/text_file.hpp"

namespace lockstep::io {
namespace {

using root::Message;
using root::WireColumn;

FileColumn::Kind kind_of(root::Shape shape) {
  switch (shape) {
    case root::Shape::kNumber: return FileColumn::Kind::kCells;
    case root::Shape::kText: return FileColumn::Kind::kCategories;
    case root::Shape::kArray: return FileColumn::Kind::kArrays;
    default: return FileColumn::Kind::kUnreadable;
  }
}

// Sends the servers requests about one file.
class ServedFile {
 public:
  explicit ServedFile(FileBytes bytes) : bytes_(std::move(bytes)) {
    static std::atomic<size_t> count = 0;
    address_ = fmt::format("{} {}", count++, bytes_.system_path());
  }

  const std::string& path() const { return bytes_.path(); }

  Message ask(const std::string& what, const Message& details = {}) const {
    Message request{what, address_};
    request.insert(request.end(), details.begin(), details.end());
    Message reply = servers_->ask(request, "read " + path());
    bytes_.read(0, 1);  // This refuses a file that has changed.
    return reply;
  }

 private:
  FileBytes bytes_;
  std::string address_;
  std::shared_ptr<root::Servers> servers_ = root::Servers::shared();
};

class RootFile final : public IndexedFile {
 public:
  RootFile(ServedFile file, const std::string& tree, const ReadOptions& options)
      : IndexedFile(file.path() + ":" + tree),
        file_(std::move(file)),
        tree_(tree),
        encoding_(options.encoding) {
    const Message reply = file_.ask("columns", {tree_});
    rows_ = std::stoull(reply.at(0));
    for (size_t i = 1; i + 2 < reply.size(); i += 3) {
      add_column({.name = reply[i],
                  .kind = kind_of(static_cast<root::Shape>(reply[i + 1].at(0))),
                  .type = escape_controls(reply[i + 2])});
    }
    if (names().empty()) refuse("{} has no branches.", path());
    // A basket at the edge of two blocks is unpacked twice, so blocks are long.
    block_rows_ = options.block_bytes / std::clamp<size_t>(names().size() / 8, 2, 16) + 1;
  }

  std::string row_noun() const override { return "entry"; }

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
      return {.numbers = root::values_in<double>(column.values),
              .ends = {column.ends.begin(), column.ends.end()}};
    }
    if (column.type != WireColumn::Type::kText) {
      return block.of_integers(root::values_in<uint64_t>(column.values),
                               column.type == WireColumn::Type::kSigned);
    }
    Decoder decoder(encoding_);
    Cells cells;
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
  if (trees.empty()) refuse("{} holds no TTree or RNTuple.", file.path());
  if (wanted) {
    if (contains(trees, *wanted)) return *wanted;
    refuse("{} has no tree {}. {}", file.path(), quote(*wanted), suggest(*wanted, trees));
  }
  if (trees.size() == 1) return trees.front();
  if (options.default_tree && contains(trees, *options.default_tree)) return *options.default_tree;
  refuse("{0} holds several trees: {1}. Choose one, as in {0}:{2} or with data.tree.", file.path(),
         join(trees), escape_controls(trees.front()));
}

}  // namespace

std::shared_ptr<TableFile> open_root(const FileBytes& bytes, const std::optional<std::string>& tree,
                                     const ReadOptions& options) {
  ServedFile file(bytes);
  const std::string chosen = choose_tree(file, tree, options);
  return std::make_shared<RootFile>(std::move(file), chosen, options);
}

}  // namespace lockstep::io
