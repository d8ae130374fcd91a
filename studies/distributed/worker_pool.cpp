#include "studies/distributed/worker_pool.hpp"

#include <utility>

#include "base/version.hpp"
#include "studies/stored/record.hpp"

namespace lockstep::cluster {

Crew::Crew(Transport& transport, bool splits_events)
    : transport_(transport), splits_events_(splits_events), greetings_(1), owes_reply_(ranks()) {}

// A rank that is sending cannot leave until its message is taken.
Crew::~Crew() {
  try {
    hear_greetings();
    recall();
    for (int rank = 1; rank < ranks(); ++rank) order(rank, {Order::Kind::kLeave});
  } catch (...) {
    std::abort();  // The launcher then ends the other ranks, which would wait for ever.
  }
}

void Crew::start(const Resumption& earlier) {
  if (std::exchange(has_started_, true)) return;
  for (int rank = 1; rank < ranks(); ++rank) transport_.send(rank, encoded(earlier));
}

void Crew::muster(const StudyRecord& study, const std::string& device) {
  hear_greetings();
  for (int rank = 1; rank < ranks(); ++rank) {
    const Greeting& greeting = greetings_[rank];
    if (greeting.version != version()) {
      refuse("{} has lockstep {}, and rank 0 has {}.", name_of(rank), greeting.version, version());
    }
    check(greeting.fault, rank);
    if (greeting.device != device) {
      refuse(
          "{} computes on {}, and rank 0 on {}. They would round differently. Ask for machines "
          "of one kind, or name what all have, as in --device cpu:avx2.",
          name_of(rank), greeting.device, device);
    }
    if (const Names changes = changes_between(study, greeting.study); !changes.empty()) {
      refuse("{} has another study than rank 0: {}. Every rank must read the same files.",
             name_of(rank), join(changes));
    }
  }
}

void Crew::order(int rank, Order given) {
  if (given.kind < Order::Kind::kStop) owes_reply_[rank] = true;
  transport_.send(rank, encoded(std::move(given)));
}

Reply Crew::reply(int rank) {
  auto found = await<Reply>(transport_, rank);
  owes_reply_[rank] = false;
  check(found.fault, rank);
  return found;
}

void Crew::recall() {
  for (int rank = 1; rank < ranks(); ++rank) {
    if (owes_reply_[rank]) order(rank, {Order::Kind::kStop});
  }
  for (int rank = 1; rank < ranks(); ++rank) {
    if (owes_reply_[rank]) await<Reply>(transport_, rank);
    owes_reply_[rank] = false;
  }
}

void Crew::request(size_t worker, SumRequest request) {
  order(static_cast<int>(worker) + 1, {.kind = Order::Kind::kSum, .sum = std::move(request)});
}

void Crew::hear_greetings() {
  start({});
  for (auto rank = static_cast<int>(greetings_.size()); rank < ranks(); ++rank) {
    greetings_.push_back(await<Greeting>(transport_, rank));
  }
}

std::string Crew::name_of(int rank) const {
  return fmt::format("rank {}, on {},", rank, visible(greetings_[rank].machine));
}

void Crew::check(const Fault& fault, int rank) const {
  if (fault.message.empty()) return;
  const std::string message = fmt::format("{} failed: {}", name_of(rank), fault.message);
  if (fault.is_of_input) throw InputError(message);
  throw std::runtime_error(message);
}

}  // namespace lockstep::cluster
