// Dealing rows to training, validation, test and folds.
#pragma once

#include "studies/file/data_section.hpp"

namespace lockstep {

// Row numbers, rising.
struct Split {
  std::vector<size_t> train, validation, test;
  std::vector<int> folds;  // of each training row, under cross-validation
};

// What the rows are dealt by.
struct RowKeys {
  std::vector<uint16_t> strata;  // each row's class, or 0
  // By SplitSpec::by: each row's group from 0, its rank in time, or its event number.
  std::vector<uint64_t> keys;
};

// At random, each stratum is dealt on its own and, as far as its rows go, has one in training,
// then in validation, then in test. The other ways never part rows with equal keys.
Split split_rows(const RowKeys& rows, const SplitSpec& spec, uint64_t seed);

// One column at a time, so that the features are never held twice.
Events deal_events(Target target, Sample all, const Split& split);

}  // namespace lockstep
