#include "base/table/numbers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/system/parallel.hpp"

namespace lockstep::inline base {

// Five bytes would be returned through memory, in parts that the processor is slow to read as one.
[[gnu::always_inline]] inline Numbers::Packed Numbers::Packed::of(double number) {
  constexpr double kMaxInteger = 0x1p34 - 1;
  constexpr double kRounder = 0x1.8p52;
  constexpr int kMaxPower = kPowers.size() - 1;
  // The highest power that keeps the whole number within its bits is this one, or the next.
  const int exponent = static_cast<int>(std::bit_cast<uint64_t>(number) >> 52 & 0x7FF) - 1022;
  int power = std::clamp((34 - exponent) * 1233 / 4096, 0, kMaxPower - 1);
  power += static_cast<int>(std::abs(number) * kPowers[power + 1] < kMaxInteger);
  if (const double scaled = number * kPowers[power]; std::abs(scaled) < kMaxInteger) {
    const double whole = (scaled + kRounder) - kRounder;
    if (std::bit_cast<uint64_t>(whole / kPowers[power]) == std::bit_cast<uint64_t>(number)) {
      const auto bits = static_cast<int64_t>(whole);
      return {static_cast<int32_t>(bits >> 3), static_cast<uint8_t>((bits & 7) << 5 | power)};
    }
  }
  const bool overflows = std::abs(number) > std::numeric_limits<float>::max();
  return {std::bit_cast<int32_t>(overflows ? 0 : static_cast<float>(number)), kFloat};
}

Numbers Numbers::packed(std::vector<double> values) {
  Numbers numbers;
  numbers.packed_.resize(values.size());
  for (auto to = numbers.packed_.begin(); const double value : values) {
    const Packed entry = Packed::of(value);
    *to++ = {entry.high, entry.low};
    if (entry.low == Packed::kFloat && entry.value() != value && !std::isnan(value)) {
      return {std::move(values)};
    }
  }
  return numbers;
}

bool Numbers::operator==(const Numbers& other) const { return std::ranges::equal(*this, other); }

size_t Numbers::count_nan() const {
  const auto is_nan = [](Packed entry) {
    return entry.low == Packed::kFloat && std::isnan(entry.value());
  };
  return std::ranges::count_if(wide_, [](double value) { return std::isnan(value); }) +
         std::ranges::count_if(packed_, is_nan);
}

std::vector<double> Numbers::doubles(std::vector<double> buffer) const {
  buffer.resize(size());
  std::ranges::copy(wide_, buffer.begin());
  constexpr size_t kPart = 1 << 18;
  const size_t count = packed_.size();
  in_parallel((count + kPart - 1) / kPart, count * sizeof(double), [&](size_t part) {
    for (size_t row = part * kPart; row < std::min((part + 1) * kPart, count); ++row) {
      buffer[row] = packed_[row].value();
    }
  });
  return buffer;
}

std::vector<double>& Numbers::wide() {
  if (!packed_.empty()) {
    wide_ = doubles();
    PageReleaser(packed_).release_before(packed_.size());
    packed_ = std::vector<Packed>();
  }
  return wide_;
}

void Numbers::append(const Numbers& later, size_t capacity) {
  if (wide_.empty() && later.wide_.empty()) {
    packed_.reserve(capacity);
    packed_.insert(packed_.end(), later.packed_.begin(), later.packed_.end());
    return;
  }
  wide().reserve(capacity);
  wide_.insert(wide_.end(), later.wide_.begin(), later.wide_.end());
  for (const Packed entry : later.packed_) wide_.push_back(entry.value());
}

void Numbers::pad_to(size_t count) {
  if (count <= size()) return;
  wide_.empty() ? packed_.resize(count, Packed::of(NAN)) : wide_.resize(count, NAN);
}

Numbers Numbers::select(std::span<const size_t> rows) const {
  Numbers chosen;
  const auto gather = [&](const auto& from, auto& to) {
    to.reserve(rows.size());
    for (const size_t row : rows) to.push_back(from[row]);
  };
  packed_.empty() ? gather(wide_, chosen.wide_) : gather(packed_, chosen.packed_);
  return chosen;
}

}  // namespace lockstep::inline base
