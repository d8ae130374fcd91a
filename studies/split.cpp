#include "studies/split.hpp"

#include <cmath>

#include "kernels/common/random_sequence.hpp"

namespace lockstep {

Split split_rows(std::span<const size_t> strata, const Shares& shares, uint64_t seed) {
  std::vector<std::vector<size_t>> members;
  for (size_t row = 0; row < strata.size(); ++row) {
    members.resize(std::max(members.size(), strata[row] + 1));
    members[strata[row]].push_back(row);
  }
  Split split;
  kernels::RandomSequence random(seed, kernels::Stream::kSplit);
  for (std::vector<size_t>& rows : members) {
    for (size_t i = rows.size(); i > 1; --i) std::swap(rows[i - 1], rows[random.below(i)]);
    const auto total = static_cast<double>(rows.size());
    const auto deal = [&](double share, size_t held_back, std::vector<size_t>& to) {
      size_t count = share > 0 ? std::max<size_t>(1, std::llround(share * total)) : 0;
      for (; count > 0 && rows.size() > held_back; --count) {
        to.push_back(rows.back());
        rows.pop_back();
      }
    };
    // Test first, so that a study keeps its test events when only the validation share changes.
    deal(shares.test, shares.validation > 0 ? 2 : 1, split.test);
    deal(shares.validation, 1, split.validation);
    split.train.insert(split.train.end(), rows.begin(), rows.end());
  }
  for (auto* part : {&split.train, &split.validation, &split.test}) std::ranges::sort(*part);
  return split;
}

}  // namespace lockstep
