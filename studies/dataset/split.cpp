#include "studies/dataset/split.hpp"

#include <array>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/system/parallel.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep {
namespace {

// A row's side is its fold from 0, or one of the three constants.
using Places = std::vector<int>;
constexpr int kTrainingPlace = Folds::kNone;
constexpr int kValidationPlace = -2;
constexpr int kTestPlace = -3;

Places deal_at_random(std::span<const uint16_t> strata, const FirstRows& originals,
                      const SplitSpec& spec, kernels::RandomSequence& random) {
  const auto original_of = [&](size_t row) { return originals.empty() ? row : originals[row]; };
  std::vector<std::vector<size_t>> members;
  for (size_t row = 0; row < strata.size(); ++row) {
    if (original_of(row) != row) continue;
    members.resize(std::max<size_t>(members.size(), strata[row] + 1));
    members[strata[row]].push_back(row);
  }
  Places places(strata.size(), kTrainingPlace);
  int next_fold = 0;
  for (std::vector<size_t>& rows : members) {
    random.shuffle(rows);
    const auto total = static_cast<double>(rows.size());
    const auto deal = [&](double share, size_t held_back, int to) {
      size_t count = share > 0 ? std::max<size_t>(1, std::llround(share * total)) : 0;
      for (; count > 0 && rows.size() > held_back; --count) {
        places[rows.back()] = to;
        rows.pop_back();
      }
    };
    // The test comes first, so a study keeps its test events when only the validation changes.
    deal(spec.test, spec.validation > 0 || spec.folds > 0 ? 2 : 1, kTestPlace);
    deal(spec.validation, 1, kValidationPlace);
    for (size_t i = 0; i < rows.size() && spec.folds > 0; ++i) {
      places[rows[i]] = std::exchange(next_fold, (next_fold + 1) % spec.folds);
    }
  }
  for (size_t row = 0; row < places.size(); ++row) places[row] = places[original_of(row)];
  return places;
}

struct Group {
  std::map<size_t, double> shares;  // It has this fraction of each stratum's rows.
  size_t rows = 0;
  int place = kTrainingPlace;
};

struct Bin {
  int place;
  double share;
  std::map<size_t, double> load;  // This sums Group::fractions over its groups.
};

// Each group that is still in training goes to the bin where its strata are furthest short of their
// fraction. An empty bin comes first, so that even a few groups reach every bin.
void fill_bins(std::span<Group* const> groups, std::vector<Bin> bins) {
  std::erase_if(bins, [](const Bin& bin) { return bin.share == 0; });
  for (Group* group : groups) {
    if (group->place != kTrainingPlace) continue;
    Bin& bin = *std::ranges::min_element(bins, {}, [&](Bin& candidate) {
      double crowding = 0;
      for (const auto& [stratum, share] : group->shares) {
        const auto load = candidate.load.find(stratum);
        crowding += share * (share / 2 + (load == candidate.load.end() ? 0 : load->second));
      }
      const bool is_last_chance = group == groups.back() || bins.size() > 2;
      return std::pair(!(is_last_chance && candidate.load.empty()), crowding / candidate.share);
    });
    for (const auto& [stratum, share] : group->shares) bin.load[stratum] += share;
    group->place = bin.place;
  }
}

Places deal_groups(const RowKeys& rows, const SplitSpec& spec, kernels::RandomSequence& random) {
  std::map<size_t, double> totals;
  for (const size_t stratum : rows.strata) ++totals[stratum];
  std::unordered_map<uint64_t, Group> by_key;
  std::vector<Group*> groups;
  for (size_t row = 0; row < rows.keys.size(); ++row) {
    Group& group = by_key[rows.keys[row]];
    if (group.rows++ == 0) groups.push_back(&group);
    group.shares[rows.strata[row]] += 1 / totals[rows.strata[row]];
  }
  random.shuffle(groups);
  std::ranges::stable_sort(groups, std::greater{}, &Group::rows);  // Small groups even it out.

  fill_bins(groups, {{kTrainingPlace, 1 - spec.test}, {kTestPlace, spec.test}});
  std::erase_if(groups, [](const Group* group) { return group->place == kTestPlace; });
  std::vector<Bin> bins{{kTrainingPlace, spec.folds > 0 ? 0 : 1 - spec.test - spec.validation},
                        {kValidationPlace, spec.validation}};
  for (int fold = 0; fold < spec.folds; ++fold) bins.push_back({fold, 1});
  fill_bins(groups, bins);
  Places places;
  for (const uint64_t key : rows.keys) places.push_back(by_key[key].place);
  return places;
}

// The test events are chosen by their numbers too, so that a file with more events keeps them.
Places deal_by_number(std::span<const uint64_t> numbers, const SplitSpec& spec, uint64_t seed) {
  Places places;
  for (const uint64_t number : numbers) {
    const kernels::Words words =
        draw(kernels::make_key(seed), kernels::Stream::kSplit, static_cast<uint32_t>(number),
             static_cast<uint32_t>(number >> 32), 1);
    const bool is_test = words.word[0] * 0x1p-32 < spec.test;
    places.push_back(is_test ? kTestPlace : static_cast<int>(number % spec.folds));
  }
  return places;
}

// The latest rows are the test. With folds, the others make one more block than that, and the
// first block only trains.
Places deal_in_time(std::span<const uint64_t> ranks, const SplitSpec& spec) {
  Places places;
  const auto count = static_cast<double>(ranks.size());
  for (const uint64_t rank : ranks) {
    const double elapsed = (static_cast<double>(rank) + 0.5) / count;
    if (elapsed >= 1 - spec.test) {
      places.push_back(kTestPlace);
    } else if (spec.folds > 0) {
      places.push_back(static_cast<int>(elapsed / (1 - spec.test) * (spec.folds + 1)) - 1);
    } else {
      const bool is_late = elapsed >= 1 - spec.test - spec.validation;
      places.push_back(is_late ? kValidationPlace : kTrainingPlace);
    }
  }
  return places;
}

Places deal(const RowKeys& rows, const SplitSpec& spec, uint64_t seed) {
  kernels::RandomSequence random(seed, kernels::Stream::kSplit);
  switch (spec.by) {
    case SplitBy::kGroup: return deal_groups(rows, spec, random);
    case SplitBy::kTime: return deal_in_time(rows.keys, spec);
    case SplitBy::kEventNumber: return deal_by_number(rows.keys, spec, seed);
    case SplitBy::kChance: break;
  }
  return deal_at_random(rows.strata, rows.originals, spec, random);
}

// Returns for each original the one of its copies whose side keeps them all. Validation and test
// files come first, since their owner chose them, and then the earliest row.
FirstRows keepers_of(const RowKeys& rows, const SplitSpec& spec) {
  const auto precedence = [&](size_t row) {
    const bool is_dealt = row < rows.strata.size();
    return std::tuple(row < rows.validation_end, is_dealt,
                      is_dealt && spec.by == SplitBy::kTime ? rows.keys[row] : 0);
  };
  FirstRows keepers = rows.originals;
  for (uint32_t row = 0; row < keepers.size(); ++row) {
    uint32_t& keeper = keepers[rows.originals[row]];
    if (precedence(row) < precedence(keeper)) keeper = row;
  }
  return keepers;
}

}  // namespace

Split split_rows(const RowKeys& rows, const SplitSpec& spec, uint64_t seed) {
  Places places = deal(rows, spec, seed);
  places.resize(rows.validation_end, kValidationPlace);
  places.resize(rows.rows, kTestPlace);
  const FirstRows keepers = rows.drops_parted ? keepers_of(rows, spec) : FirstRows();
  Split split;
  for (size_t row = 0; row < places.size(); ++row) {
    const size_t keeper = keepers.empty() ? row : keepers[rows.originals[row]];
    if (places[row] != places[keeper]) {
      split.parted.emplace_back(row, keeper);
    } else if (places[row] >= kTrainingPlace) {
      split.train.push_back(row);
      if (spec.folds > 0) split.folds.push_back(places[row]);
    } else {
      (places[row] == kTestPlace ? split.test : split.validation).push_back(row);
    }
  }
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
