// This file makes the other devices of one process into ranks, each with a thread.
#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "studies/distributed/worker_pool.hpp"

namespace lockstep::studies::distributed {

// Mailboxes carry messages between rank 0 and each other rank of one process.
class Mailboxes {
 public:
  explicit Mailboxes(int ranks) : boxes_(2 * static_cast<size_t>(ranks)) {}

  // The mailboxes must outlive it. `name` stands for the rank's machine in errors.
  std::unique_ptr<Transport> connect(int rank, std::string name);
  size_t sent_by(int rank);

 private:
  class Connection;

  struct Box {
    std::mutex mutex;
    std::deque<engine::Bytes> messages;
    size_t sent = 0;
  };

  Box& between(int from, int to) { return boxes_[from == 0 ? 2 * to : 2 * from + 1]; }

  std::vector<Box> boxes_;
};

class ThreadRanks {
 public:
  // Each of Study::other_devices gets a copy of the study, with its events.
  explicit ThreadRanks(const Study& study);

  WorkerPool& pool() { return *pool_; }

 private:
  Mailboxes mailboxes_;
  std::unique_ptr<Transport> transport_;
  std::vector<std::jthread> threads_;
  std::unique_ptr<WorkerPool> pool_;  // It is destroyed first, which ends the threads.
};

}  // namespace lockstep::studies::distributed
