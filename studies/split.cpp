#include "studies/split.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "base/parallel.hpp"
#include "kernels/common/random_sequence.hpp"

namespace lockstep {

Split split_rows(std::span<const size_t> strata, const Shares& shares, uint64_t seed) {
  std::vector<std::vector<size_t>> members;
  for (size_t row = 0; row < strata.size(); ++row) {
    members.resize(std::max(members.size(), strata[row] + 1));
    members[strata[row]].push_back(row);
  }
  enum Part : uint8_t { kTrain, kValidation, kTest };
  std::vector<Part> parts(strata.size(), kTrain);
  kernels::RandomSequence random(seed, kernels::Stream::kSplit);
  for (std::vector<size_t>& rows : members) {
    for (size_t i = rows.size(); i > 1; --i) std::swap(rows[i - 1], rows[random.below(i)]);
    const auto total = static_cast<double>(rows.size());
    const auto deal = [&](double share, size_t held_back, Part to) {
      size_t count = share > 0 ? std::max<size_t>(1, std::llround(share * total)) : 0;
      for (; count > 0 && rows.size() > held_back; --count) {
        parts[rows.back()] = to;
        rows.pop_back();
      }
    };
    // Test first, so that a study keeps its test events when only the validation share changes.
    deal(shares.test, shares.validation > 0 ? 2 : 1, kTest);
    deal(shares.validation, 1, kValidation);
  }
  members.clear();
  Split split;
  const std::array lists{&split.train, &split.validation, &split.test};
  for (size_t row = 0; row < parts.size(); ++row) lists[parts[row]]->push_back(row);
  return split;
}

Events deal_events(Target target, Sample all, const Split& split) {
  std::vector<Column> columns = std::exchange(all.features.columns, {});
  Events events{std::move(target), all.select(split.train), all.select(split.validation),
                all.select(split.test)};
  all = {};
  const std::array lists{&split.train, &split.validation, &split.test};
  const std::array samples{&events.train, &events.validation, &events.test};
  for (Column& column : columns) {
    in_parallel(samples.size(), column.size() * sizeof(double), [&](size_t part) {
      samples[part]->features.columns.push_back(column.select(*lists[part]));
    });
    column.drain().up_to(column.size());
  }
  return events;
}

}  // namespace lockstep
