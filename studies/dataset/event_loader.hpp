// From the rows of a study's files to its training, validation and test events.
#pragma once

#include "results/records.hpp"
#include "studies/dataset/pool.hpp"

namespace lockstep {

struct LoadOptions {
  uint64_t seed = 0;
  bool pools_categories = false;  // if so, a column may have any number of them
};

struct LoadedEvents {
  Events events;
  std::vector<RowFold> row_folds;       // in the files' order; empty without folds
  std::vector<uint64_t> test_clusters;  // as Study has them
  size_t copies = 0;
};

LoadedEvents load_events(Pool pool, const DataSpec& spec, const LoadOptions& options,
                         const Warn& warn);

}  // namespace lockstep
