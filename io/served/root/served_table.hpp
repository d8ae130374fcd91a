// This file declares what lockstep-root reads and writes. Failures throw std::runtime_error.
#pragma once

#include <functional>
#include <memory>
#include <type_traits>

#include "io/served/protocol.hpp"

class TTree;
namespace ROOT {
class RNTuple;
}

namespace lockstep::io::served {

struct ServedColumn {
  // Adds one entry's value.
  using Reader = std::function<void(uint64_t entry, WireColumn& to)>;

  std::string name;
  Shape shape = Shape::kUnreadable;
  std::string type;
  std::function<Reader()> open;
  Reader reader;  // It is set once the column has been opened.
};

struct ServedTable {
  std::shared_ptr<void> owner;  // It owns what the columns read from.
  uint64_t entries = 0;
  std::vector<ServedColumn> columns;
};

ServedTable serve_tree(TTree& tree);
ServedTable serve_ntuple(const ROOT::RNTuple& anchor);

// Returns the bytes of a file with one TTree.
std::string write_tree(const std::string& name, const Message& names,
                       const std::vector<WireColumn>& columns);

// Integers keep all their bits.
template <class T>
void add_value(WireColumn& to, const T& value) {
  using enum WireColumn::Type;
  if constexpr (std::is_same_v<T, std::string>) {
    to.type = kText;
    to.values += value;
    to.end_row();
  } else if constexpr (std::is_integral_v<T> && sizeof(T) == sizeof(uint64_t)) {
    to.type = std::is_signed_v<T> ? kSigned : kUnsigned;
    to.add(value);
  } else {
    to.add(static_cast<double>(value));
  }
}

}  // namespace lockstep::io::served
