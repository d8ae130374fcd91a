// The WorkerPool is rank 0's handle on the other ranks.
#pragma once

#include "studies/distributed/messages.hpp"

namespace lockstep::studies::distributed {

// One thread at a time may use it. What fails on a rank is thrown here, with that rank's name.
class WorkerPool final : public engine::RangeWorkers {
 public:
  // With `splits_events` the ranks share each candidate's events, and else the candidates.
  WorkerPool(Transport& transport, bool splits_events);
  // The destructor makes the workers exit, whatever they are doing.
  ~WorkerPool() override;
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;

  // The count includes rank 0.
  int ranks() const { return transport_.rank_info().ranks; }
  bool splits_events() const { return splits_events_; }

  // Lets the ranks read the study. Only the first call counts.
  void start(const ResumeState& earlier);
  // Throws InputError unless every rank has this study, with its events, on this kind of device.
  void check_workers(const results::StudyRecord& study, const std::string& device);

  void send(int rank, Request request);
  bool has_reply(int rank) { return awaits_reply_[rank] && transport_.has_message(rank); }
  Reply reply(int rank);
  // Stops the ranks that are at work, and drops their replies.
  void cancel();

  size_t count() const override { return ranks() - 1; }
  void request(size_t worker, engine::RangeRequest range) override;
  std::vector<double> receive(size_t worker) override {
    return reply(static_cast<int>(worker) + 1).numbers;
  }

 private:
  void receive_handshakes();
  std::string name_of(int rank) const;
  void check(const RemoteError& error, int rank) const;

  Transport& transport_;
  bool splits_events_;
  bool has_started_ = false;
  std::vector<Handshake> handshakes_;  // [rank]
  std::vector<bool> awaits_reply_;
};

}  // namespace lockstep::studies::distributed
