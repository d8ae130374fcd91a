// A WorkQueue hands out a population in batches, to whichever rank is free.
//
// The longest candidates go first, and a batch is a fraction of the work that is left. So there are
// few batches, and the ranks still end together (Polychronopoulos and Kuck, 1987).
#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

namespace lockstep::studies::distributed {

class WorkQueue {
 public:
  struct Item {
    size_t index;
    double work;  // Any unit will do.
  };

  // A rank works on `slots` items at once, so a batch has a multiple of that many, unless that
  // would leave a rank without any.
  WorkQueue(std::vector<Item> items, size_t ranks, size_t slots)
      : items_(std::move(items)),
        ranks_(ranks),
        slots_(std::min(slots, (items_.size() + ranks - 1) / ranks)) {
    std::ranges::stable_sort(items_, std::greater{}, &Item::work);
    std::ranges::reverse(items_);
    for (const Item& item : items_) work_left_ += item.work;
  }

  // Returns the next items' indices, or none once the queue is empty. Any thread may call it.
  std::vector<size_t> next_batch() {
    const std::scoped_lock lock(mutex_);
    // A batch takes half of an even split, since the forecast of work is rough.
    const double floor = work_left_ * (1 - 0.5 / static_cast<double>(ranks_));
    std::vector<size_t> indices;
    while (!items_.empty()) {
      const std::span<const Item> round = std::span(items_).last(std::min(slots_, items_.size()));
      double work = 0;
      for (const Item& item : round) work += item.work;
      if (!indices.empty() && work_left_ - work < floor) break;
      for (size_t i = round.size(); i > 0; --i) indices.push_back(round[i - 1].index);
      work_left_ -= work;
      items_.resize(items_.size() - round.size());
    }
    return indices;
  }

 private:
  std::vector<Item> items_;  // The longest comes last.
  size_t ranks_, slots_;
  double work_left_ = 0;
  std::mutex mutex_;
};

}  // namespace lockstep::studies::distributed
