#include "studies/distributed/worker_pool.hpp"

#include <utility>

#include "base/version.hpp"
#include "studies/stored/record.hpp"

namespace lockstep::studies::distributed {

WorkerPool::WorkerPool(Transport& transport, bool splits_events)
    : transport_(transport),
      splits_events_(splits_events),
      handshakes_(1),
      awaits_reply_(ranks()) {}

// A rank that is sending cannot leave until its message is taken.
WorkerPool::~WorkerPool() {
  try {
    receive_handshakes();
    cancel();
    for (int rank = 1; rank < ranks(); ++rank) send(rank, {Request::Kind::kExit});
  } catch (...) {
    std::abort();  // The launcher then ends the other ranks, which would wait for ever.
  }
}

void WorkerPool::start(const ResumeState& earlier) {
  if (std::exchange(has_started_, true)) return;
  for (int rank = 1; rank < ranks(); ++rank) transport_.send(rank, encode(earlier));
}

void WorkerPool::check_workers(const results::StudyRecord& study, const std::string& device) {
  receive_handshakes();
  for (int rank = 1; rank < ranks(); ++rank) {
    const Handshake& handshake = handshakes_[rank];
    if (handshake.version != version()) {
      refuse("{} has lockstep {}, and rank 0 has {}.", name_of(rank), handshake.version, version());
    }
    check(handshake.error, rank);
    if (handshake.device != device) {
      refuse(
          "{} computes on {}, and rank 0 on {}. They would round differently. Ask for machines "
          "of one kind, or name what all have, as in --device cpu:avx2.",
          name_of(rank), handshake.device, device);
    }
    if (const Names changes = changes_between(study, handshake.study); !changes.empty()) {
      refuse("{} has another study than rank 0: {}. Every rank must read the same files.",
             name_of(rank), join(changes));
    }
  }
}

void WorkerPool::send(int rank, Request request) {
  if (request.kind < Request::Kind::kStop) awaits_reply_[rank] = true;
  transport_.send(rank, encode(std::move(request)));
}

Reply WorkerPool::reply(int rank) {
  auto found = await<Reply>(transport_, rank);
  awaits_reply_[rank] = false;
  check(found.error, rank);
  return found;
}

void WorkerPool::cancel() {
  for (int rank = 1; rank < ranks(); ++rank) {
    if (awaits_reply_[rank]) send(rank, {Request::Kind::kStop});
  }
  for (int rank = 1; rank < ranks(); ++rank) {
    if (awaits_reply_[rank]) await<Reply>(transport_, rank);
    awaits_reply_[rank] = false;
  }
}

void WorkerPool::request(size_t worker, engine::RangeRequest range) {
  send(static_cast<int>(worker) + 1, {.kind = Request::Kind::kRange, .range = std::move(range)});
}

void WorkerPool::receive_handshakes() {
  start({});
  for (auto rank = static_cast<int>(handshakes_.size()); rank < ranks(); ++rank) {
    handshakes_.push_back(await<Handshake>(transport_, rank));
  }
}

std::string WorkerPool::name_of(int rank) const {
  return fmt::format("rank {}, on {},", rank, escape_controls(handshakes_[rank].machine));
}

void WorkerPool::check(const RemoteError& error, int rank) const {
  if (error.message.empty()) return;
  const std::string message = fmt::format("{} failed: {}", name_of(rank), error.message);
  if (error.is_input_error) throw InputError(message);
  throw std::runtime_error(message);
}

}  // namespace lockstep::studies::distributed
