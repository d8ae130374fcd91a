#include "base/node.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

namespace lockstep::inline base {

Node Node::from_json(const Json& json, const std::string& origin) {
  Node node{.origin = origin};
  if (json.is_null()) return node;
  if (json.is_primitive()) {
    node.kind = Kind::kScalar;
    node.text = json.is_string() ? json.get<std::string>() : json.dump();
    return node;
  }
  node.kind = json.is_array() ? Kind::kList : Kind::kMap;
  for (const auto& item : json.items()) {
    node.children.push_back(from_json(item.value(), origin));
    if (node.is_map()) node.children.back().name = item.key();
  }
  return node;
}

Json Node::json() const {
  if (kind == Kind::kNull) return nullptr;
  if (kind == Kind::kScalar) {
    if (text == "true" || text == "false") return text == "true";
    if (const std::optional<int64_t> whole = parse_integer(text)) return *whole;
    const double value = parse_number(text).value_or(NAN);
    return std::isfinite(value) ? Json(value) : Json(text);
  }
  Json all = is_list() ? Json::array() : Json::object();
  for (const Node& child : children) {
    (is_list() ? all.emplace_back() : all[child.name]) = child.json();
  }
  return all;
}

std::string Node::location() const { return key.empty() ? origin : origin + ", " + key; }

void Node::expected(std::string_view what) const {
  std::string found = quote(text);
  if (kind == Kind::kNull) found = "no value";
  if (is_list()) found = children.empty() ? "an empty list" : "a list";
  if (is_map()) found = "keys with values";
  std::string with_points = text;
  std::ranges::replace(with_points, ',', '.');
  const bool has_comma = with_points != text && parse_number(with_points);
  fail("expected {}, but found {}.{}", what, found,
       has_comma ? " Write numbers without commas, as 0.5 and 1000." : "");
}

const Node* Node::find(std::string_view child) const {
  if (!is_map() && kind != Kind::kNull) expected("keys with values");
  return find_named(children, child);
}

const Node& Node::get(std::string_view child) const {
  if (const Node* found = find(child)) return *found;
  fail("the key {} is missing.", quote(child));
}

Node Node::section(const std::string& child) const {
  if (const Node* found = find(child)) return *found;
  return {.name = child, .key = key.empty() ? child : key + "." + child, .origin = origin};
}

void Node::allow_only(const Names& names) const {
  if (!is_map() && kind != Kind::kNull) expected("keys with values");
  for (const Node& child : children) {
    if (contains(names, child.name)) continue;
    if (child.name.find(':') != std::string::npos) child.fail("put a space after the colon.");
    child.fail("unknown key. {}", suggest(child.name, names));
  }
}

std::vector<Node> Node::items() const {
  if (is_list()) return children;
  if (kind != Kind::kScalar) expected("a value or a list");
  return {*this};
}

const std::string& Node::scalar() const {
  if (kind != Kind::kScalar || text.empty()) expected("a single value");
  return text;
}

const std::string& Node::one_of(const Names& words) const {
  if (!contains(words, scalar())) {
    fail("{} is not a choice here. {}", quote(text), suggest(text, words));
  }
  return text;
}

bool Node::boolean() const {
  if (contains({"true", "True", "TRUE", "yes", "on"}, text)) return true;
  if (contains({"false", "False", "FALSE", "no", "off"}, text)) return false;
  expected("true or false");
}

double Node::number() const {
  const double value = parse_number(text).value_or(NAN);
  if (!std::isfinite(value)) expected("a number");
  return value + 0.0;  // Adding 0 turns -0 into 0.
}

int64_t Node::integer(int64_t low, int64_t high) const {
  const std::optional<int64_t> value = parse_integer(text);
  if (value && *value >= low && *value <= high) return *value;
  expected(fmt::format("a whole number from {} to {}", with_commas(low), with_commas(high)));
}

}  // namespace lockstep::inline base
