#include "studies/file/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "studies/text_file.hpp"

namespace lockstep {
namespace {

using Kind = Node::Kind;

constexpr size_t kMaxNodes = 200000;  // with aliases written out
constexpr size_t kMaxDepth = 32;

size_t count_nodes(const Node& node) {
  size_t count = 1;
  for (const Node& child : node.children) count += count_nodes(child);
  return count;
}

std::string_view invisible_cause(const std::string& text) {
  if (text.find("\n\t") != std::string::npos) return " Indent with spaces, not tabs.";
  if (text.find("\u00A0") != std::string::npos) return " Replace its no-break spaces with spaces.";
  return "";
}

// Builds the tree from the parser's events: yaml-cpp's own tree lets a repeated key pass.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string source, bool has_lines, std::filesystem::path folder)
      : source_(std::move(source)), has_lines_(has_lines), folder_(std::move(folder)) {}

  Node parse(std::string text) {
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
    std::istringstream stream(text);
    try {
      for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) {
      }
    } catch (const YAML::Exception& error) {
      refuse("{}: this is not valid YAML: {}.{}", origin(error.mark), error.msg,
             invisible_cause(text));
    }
    return std::move(root_);
  }

  void OnDocumentStart(const YAML::Mark& mark) override { count(mark, 1); }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    attach(make(Kind::kNothing, mark), anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) refuse("{}: an alias cannot lie inside its anchor.", origin(mark));
    count(mark, count_nodes(found->second));
    attach(found->second, YAML::NullAnchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    Node node = make(Kind::kScalar, mark);
    node.text = value;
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
    std::optional<Node> key;  // of a map, while its value is read
  };

  std::string origin(const YAML::Mark& mark) const {
    return has_lines_ ? fmt::format("{}, line {}", source_, mark.line + 1) : source_;
  }

  void count(const YAML::Mark& mark, size_t nodes) {
    nodes_ += nodes;
    if (nodes_ > kMaxNodes || open_.size() > kMaxDepth) {
      refuse("{}: this is not valid YAML, or has more than {} values or {} levels.", origin(mark),
             with_commas(kMaxNodes), kMaxDepth);
    }
  }

  Node make(Kind kind, const YAML::Mark& mark) {
    count(mark, 1);
    return {.kind = kind, .origin = origin(mark), .folder = folder_};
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
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      if (node.kind == Kind::kNothing) return;
      if (root_.kind != Kind::kNothing) node.fail("a second YAML document starts here. Keep one.");
      root_ = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.key) {
      node.name = parent.key->text;
      node.origin = parent.key->origin;
      parent.key.reset();
    } else if (parent.node.is_map()) {
      if (const Node* earlier = parent.node.find(node.word())) {
        node.fail("the key {} is already given at {}.", quote(node.text), earlier->origin);
      }
      parent.key = std::move(node);
      return;
    }
    parent.node.children.push_back(std::move(node));
  }

  std::string source_;
  bool has_lines_;
  std::filesystem::path folder_;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  size_t nodes_ = 0;
};

void assign_keys(Node& node) {
  for (Node& child : node.children) {
    child.key = node.key;
    if (node.is_map()) child.key += (node.key.empty() ? "" : ".") + child.name;
    assign_keys(child);
  }
}

// The map that holds a dotted key's last part. It is made if need be.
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

// Only the sections take a line for each key.
void emit(const Node& node, int depth, YAML::Emitter& out) {
  if (node.kind == Kind::kNothing) {
    out << YAML::Null;
  } else if (node.kind == Kind::kScalar) {
    out << node.text;
  } else {
    if (depth > 1 || node.is_list()) out << YAML::Flow;
    out << (node.is_map() ? YAML::BeginMap : YAML::BeginSeq);
    for (const Node& child : node.children) {
      if (node.is_map()) out << YAML::Key << child.name << YAML::Value;
      emit(child, depth + 1, out);
    }
    out << (node.is_map() ? YAML::EndMap : YAML::EndSeq);
  }
}

}  // namespace

Node read_yaml_file(const std::filesystem::path& path) {
  Node root = TreeBuilder(path.string(), true, path.parent_path()).parse(read_text_file(path));
  root.origin = path.string();
  assign_keys(root);
  return root;
}

void apply_override(Node& root, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) {
    refuse("--set {}: expected KEY=VALUE, such as search.trials=32.", quote(assignment));
  }
  const std::string_view key = trim(std::string_view(assignment).substr(0, equals));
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

std::string to_yaml(const Node& root) {
  YAML::Emitter out;
  emit(root, 0, out);
  return std::string(out.c_str()) + "\n";
}

}  // namespace lockstep
