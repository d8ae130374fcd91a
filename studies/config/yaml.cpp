#include "studies/config/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "base/text/byte_size.hpp"
#include "io/text_file.hpp"
#include "studies/config/typos.hpp"

namespace lockstep::studies {
namespace {

using Kind = Node::Kind;

constexpr size_t kMaxStudyBytes = size_t{1} << 20;
constexpr size_t kMaxDepth = 32;
constexpr size_t kMaxKeyBytes = 500;  // Every node repeats the dotted key above it.
// These limits apply with anchors and aliases written out.
constexpr size_t kMaxNodes = 200000;
constexpr size_t kMaxTextBytes = 4 * kMaxStudyBytes;

struct TreeSize {
  size_t nodes = 1;
  size_t bytes = 0;
  size_t depth = 0;
};

TreeSize tree_size(const Node& node) {
  TreeSize size{.bytes = node.text.size() + node.name.size()};
  for (const Node& child : node.children) {
    const TreeSize part = tree_size(child);
    size = {size.nodes + part.nodes, size.bytes + part.bytes, std::max(size.depth, part.depth + 1)};
  }
  return size;
}

void check_study_size(const std::filesystem::path& path, size_t bytes) {
  if (bytes <= kMaxStudyBytes) return;
  refuse("{} has {}, and a study file has at most {}. If it holds events, use lockstep tune.",
         path.string(), byte_size_text(bytes), byte_size_text(kMaxStudyBytes));
}

// Builds the tree from the parser's events: yaml-cpp's own tree lets a repeated key pass.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string source, bool has_lines, std::filesystem::path folder)
      : source_(std::move(source)), has_lines_(has_lines), folder_(std::move(folder)) {}

  Node parse(std::string text) {
    text_ = std::move(text);
    if (text_.find('\n') == std::string::npos) std::ranges::replace(text_, '\r', '\n');
    std::istringstream stream(text_);
    try {
      for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) {
      }
    } catch (const YAML::Exception& error) {
      const std::string typo = typo_in_document(text_);
      refuse("{}: this is not valid YAML: {}.{}{}", origin(error.mark), error.msg,
             typo.empty() ? "" : " ", typo);
    }
    return std::move(root_);
  }

  // At a stray comma, the parser would start documents without end.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_start_, mark.pos) != mark.pos) return;
    refuse("{}: this is not valid YAML.", origin(mark));
  }

  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    attach(make(Kind::kNull, mark), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse("{}: an alias cannot lie inside its anchor.", origin(mark));
    count(origin(mark), tree_size(found->second));
    attach(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = make(Kind::kScalar, mark);
    node.text = value;
    if (tag == "?") {  // The scalar has no quotes.
      const bool is_key = !open_.empty() && open_.back().node.is_map() && !open_.back().key;
      if (is_key && value == "<<") node.fail("merge keys are not supported. Write the keys out.");
      std::string_view typo = typo_in_scalar(value);
      if (typo.empty()) typo = typo_at_comma(text_, mark.pos, is_key);
      if (!typo.empty()) node.fail("{} would be misread. {}", quote(value), typo);
    }
    attach(std::move(node), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Kind::kList, mark, anchor);
  }

  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Kind::kMap, mark, anchor);
  }

  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> key;  // A map holds its key here while the value is read.
    std::map<std::string, std::string> origins;  // It has the origin of each key so far.
  };

  std::string origin(const YAML::Mark& mark) const {
    return has_lines_ ? fmt::format("{}, line {}", source_, mark.line + 1) : source_;
  }

  void count(const std::string& location, const TreeSize& added) {
    nodes_ += added.nodes;
    bytes_ += added.bytes;
    if (open_.size() + added.depth > kMaxDepth) {
      refuse("{}: this is nested more than {} levels deep.", location, kMaxDepth);
    }
    if (nodes_ > kMaxNodes || bytes_ > kMaxTextBytes) {
      refuse("{}: with any aliases written out, there are more than {} values or {} of text.",
             location, with_commas(kMaxNodes), byte_size_text(kMaxTextBytes));
    }
  }

  Node make(Kind kind, const YAML::Mark& mark) {
    Node node{.kind = kind, .origin = origin(mark), .folder = folder_};
    count(node.origin, {});
    return node;
  }

  void open(Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    open_.push_back({make(kind, mark), anchor});
  }

  void close() {
    Open closed = std::move(open_.back());
    open_.pop_back();
    attach(std::move(closed.node), closed.anchor);
  }

  void attach(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count(node.origin, tree_size(node));
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      if (node.kind == Kind::kNull) return;
      if (root_.kind != Kind::kNull) node.fail("a second YAML document starts here. Keep one.");
      root_ = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.key) {
      node.name = parent.key->text;
      node.origin = parent.key->origin;
      parent.key.reset();
    } else if (parent.node.is_map()) {
      const auto [earlier, is_new] = parent.origins.emplace(node.scalar(), node.origin);
      if (!is_new) {
        node.fail("the key {} is already given at {}.", quote(node.text), earlier->second);
      }
      parent.key = std::move(node);
      return;
    }
    parent.node.children.push_back(std::move(node));
  }

  std::string source_;
  bool has_lines_;
  std::filesystem::path folder_;
  std::string text_;
  int document_start_ = -1;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  size_t nodes_ = 0;
  size_t bytes_ = 0;
};

