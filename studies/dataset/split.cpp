#include "studies/dataset/split.hpp"

#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/system/parallel.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::studies {
namespace {

// A row's side is its fold from 0, or one of the three constants.
using Sides = std::vector<int>;
constexpr int kTrainingSide = engine::Folds::kNone;
constexpr int kValidationSide = -2;
constexpr int kTestSide = -3;

using StratumRows = std::vector<uint32_t>;

std::vector<StratumRows> originals_by_stratum(std::span<const uint16_t> strata,
                                              const FirstRows& originals) {
  std::vector<size_t> sizes(strata.empty() ? 0 : std::ranges::max(strata) + 1);
  for (const uint16_t stratum : strata) ++sizes[stratum];
  std::vector<StratumRows> members(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) members[i].reserve(sizes[i]);
  for (uint32_t row = 0; row < strata.size(); ++row) {
    if (originals.empty() || originals[row] == row) members[strata[row]].push_back(row);
  }
  return members;
}

size_t count_of(double fraction, size_t total) {
  if (fraction <= 0) return 0;
  return std::max<size_t>(1, std::llround(fraction * static_cast<double>(total)));
}

// The strata take their draws in turn, whichever thread shuffles them.
void shuffle_strata(std::span<StratumRows> members, const SplitSpec& spec,
                    kernels::RandomSequence& random) {
  constexpr size_t kWorkPerRow = 16;  // in bytes of equivalent work
  std::vector<kernels::RandomSequence> starts;
  size_t total = 0;
  for (StratumRows& rows : members) {
    starts.push_back(random);
    random.shuffle(rows, 0);
    total += rows.size();
  }
  in_parallel(members.size(), total * kWorkPerRow, [&](size_t i) {
    const size_t size = members[i].size();
    const size_t held_out = count_of(spec.test, size) + count_of(spec.validation, size);
    starts[i].shuffle(members[i], spec.folds > 0 ? size : held_out);
  });
}

Sides assign_at_random(std::span<const uint16_t> strata, const FirstRows& originals,
                       const SplitSpec& spec, kernels::RandomSequence& random) {
  std::vector<StratumRows> members = originals_by_stratum(strata, originals);
  shuffle_strata(members, spec, random);
  Sides sides(strata.size(), kTrainingSide);
  int next_fold = 0;
  for (StratumRows& rows : members) {
    const auto assign = [&, total = rows.size()](double fraction, size_t held_back, int to) {
      for (size_t count = count_of(fraction, total); count > 0 && rows.size() > held_back;
           --count) {
        sides[rows.back()] = to;
        rows.pop_back();
      }
    };
    // The test comes first, so a study keeps its test events when only the validation changes.
    assign(spec.test, spec.validation > 0 || spec.folds > 0 ? 2 : 1, kTestSide);
    assign(spec.validation, 1, kValidationSide);
    for (size_t i = 0; i < rows.size() && spec.folds > 0; ++i) {
      sides[rows[i]] = std::exchange(next_fold, (next_fold + 1) % spec.folds);
    }
  }
  for (size_t row = 0; row < sides.size() && !originals.empty(); ++row) {
    sides[row] = sides[originals[row]];
  }
  return sides;
}

struct Group {
  std::map<size_t, double> fractions;  // It has this fraction of each stratum's rows.
  size_t rows = 0;
  int side = kTrainingSide;
};

struct Bin {
  int side;
  double fraction;
  std::map<size_t, double> load;  // This sums Group::fractions over its groups.
};

// Each group that is still in training goes to the bin where its strata are furthest short of their
// fraction. An empty bin comes first, so that even a few groups reach every bin.
void fill_bins(std::span<Group* const> groups, std::vector<Bin> bins) {
  std::erase_if(bins, [](const Bin& bin) { return bin.fraction == 0; });
  for (Group* group : groups) {
    if (group->side != kTrainingSide) continue;
    Bin& bin = *std::ranges::min_element(bins, {}, [&](Bin& candidate) {
      double overlap = 0;
      for (const auto& [stratum, fraction] : group->fractions) {
        const auto load = candidate.load.find(stratum);
        overlap += fraction * (fraction / 2 + (load == candidate.load.end() ? 0 : load->second));
      }
      const bool is_last_chance = group == groups.back() || bins.size() > 2;
      return std::pair(!(is_last_chance && candidate.load.empty()), overlap / candidate.fraction);
    });
    for (const auto& [stratum, fraction] : group->fractions) bin.load[stratum] += fraction;
    group->side = bin.side;
  }
}

Sides assign_groups(const SplitKeys& rows, const SplitSpec& spec, kernels::RandomSequence& random) {
  std::map<size_t, double> totals;
  for (const size_t stratum : rows.strata) ++totals[stratum];
  std::unordered_map<uint64_t, Group> by_key;
  std::vector<Group*> groups;
  for (size_t row = 0; row < rows.keys.size(); ++row) {
    Group& group = by_key[rows.keys[row]];
    if (group.rows++ == 0) groups.push_back(&group);
    group.fractions[rows.strata[row]] += 1 / totals[rows.strata[row]];
  }
  random.shuffle(groups);
  std::ranges::stable_sort(groups, std::greater{}, &Group::rows);  // Small groups even it out.

  fill_bins(groups, {{kTrainingSide, 1 - spec.test}, {kTestSide, spec.test}});
  std::erase_if(groups, [](const Group* group) { return group->side == kTestSide; });
  std::vector<Bin> bins{{kTrainingSide, spec.folds > 0 ? 0 : 1 - spec.test - spec.validation},
                        {kValidationSide, spec.validation}};
  for (int fold = 0; fold < spec.folds; ++fold) bins.push_back({fold, 1});
  fill_bins(groups, bins);
  Sides sides;
  for (const uint64_t key : rows.keys) sides.push_back(by_key[key].side);
  return sides;
}

// The test events are chosen by their numbers too, so that a file with more events keeps them.
Sides assign_by_number(std::span<const uint64_t> numbers, const SplitSpec& spec, uint64_t seed) {
  Sides sides;
  for (const uint64_t number : numbers) {
    const kernels::Words words =
        draw(kernels::make_key(seed), kernels::Stream::kSplit, static_cast<uint32_t>(number),
             static_cast<uint32_t>(number >> 32), 1);
    const bool is_test = words.word[0] * 0x1p-32 < spec.test;
    sides.push_back(is_test ? kTestSide : static_cast<int>(number % spec.folds));
  }
  return sides;
}

// The latest rows are the test. With folds, the others make one more block than that, and the
// first block only trains.
Sides assign_by_time(std::span<const uint64_t> ranks, const SplitSpec& spec) {
  Sides sides;
  const auto count = static_cast<double>(ranks.size());
  for (const uint64_t rank : ranks) {
    const double elapsed = (static_cast<double>(rank) + 0.5) / count;
    if (elapsed >= 1 - spec.test) {
      sides.push_back(kTestSide);
    } else if (spec.folds > 0) {
      sides.push_back(static_cast<int>(elapsed / (1 - spec.test) * (spec.folds + 1)) - 1);
    } else {
      const bool is_late = elapsed >= 1 - spec.test - spec.validation;
      sides.push_back(is_late ? kValidationSide : kTrainingSide);
    }
  }
  return sides;
}

Sides assign(const SplitKeys& rows, const SplitSpec& spec, uint64_t seed) {
  kernels::RandomSequence random(seed, kernels::Stream::kSplit);
  switch (spec.by) {
    case SplitBy::kGroup: return assign_groups(rows, spec, random);
    case SplitBy::kTime: return assign_by_time(rows.keys, spec);
    case SplitBy::kEventNumber: return assign_by_number(rows.keys, spec, seed);
    case SplitBy::kRandom: break;
  }
  return assign_at_random(rows.strata, rows.originals, spec, random);
}

// Returns for each original the one of its copies whose side keeps them all. Validation and test
// files come first, since their owner chose them, and then the earliest row.
FirstRows keepers_of(const SplitKeys& rows, const SplitSpec& spec) {
  const auto precedence = [&](size_t row) {
    const bool is_split = row < rows.strata.size();
    return std::tuple(row < rows.validation_end, is_split,
                      is_split && spec.by == SplitBy::kTime ? rows.keys[row] : 0);
  };
  FirstRows keepers = rows.originals;
  for (uint32_t row = 0; row < keepers.size(); ++row) {
    uint32_t& keeper = keepers[rows.originals[row]];
    if (precedence(row) < precedence(keeper)) keeper = row;
  }
  return keepers;
}

}  // namespace

