// This file defines the messages between lockstep and its servers: the program lockstep-root or
// root_server.py for ROOT files, and table_server.py for Parquet, Arrow and Excel files.
//
// Their libraries live in processes of their own, so that lockstep starts without them, needs no
// C++ library of their choosing, and survives a damaged file that crashes one.
//
//   Request                                  Reply, after "ok"
//   trees FILE                               each tree's name
//   columns FILE TREE                        ENTRIES, and each column's name, shape and type
//   read FILE TREE FIRST COUNT NAME ...      each column's three parts
//   csv FILE TREE                            the sheet as CSV
//   write TREE, and each column's name       the file's bytes
//     and three parts
//
// FILE is a number that no other file has, a space and a path. A workbook's sheets are its trees,
// and a Parquet or Arrow table ignores TREE. A failure gives "error" and its cause.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace lockstep::io::served {

using Message = std::vector<std::string>;

constexpr int kServerSocket = 3;

// These fail if the other side has gone.
bool send_message(int socket, const Message& message);
std::optional<Message> receive_message(int socket);

enum class Shape : char {
  kNumber = 'n',
  kText = 't',
  kCategory = 'c',
  kDate = 'd',
  kBoolean = 'b',
  kArray = 'a',
  kUnreadable = '?'
};

// Holds some rows of one column, as they are sent.
struct WireColumn {
  // Only a Parquet file is sent dates and Booleans, which are doubles.
  enum class Type : char {
    kDouble = 'd',
    kSigned = 's',
    kUnsigned = 'u',
    kText = 't',
    kDate = 'D',
    kBoolean = 'B'
  };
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

}  // namespace lockstep::io::served