void check_key(const std::string& origin, std::string_view key) {
  if (key.size() <= kMaxKeyBytes) return;
  refuse("{}: the key {} is longer than {} bytes.", origin, quote(key), kMaxKeyBytes);
}

void assign_keys(Node& node) {
  for (Node& child : node.children) {
    child.key = node.key;
    if (node.is_map()) child.key += (node.key.empty() ? "" : ".") + child.name;
    check_key(child.origin, child.key);
    assign_keys(child);
  }
}

// Returns the map that holds a dotted key's last part, and makes it if need be.
Node& parent_of(Node& root, std::string_view key, const std::string& origin) {
  Node* parent = &root;
  for (size_t start = 0;;) {
    if (!parent->is_map()) *parent = {.kind = Kind::kMap, .name = parent->name, .origin = origin};
    const size_t dot = key.find('.', start);
    if (dot == std::string_view::npos) return *parent;
    const std::string name(key.substr(start, dot - start));
    Node* child = find_named(parent->children, name);
    parent = child != nullptr ? child : &parent->children.emplace_back(Node{.name = name});
    start = dot + 1;
  }
}

std::string last_part(std::string_view key) { return std::string(key.substr(key.rfind('.') + 1)); }

Node node_of(const Json& json, const std::string& origin) {
  Node node{.kind = json.is_object() ? Kind::kMap : Kind::kList, .origin = origin};
  if (json.is_primitive()) {
    node.kind = Kind::kScalar;
    node.text = json.is_string() ? json.get<std::string>() : json.dump();
    if (json.is_number_float()) node.text = shortest(json.get<double>());
    return node;
  }
  for (const auto& [name, value] : json.items()) {
    node.children.push_back(node_of(value, origin));
    if (node.is_map()) node.children.back().name = name;
  }
  return node;
}

void emit_text(const std::string& text, YAML::Emitter& out) {
  if (!typo_in_scalar(text).empty()) out << YAML::DoubleQuoted;
  out << text;
}

// Only the sections take a line for each key.
void emit(const Node& node, int depth, YAML::Emitter& out) {
  if (node.kind == Kind::kNull) {
    out << YAML::Null;
  } else if (node.kind == Kind::kScalar) {
    emit_text(node.text, out);
  } else {
    if (depth > 1 || node.is_list()) out << YAML::Flow;
    out << (node.is_map() ? YAML::BeginMap : YAML::BeginSeq);
    for (const Node& child : node.children) {
      if (node.is_map()) emit_text(child.name, out);
      emit(child, depth + 1, out);
    }
    out << (node.is_map() ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Node parse_yaml(std::string text, const std::filesystem::path& path) {
  Node root = TreeBuilder(path.string(), true, path.parent_path()).parse(std::move(text));
  root.origin = path.string();
  assign_keys(root);
  return root;
}

Node read_yaml_file(const std::filesystem::path& path) {
  std::error_code no_size;
  const size_t stored = std::filesystem::file_size(path, no_size);
  if (!no_size) check_study_size(path, stored);  // This spares decoding a large file.
  const io::TextFile file(path);
  check_study_size(path, file.size());
  return parse_yaml(file.read(0, file.size()), path);
}

void apply_override(Node& root, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) {
    refuse("--set {}: expected KEY=VALUE, such as search.trials=32.", quote(assignment));
  }
  const std::string_view key = trim(std::string_view(assignment).substr(0, equals));
  if (std::cmp_greater_equal(std::ranges::count(key, '.'), kMaxDepth)) {
    refuse("--set: the key {} is nested more than {} levels deep.", quote(key), kMaxDepth);
  }
  const std::string text(trim(assignment.substr(equals + 1)));
  // A lone mark, such as a delimiter, is itself and not YAML syntax.
  Node value = text.size() == 1 ? Node{.kind = Kind::kScalar, .text = text, .origin = "--set"}
                                : TreeBuilder("--set", false, {}).parse(text);

  value.name = last_part(key);
  value.origin = "--set";
  std::vector<Node>& siblings = parent_of(root, key, value.origin).children;
  if (text == "null") {
    std::erase_if(siblings, [&](const Node& child) { return child.name == value.name; });
  } else if (Node* earlier = find_named(siblings, value.name)) {
    *earlier = std::move(value);
  } else {
    siblings.push_back(std::move(value));
  }
  assign_keys(root);
}

void set_default(Node& root, std::string_view key, const Json& value, const std::string& origin) {
  std::vector<Node>& siblings = parent_of(root, key, origin).children;
  if (find_named(siblings, last_part(key)) != nullptr) return;
  siblings.emplace_back(node_of(value, origin)).name = last_part(key);
  assign_keys(root);
}

Node node_from(const Json& json, const std::string& origin) {
  Node root = node_of(json, origin);
  assign_keys(root);
  return root;
}

std::string to_yaml(const Node& root) {
  YAML::Emitter out;
  emit(root, 0, out);
  return std::string(out.c_str()) + "\n";
}

}  // namespace lockstep::studies
