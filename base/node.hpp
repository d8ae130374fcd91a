// A study file's content as a tree. Every node knows where it was written, so that an error can
// say so.
#pragma once

#include <filesystem>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/text/text.hpp"

namespace lockstep {

struct Node {
  enum class Kind { kNothing, kScalar, kList, kMap };

  Kind kind = Kind::kNothing;
  std::string text;              // of a scalar
  std::vector<Node> children;    // of a list or a map
  std::string name;              // its key in its map
  std::string key;               // the whole way to it, such as "search.trials"
  std::string origin;            // "study.yaml, line 4", or "--set"
  std::filesystem::path folder;  // where a relative path in it starts

  // Scalars become numbers, booleans or text by their looks, and come back as they were.
  static Node from_json(const Json& json, const std::string& origin);
  Json json() const;

  bool is_list() const { return kind == Kind::kList; }
  bool is_map() const { return kind == Kind::kMap; }

  // Such as: study.yaml, line 4, search.trials
  std::string place() const;

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    refuse("{}: {}", place(), fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  // Fails with "expected ..., but found ...".
  [[noreturn]] void expected(std::string_view what) const;

  // The rest throw InputError unless the node is of their kind. An empty section is an empty map.
  const Node* find(std::string_view child) const;
  const Node& get(std::string_view child) const;
  // An empty one if there is none.
  Node section(const std::string& child) const;
  void allow_only(const Names& names) const;

  // A list's items, or a scalar as a list of one.
  std::vector<Node> items() const;
  const std::string& word() const;
  const std::string& one_of(const Names& words) const;
  bool boolean() const;
  double number() const;
  int64_t integer(int64_t low, int64_t high) const;
};

}  // namespace lockstep