Split split_rows(const SplitKeys& rows, const SplitSpec& spec, uint64_t seed) {
  Sides sides = assign(rows, spec, seed);
  sides.resize(rows.validation_end, kValidationSide);
  sides.resize(rows.rows, kTestSide);
  const FirstRows keepers = rows.drops_separated ? keepers_of(rows, spec) : FirstRows();
  Split split;
  split.train.reserve(std::ranges::count_if(sides, [](int side) { return side >= kTrainingSide; }));
  split.test.reserve(std::ranges::count(sides, kTestSide));
  for (size_t row = 0; row < sides.size(); ++row) {
    const size_t keeper = keepers.empty() ? row : keepers[rows.originals[row]];
    if (sides[row] != sides[keeper]) {
      split.separated.emplace_back(row, keeper);
    } else if (sides[row] >= kTrainingSide) {
      split.train.push_back(row);
      if (spec.folds > 0) split.folds.push_back(sides[row]);
    } else {
      (sides[row] == kTestSide ? split.test : split.validation).push_back(row);
    }
  }
  return split;
}

engine::RowGroups row_groups(const SplitKeys& rows, SplitBy by) {
  const FirstRows& originals = rows.originals;
  if (by == SplitBy::kRandom || rows.keys.empty()) return {originals};
  std::vector<uint32_t> ids(rows.rows);
  if (by == SplitBy::kTime) {
    for (size_t row = 0; row < ids.size(); ++row) {
      ids[row] = static_cast<uint32_t>(row < rows.keys.size() ? rows.keys[row] : ids.size() + row);
    }
    // Repeated measurements have targets of their own, and so keep their times.
    for (size_t row = 0; row < originals.size() && rows.drops_separated; ++row) {
      ids[originals[row]] = std::min(ids[originals[row]], ids[row]);
    }
    for (size_t row = 0; row < originals.size() && rows.drops_separated; ++row) {
      ids[row] = ids[originals[row]];
    }
    return {std::move(ids), true};
  }
  // Copies can join groups, so this finds the connected sets by union-find.
  std::iota(ids.begin(), ids.end(), 0);
  const auto root_of = [&](uint32_t row) {
    while (ids[row] != row) row = ids[row] = ids[ids[row]];
    return row;
  };
  const auto join = [&](uint32_t a, uint32_t b) {
    const uint32_t first = root_of(a);
    const uint32_t second = root_of(b);
    ids[std::max(first, second)] = std::min(first, second);
  };
  std::vector<uint32_t> order(ids.begin(), ids.begin() + std::ssize(rows.keys));
  std::ranges::sort(order, {}, [&](uint32_t row) { return rows.keys[row]; });
  for (size_t i = 1; i < order.size(); ++i) {
    if (rows.keys[order[i - 1]] == rows.keys[order[i]]) join(order[i - 1], order[i]);
  }
  for (uint32_t row = 0; row < originals.size() && rows.drops_separated; ++row) {
    join(row, originals[row]);
  }
  for (uint32_t row = 0; row < ids.size(); ++row) ids[row] = root_of(row);
  return {std::move(ids)};
}

