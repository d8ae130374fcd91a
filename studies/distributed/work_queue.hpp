// A WorkQueue hands out a population in batches, to whichever rank is free.
//
// The longest candidates go first, and a batch is a fraction of the work that is left. So there are
// few batches, and the ranks still end together (Polychronopoulos and Kuck, 1987).
#pragma once

#include <mutex>
#include <vector>

namespace lockstep::cluster {

class WorkQueue {
 public:
  struct Item {
    size_t index;
    double work;  // in any unit
  };

  // A batch has at least `min_batch` items, unless that would leave a rank without any.
  WorkQueue(std::vector<Item> items, size_t ranks, size_t min_batch);

  // Returns the next items' indices, or none once the queue is empty. Any thread may call it.
  std::vector<size_t> next_batch();

 private:
  std::vector<Item> items_;  // The longest comes last.
  size_t ranks_, min_batch_;
  double work_left_ = 0;
  std::mutex mutex_;
};

}  // namespace lockstep::cluster
