#include "studies/distributed/work_queue.hpp"

#include <algorithm>

namespace lockstep::cluster {

WorkQueue::WorkQueue(std::vector<Item> items, size_t ranks, size_t min_batch)
    : items_(std::move(items)),
      ranks_(ranks),
      min_batch_(std::min(min_batch, (items_.size() + ranks - 1) / ranks)) {
  std::ranges::stable_sort(items_, std::greater{}, &Item::work);
  std::ranges::reverse(items_);
  for (const Item& item : items_) work_left_ += item.work;
}

std::vector<size_t> WorkQueue::next_batch() {
  const std::scoped_lock lock(mutex_);
  // A batch takes half of an even split, since the forecast of work is rough.
  const double floor = work_left_ * (1 - 0.5 / static_cast<double>(ranks_));
  std::vector<size_t> indices;
  for (; !items_.empty(); items_.pop_back()) {
    if (indices.size() >= min_batch_ && work_left_ - items_.back().work < floor) break;
    indices.push_back(items_.back().index);
    work_left_ -= items_.back().work;
  }
  return indices;
}

}  // namespace lockstep::cluster
