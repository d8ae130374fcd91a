// This file defines the messages between lockstep and its helper program lockstep-root.
//
// ROOT lives in a process of its own, so that lockstep starts without it, needs no C++ library of
// its choosing, and survives a damaged file that crashes it.
//
//   Request                                  Reply, after "ok"
//   trees FILE                               each tree's name
//   columns FILE TREE                        ENTRIES, and each column's name, shape and type
//   read FILE TREE FIRST COUNT NAME ...      each column's three parts
//   write TREE, and each column's name       the file's bytes
//     and three parts
//
// FILE is a number that no other file has, a space and a path. A failure gives "error" and its
// cause.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace lockstep::io::root {

using Message = std::vector<std::string>;

constexpr int kServerSocket = 3;

// These fail if the other side has gone.
bool send_message(int socket, const Message& message);
std::optional<Message> receive_message(int socket);

enum class Shape : char { kNumber = 'n', kText = 't', kArray = 'a', kUnreadable = '?' };

// Holds some rows of one column, as they are sent.
struct WireColumn {
  enum class Type : char { kDouble = 'd', kSigned = 's', kUnsigned = 'u', kText = 't' };
  static constexpr size_t kParts = 3;

  Type type = Type::kDouble;
  std::string values;          // A number takes eight bytes.
  std::vector<uint64_t> ends;  // Each row's array or text ends at this element.

  template <class T>
  void add(T number) {
    static_assert(sizeof number == sizeof(uint64_t));
    values.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void end_row() { ends.push_back(values.size() / (type == Type::kText ? 1 : sizeof(uint64_t))); }
  std::string_view text(size_t row) const;

  void move_onto(Message& message);
  static WireColumn take_from(Message& message, size_t first_part);
};

template <class T>
std::vector<T> values_in(const std::string& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

}  // namespace lockstep::io::root
