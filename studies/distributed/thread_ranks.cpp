#include "studies/distributed/thread_ranks.hpp"

#include "base/system/parallel.hpp"
#include "studies/distributed/worker.hpp"

namespace lockstep::studies::distributed {

class Mailboxes::Connection final : public Transport {
 public:
  Connection(Mailboxes& boxes, RankInfo info) : boxes_(boxes), info_(std::move(info)) {}

  const RankInfo& rank_info() const override { return info_; }

  void send(int to, std::span<const std::byte> message) override {
    engine::Bytes copy(message.begin(), message.end());
    Box& box = boxes_.between(info_.rank, to);
    const std::scoped_lock lock(box.mutex);
    box.messages.push_back(std::move(copy));
    ++box.sent;
  }

  bool has_message(int from) override {
    Box& box = boxes_.between(from, info_.rank);
    const std::scoped_lock lock(box.mutex);
    return !box.messages.empty();
  }

  engine::Bytes receive(int from) override {
    Box& box = boxes_.between(from, info_.rank);
    const std::scoped_lock lock(box.mutex);
    engine::Bytes message = std::move(box.messages.front());
    box.messages.pop_front();
    return message;
  }

 private:
  Mailboxes& boxes_;
  RankInfo info_;
};

std::unique_ptr<Transport> Mailboxes::connect(int rank, std::string name) {
  return std::make_unique<Connection>(*this, RankInfo{.rank = rank,
                                                      .ranks = static_cast<int>(boxes_.size() / 2),
                                                      .machine = std::move(name)});
}

size_t Mailboxes::sent_by(int rank) {
  Box& box = between(rank, 0);
  const std::scoped_lock lock(box.mutex);
  return box.sent;
}

// CUDA selects a GPU for each thread, so a device opens on the thread that uses it.
ThreadRanks::ThreadRanks(const Study& study)
    : mailboxes_(static_cast<int>(study.other_devices.size()) + 1),
      transport_(mailboxes_.connect(0, "")) {
  std::vector<Study> copies(study.other_devices.size());
  in_parallel(copies.size(), copies.size() * study.events.train.size() * engine::kWorkPerRow,
              [&](size_t i) { copies[i] = study; });
  for (size_t i = 0; i < copies.size(); ++i) {
    threads_.emplace_back([this, i, own = std::move(copies[i])]() mutable {
      const OtherDevice device = own.other_devices[i];
      serve(*mailboxes_.connect(static_cast<int>(i) + 1, device.name),
            [&](const ResumeState& /*earlier*/) {
              return StartedStudy{device.open(), std::move(own)};
            });
    });
  }
  pool_ = std::make_unique<WorkerPool>(*transport_, false);
  pool_->start({});
}

}  // namespace lockstep::studies::distributed
