// This file holds a study file's content as a tree. Every node knows where it was written, so that
// an error can say so.
#pragma once

#include <filesystem>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text/text.hpp"

namespace lockstep::inline base {

struct Node {
  enum class Kind { kNull, kScalar, kList, kMap };

  Kind kind = Kind::kNull;
  std::string text;              // Only a scalar has text.
  std::vector<Node> children;    // Only a list or a map has children.
  std::string name;              // It is the node's key in its parent map.
  std::string key;               // It is the dotted path, such as "search.trials".
  std::string origin;            // It reads like "study.yaml, line 4" or "--set".
  std::filesystem::path folder;  // Relative paths in the node start here.

  // These convert from and to JSON, in which a scalar is a number or a boolean if it is spelt as
  // one.
  static Node from_json(const Json& json, const std::string& origin);
  Json json() const;

  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }

  // Returns a text such as "study.yaml, line 4, search.trials".
  std::string location() const;

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    refuse("{}: {}", location(), fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  // Fails with "expected ..., but found ...".
  [[noreturn]] void expected(std::string_view what) const;

  // The methods below throw InputError for a node of the wrong kind. A null node is an empty map.
  const Node* find(std::string_view child) const;
  const Node& get(std::string_view child) const;
  // Returns the child, or a null node if there is none.
  Node section(const std::string& child) const;
  void allow_only(const Names& names) const;

  // Returns a list's items, or a scalar as a list of one.
  std::vector<Node> items() const;
  const std::string& scalar() const;
  const std::string& one_of(const Names& words) const;
  bool boolean() const;
  double number() const;
  int64_t integer(int64_t low, int64_t high) const;
};

}  // namespace lockstep::inline base