engine::Events split_events(engine::Target target, engine::Sample all, const Split& split) {
  std::vector<Column> columns = std::exchange(all.features.columns, {});
  engine::Events events{std::move(target)};
  const std::array lists{&split.train, &split.validation, &split.test};
  const std::array samples{&events.train, &events.validation, &events.test};
  in_parallel(samples.size(), all.size() * sizeof(double),
              [&](size_t part) { *samples[part] = all.select(*lists[part]); });
  all = {};
  for (engine::Sample* sample : samples) sample->features.columns.resize(columns.size());
  // Each column is freed once it is split, so only a few are in memory twice.
  constexpr size_t kColumnsAtOnce = 8;
  const size_t at_once = std::clamp<size_t>(columns.size() / 3, 1, kColumnsAtOnce);
  for (size_t first = 0; first < columns.size(); first += at_once) {
    const auto some = std::span(columns).subspan(first, std::min(at_once, columns.size() - first));
    in_parallel(some.size() * samples.size(), some.size() * some[0].size() * sizeof(double),
                [&](size_t task) {
                  const size_t part = task / some.size();
                  const size_t i = first + task % some.size();
                  samples[part]->features.columns[i] = columns[i].select(*lists[part]);
                });
    for (Column& column : some) column.page_releaser().release_before(column.size());
  }
  return events;
}

}  // namespace lockstep::studies
