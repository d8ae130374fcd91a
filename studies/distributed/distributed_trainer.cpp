// Rank 0 trains too, on the thread that opened its device. Meanwhile a second thread keeps the
// other ranks supplied. A snapshot or a model stays where it was trained until it is asked for.
#include "studies/distributed/distributed_trainer.hpp"

#include <atomic>
#include <future>

#include "base/system/parallel.hpp"
#include "studies/distributed/work_queue.hpp"
#include "studies/distributed/worker.hpp"
#include "studies/run/runner.hpp"

namespace lockstep::studies::distributed {
namespace {

constexpr size_t kEventsForForecast = 1000;
constexpr size_t kWorkPerEstimate = 2048;  // The unit is that of in_parallel.

// The trainer shares this with its populations.
struct SharedState {
  WorkerPool& workers;
  const Study& study;
  const kernels::Device& device;
  engine::Events sample_events;  // These suffice to compare the candidates' costs.
  std::unique_ptr<engine::Trainer> local;
};

class DistributedPopulation final : public engine::Population {
  using enum Request::Kind;

 public:
  DistributedPopulation(SharedState& shared, std::span<const engine::Candidate> candidates)
      : shared_(shared),
        workers_(shared.workers),
        worker_(*shared.local, shared.study),
        candidates_(candidates.begin(), candidates.end()),
        evaluations_(candidates.size()),
        owners_(candidates.size(), kNoRank) {
    for (int rank = 1; rank < workers_.ranks(); ++rank) workers_.send(rank, {kReset});
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    std::vector<WorkQueue::Item> items = unfinished();
    if (items.empty()) return;
    const size_t slots = slots_for(items);
    WorkQueue queue(std::move(items), workers_.ranks(), slots);
    // Every rank has a batch before any starts, or rank 0 could take all of a quick population.
    std::vector<size_t> indices = queue.next_batch();
    for (int rank = 1; rank < workers_.ranks(); ++rank) supply(rank, queue.next_batch(), steps);
    // If either thread fails, the other stops.
    std::atomic<bool> has_failed = false;
    const engine::StopWhen halt([&] { return has_failed || stop.raised(); });
    const auto guarded = [&](const std::function<void()>& work) {
      try {
        work();
      } catch (...) {
        has_failed = true;
        throw;
      }
    };
    std::future<void> others =
        std::async(std::launch::async, guarded, [&] { supply_others(queue, steps, halt); });
    guarded([&] {
      while (!indices.empty()) {
        record(0, indices, worker_.train(batch_of(indices, steps), halt));
        indices = halt.raised() ? std::vector<size_t>() : queue.next_batch();
      }
    });
    others.get();
  }

  std::vector<engine::Evaluation> evaluate() override { return evaluations_; }

  engine::Snapshot save(size_t index) const override {
    const int rank = owners_.at(index);
    if (rank == kNoRank) return candidates_[index].snapshot;
    return rank == 0 ? worker_.save(index) : fetch(kSave, index);
  }

