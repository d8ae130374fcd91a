// This file computes a 64-bit hash (XXH3) of a sequence of strings and arrays. Databases store it,
// so it must stay the same from one release to the next.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lockstep::inline base {

class Hash {
 public:
  void add(const std::string& text) { add_bytes(text.data(), text.size()); }
  void add(double number) { add_bytes(&number, sizeof number); }

  template <class Number>
  void add(const std::vector<Number>& values) {
    add_bytes(values.data(), values.size() * sizeof(Number));
  }

  void add_bytes(const void* data, size_t size);

  uint64_t value() const { return state_; }
  std::string hex() const;

 private:
  uint64_t state_ = 0;
};

}  // namespace lockstep::inline base
