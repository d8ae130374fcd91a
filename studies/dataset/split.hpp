// Dealing rows to training, validation, test and folds.
#pragma once

#include "studies/config/data_section.hpp"
#include "studies/dataset/checks/equal_rows.hpp"

namespace lockstep {

// Row numbers, rising.
struct Split {
  std::vector<size_t> train, validation, test;
  std::vector<int> folds;  // of each training row, under cross-validation
  // Copies that fell on another side than the row beside each, which stays.
  std::vector<std::pair<size_t, size_t>> parted;
};

// What the rows are dealt by.
struct RowKeys {
  std::vector<uint16_t> strata;  // of each row that is dealt: its class, or 0
  // Likewise, by SplitSpec::by: its group from 0, its rank in time, or its event number.
  std::vector<uint64_t> keys;
  // Any further rows are given: validation events, and then test events.
  size_t validation_end = 0;
  size_t rows = 0;
  FirstRows originals;  // as find_copies gives them
  // Whether copies that the keys or the files part are left out. Repeated measurements are not.
  bool drops_parted = false;
};

// At random, each stratum is dealt on its own and, as far as its rows go, has one in training,
// then in validation, then in test. A copy goes where its original does. The other ways never part
// rows with equal keys.
Split split_rows(const RowKeys& rows, const SplitSpec& spec, uint64_t seed);

// One column at a time, so that the features are never held twice.
Events deal_events(Target target, Sample all, const Split& split);

}  // namespace lockstep