  std::unique_ptr<engine::Model> model(size_t index) const override {
    if (owners_.at(index) == 0) return engine::deserialise(worker_.stored_model(index));
    const engine::Bytes bytes = fetch(kModel, index);
    return engine::deserialise({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
  }

 private:
  static constexpr int kNoRank = -1;

  // A candidate that was stopped resumes from its snapshot, on any rank.
  std::vector<WorkQueue::Item> unfinished() {
    const Study& study = shared_.study;
    std::vector<WorkQueue::Item> items;
    for (size_t index = 0; index < candidates_.size(); ++index) {
      if (evaluations_[index].state != engine::Evaluation::State::kUnfinished) continue;
      engine::Candidate& candidate = candidates_[index];
      if (owners_[index] != kNoRank) candidate.snapshot = save(index);
      owners_[index] = kNoRank;
      items.push_back({index, 0});
    }
    in_parallel(items.size(), items.size() * kWorkPerEstimate, [&](size_t i) {
      const engine::CostEstimate cost = study.family->estimate_cost(
          candidates_[items[i].index].config, shared_.sample_events, study.settings);
      items[i].work = shared_.device.is_gpu() ? cost.gpu_seconds : cost.cpu_seconds;
    });
    return items;
  }

  // Returns how many candidates a device trains at once.
  size_t slots_for(std::span<const WorkQueue::Item> items) const {
    const engine::Candidate& longest =
        candidates_[std::ranges::max(items, {}, &WorkQueue::Item::work).index];
    return shared_.device.parallelism() * shared_.local->kernel_for(longest).group_size;
  }

  Batch batch_of(const std::vector<size_t>& indices, int steps) const {
    const Study& study = shared_.study;
    Batch batch{indices,
                {},
                steps,
                study.search.pruning != search::Pruning::kNone || study.spec().can.checkpoints};
    for (const size_t index : indices) batch.candidates.push_back(candidates_[index]);
    return batch;
  }

  void record(int rank, std::span<const size_t> indices,
              std::vector<engine::Evaluation> evaluations) {
    for (size_t i = 0; i < indices.size(); ++i) {
      owners_[indices[i]] = rank;
      evaluations_[indices[i]] = std::move(evaluations.at(i));
    }
  }

  void supply(int rank, std::vector<size_t> indices, int steps) {
    if (indices.empty()) return;
    workers_.send(rank, {kTrain, batch_of(indices, steps)});
    in_flight_[rank] = std::move(indices);
  }

  void supply_others(WorkQueue& queue, int steps, const engine::StopWhen& halt) {
    bool is_stopping = false;
    for (Backoff backoff; !in_flight_.empty();) {
      if (!is_stopping && halt.raised()) {
        is_stopping = true;
        for (const auto& [rank, indices] : in_flight_) workers_.send(rank, {kStop});
      }
      const auto done = std::ranges::find_if(
          in_flight_, [&](const auto& one) { return workers_.has_reply(one.first); });
      if (done == in_flight_.end()) {
        backoff.wait();
        continue;
      }
      const int rank = done->first;
      record(rank, done->second, workers_.reply(rank).evaluations);
      in_flight_.erase(done);
      if (!is_stopping) supply(rank, queue.next_batch(), steps);
      backoff = Backoff();
    }
  }

  engine::Bytes fetch(Request::Kind kind, size_t index) const {
    workers_.send(owners_[index], {.kind = kind, .index = index});
    return workers_.reply(owners_[index]).bytes;
  }

  SharedState& shared_;
  WorkerPool& workers_;
  WorkerState worker_;
  std::vector<engine::Candidate> candidates_;
  std::vector<engine::Evaluation> evaluations_;
  std::vector<int> owners_;  // This is the rank that has each candidate's state.
  std::map<int, std::vector<size_t>> in_flight_;  // These are the other ranks' current batches.
};

class DistributedTrainer final : public engine::Trainer {
 public:
  explicit DistributedTrainer(SharedState shared) : shared_(std::move(shared)) {}

  std::string description() const override { return shared_.local->description(); }

  // A rank packs as many at a time as fit. A trial's folds must come together.
  size_t wave_capacity(std::span<const engine::Candidate> candidates) override {
    const size_t ranks = shared_.workers.ranks();
    const size_t on_one =
        shared_.local->wave_capacity(candidates.first((candidates.size() + ranks - 1) / ranks));
    return std::min(std::max<size_t>(ranks * on_one, shared_.study.scored_folds),
                    candidates.size());
  }

  std::unique_ptr<engine::Population> pack(std::span<const engine::Candidate> candidates) override {
    return std::make_unique<DistributedPopulation>(shared_, candidates);
  }

  engine::KernelChoice kernel_for(const engine::Candidate& one) override {
    return shared_.local->kernel_for(one);
  }
  // Rank 0 makes the final fit, and shares out only its toys.
  engine::FinalFitter* final_fitter() override { return shared_.local->final_fitter(); }

 private:
  SharedState shared_;
};

}  // namespace

std::unique_ptr<engine::Trainer> make_distributed_trainer(WorkerPool& workers, Study& study,
                                                          const results::StudyRecord& record,
                                                          kernels::Device& device,
                                                          const Warn& warn) {
  SharedState shared{workers, study, device, study.events.thinned(kEventsForForecast)};
  shared.local = make_trainer(study, device, study.trainer_options(warn));
  workers.check_workers(record, shared.local->description());
  if (!workers.splits_events()) return std::make_unique<DistributedTrainer>(std::move(shared));
  engine::DataParallel* parallel = shared.local->data_parallel();
  if (parallel == nullptr) {
    refuse(
        "--split-events: the ranks cannot share the events of model: {}, as they can a "
        "likelihood's. Without it, they share the trials.",
        study.spec().name);
  }
  parallel->distribute(workers);
  return std::move(shared.local);
}

}  // namespace lockstep::studies::distributed
