// This file stores a column's numbers without loss, in less memory than doubles where possible.
#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "base/system/host_memory.hpp"

namespace lockstep::inline base {

class Numbers {
 public:
  class Iterator;
  using value_type = double;
  using const_iterator = Iterator;

  Numbers() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): A vector of doubles converts implicitly.
  Numbers(std::vector<double> values) : wide_(std::move(values)) {}
  Numbers(std::initializer_list<double> values) : wide_(values) {}
  // Stores each value in five bytes if every one is a float32 or has at most ten digits.
  static Numbers packed(std::vector<double> values);

  size_t size() const { return wide_.size() + packed_.size(); }
  bool empty() const { return size() == 0; }
  size_t bytes() const { return wide_.size() * sizeof(double) + packed_.size() * sizeof(Packed); }
  double operator[](size_t row) const {
    return packed_.empty() ? wide_[row] : packed_[row].value();
  }
  Iterator begin() const;
  Iterator end() const;
  bool operator==(const Numbers& other) const;

  size_t count_nan() const;
  // The result takes over the memory of `buffer`.
  std::vector<double> doubles(std::vector<double> buffer = {}) const;
  // Returns the values for writing. From then on they are held as doubles.
  std::vector<double>& wide();
  void push_back(double value) { wide().push_back(value); }
  // Reserves `capacity` values in all, so that the earlier ones need not move again.
  void append(const Numbers& later, size_t capacity);
  // Appends NaN until there are `count` values.
  void pad_to(size_t count);
  Numbers select(std::span<const size_t> rows) const;
  // Returns a helper that frees pages during a last read, from the first row on.
  PageReleaser page_releaser() {
    return packed_.empty() ? PageReleaser(wide_) : PageReleaser(packed_);
  }

 private:
  // Holds a 35-bit integer and the power of ten that divides it, or else a float32.
  struct [[gnu::packed]] Packed {
    static constexpr uint8_t kFloat = 31;
    static constexpr std::array kPowers{1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                        1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                        1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int32_t high;
    uint8_t low;  // It holds three more bits of the integer, above the power.

    // The result has another value than `number` if that cannot be held.
    static Packed of(double number);
    double value() const {
      if (low == kFloat) return std::bit_cast<float>(int32_t{high});
      return static_cast<double>(int64_t{high} * 8 + (low >> 5)) / kPowers[low & 31];
    }
  };

  // At least one of these is empty.
  std::vector<double> wide_;
  std::vector<Packed> packed_;
};

class Numbers::Iterator {
 public:
  using value_type = double;
  using difference_type = std::ptrdiff_t;
  using reference = double;
  using pointer = void;
  using iterator_category = std::forward_iterator_tag;

  Iterator() = default;
  Iterator(const Numbers& numbers, size_t row) : numbers_(&numbers), row_(row) {}

  double operator*() const { return (*numbers_)[row_]; }
  Iterator& operator++() {
    ++row_;
    return *this;
  }
  Iterator operator++(int) { return {*numbers_, row_++}; }
  bool operator==(const Iterator& other) const = default;

 private:
  const Numbers* numbers_ = nullptr;
  size_t row_ = 0;
};

inline Numbers::Iterator Numbers::begin() const { return {*this, 0}; }
inline Numbers::Iterator Numbers::end() const { return {*this, size()}; }

}  // namespace lockstep::inline base
