#include "studies/distributed/work_queue.hpp"

#include <algorithm>

namespace lockstep::cluster {

Dealer::Dealer(std::vector<Card> cards, size_t ranks, size_t fewest)
    : cards_(std::move(cards)),
      ranks_(ranks),
      fewest_(std::min(fewest, (cards_.size() + ranks - 1) / ranks)) {
  std::ranges::stable_sort(cards_, std::greater{}, &Card::work);
  std::ranges::reverse(cards_);
  for (const Card& card : cards_) work_left_ += card.work;
}

std::vector<size_t> Dealer::next_batch() {
  const std::scoped_lock lock(mutex_);
  // A batch takes half of an even split, since the forecast of work is rough.
  const double floor = work_left_ * (1 - 0.5 / static_cast<double>(ranks_));
  std::vector<size_t> places;
  for (; !cards_.empty(); cards_.pop_back()) {
    if (places.size() >= fewest_ && work_left_ - cards_.back().work < floor) break;
    places.push_back(cards_.back().place);
    work_left_ -= cards_.back().work;
  }
  return places;
}

}  // namespace lockstep::cluster
