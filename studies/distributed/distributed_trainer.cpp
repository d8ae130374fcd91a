// Rank 0 trains too, on the thread that opened its device. Meanwhile a second thread keeps the
// other ranks supplied. A snapshot or a model stays where it was trained until it is asked for.
#include "studies/distributed/distributed_trainer.hpp"

#include <atomic>
#include <future>

#include "studies/distributed/work_queue.hpp"
#include "studies/distributed/worker_state.hpp"
#include "studies/run/runner.hpp"

namespace lockstep::cluster {
namespace {

constexpr size_t kEventsForForecast = 1000;
constexpr size_t kBatchesInWave = 16;  // A wave on one device makes at most so many batches.

// The trainer shares this with its populations.
struct Works {
  Crew& crew;
  const Study& study;
  const kernels::Device& device;
  Events few_events;  // These suffice to compare the candidates' costs.
  std::unique_ptr<Trainer> own;
};

// Raised with another signal, or once either thread has failed.
class Halt final : public kernels::StopSignal {
 public:
  explicit Halt(const kernels::StopSignal& stop) : stop_(stop) {}

  bool raised() const override { return has_failed_ || stop_.raised(); }

  template <class Work>
  void guard(const Work& work) {
    try {
      work();
    } catch (...) {
      has_failed_ = true;
      throw;
    }
  }

 private:
  const kernels::StopSignal& stop_;
  std::atomic<bool> has_failed_ = false;
};

class SpreadPopulation final : public Population {
 public:
  SpreadPopulation(Works& works, std::span<const Candidate> candidates)
      : works_(works),
        crew_(works.crew),
        station_(*works.own),
        candidates_(candidates.begin(), candidates.end()),
        evaluations_(candidates.size()),
        holders_(candidates.size(), kNobody) {
    for (int rank = 1; rank < crew_.ranks(); ++rank) crew_.order(rank, {Order::Kind::kForget});
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    std::vector<Dealer::Card> cards = unfinished();
    if (cards.empty()) return;
    const size_t fewest = fewest_in_batch(cards);
    Dealer dealer(std::move(cards), crew_.ranks(), fewest);
    Halt halt(stop);
    // Every rank has a batch before any starts, or rank 0 could take all of a quick population.
    std::vector<size_t> places = dealer.next_batch();
    for (int rank = 1; rank < crew_.ranks(); ++rank) supply(rank, dealer.next_batch(), steps);
    std::future<void> others = std::async(
        std::launch::async, [&] { halt.guard([&] { supply_others(dealer, steps, halt); }); });
    halt.guard([&] {
      for (; !places.empty();
           places = halt.raised() ? std::vector<size_t>() : dealer.next_batch()) {
        record(0, places, station_.train(batch_of(places, steps), halt));
      }
    });
    others.get();
  }

  std::vector<Evaluation> evaluate() override { return evaluations_; }

  Snapshot save(size_t index) const override {
    const int rank = holders_.at(index);
    if (rank == kNobody) return candidates_[index].state;
    return rank == 0 ? station_.save(index) : fetch(Order::Kind::kSave, index);
  }

  std::unique_ptr<Model> model(size_t index) const override {
    if (holders_.at(index) == 0) return deserialise(station_.stored_model(index));
    const Bytes bytes = fetch(Order::Kind::kModel, index);
    return deserialise({reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
  }

 private:
  static constexpr int kNobody = -1;

  // A candidate that was stopped resumes from its snapshot, on any rank.
  std::vector<Dealer::Card> unfinished() {
    const Study& study = works_.study;
    std::vector<Dealer::Card> cards;
    for (size_t place = 0; place < candidates_.size(); ++place) {
      if (evaluations_[place].state != Evaluation::State::kUnfinished) continue;
      Candidate& candidate = candidates_[place];
      if (holders_[place] != kNobody) candidate.state = save(place);
      holders_[place] = kNobody;
      const CostEstimate effort =
          study.family->estimate_cost(candidate.config, works_.few_events, study.settings);
      const bool is_on_cpu = !works_.device.is_gpu();
      cards.push_back({place, is_on_cpu ? effort.cpu_seconds : effort.gpu_seconds});
    }
    return cards;
  }

  // A smaller batch would leave a part of a device idle.
  size_t fewest_in_batch(std::span<const Dealer::Card> cards) const {
    const kernels::Device& device = works_.device;
    const Candidate& longest = candidates_[std::ranges::max(cards, {}, &Dealer::Card::work).place];
    return std::max(device.parallelism(), device.properties().wave_size / kBatchesInWave) *
           works_.own->kernel_for(longest).group_size;
  }

  Batch batch_of(const std::vector<size_t>& places, int steps) const {
    const Study& study = works_.study;
    Batch batch{
        places, {}, steps, study.search.pruning != Pruning::kNone || study.spec().can.checkpoints};
    for (const size_t place : places) batch.candidates.push_back(candidates_[place]);
    return batch;
  }

  void record(int rank, std::span<const size_t> places, std::vector<Evaluation> evaluations) {
    for (size_t i = 0; i < places.size(); ++i) {
      holders_[places[i]] = rank;
      evaluations_[places[i]] = std::move(evaluations.at(i));
    }
  }

  void supply(int rank, std::vector<size_t> places, int steps) {
    if (places.empty()) return;
    crew_.order(rank, {Order::Kind::kTrain, batch_of(places, steps)});
    at_work_[rank] = std::move(places);
  }

  void supply_others(Dealer& dealer, int steps, const Halt& halt) {
    bool is_stopping = false;
    for (Patience patience; !at_work_.empty();) {
      if (!is_stopping && halt.raised()) {
        is_stopping = true;
        for (const auto& [rank, places] : at_work_) crew_.order(rank, {Order::Kind::kStop});
      }
      const auto done = std::ranges::find_if(
          at_work_, [&](const auto& one) { return crew_.has_reply(one.first); });
      if (done == at_work_.end()) {
        patience.wait();
        continue;
      }
      const int rank = done->first;
      record(rank, done->second, crew_.reply(rank).evaluations);
      at_work_.erase(done);
      if (!is_stopping) supply(rank, dealer.next_batch(), steps);
      patience = Patience();
    }
  }

  Bytes fetch(Order::Kind kind, size_t place) const {
    crew_.order(holders_[place], {.kind = kind, .place = place});
    return crew_.reply(holders_[place]).bytes;
  }

  Works& works_;
  Crew& crew_;
  Station station_;
  std::vector<Candidate> candidates_;
  std::vector<Evaluation> evaluations_;
  std::vector<int> holders_;                    // This is the rank that has each candidate's state.
  std::map<int, std::vector<size_t>> at_work_;  // These are the other ranks' current batches.
};

class DistributedTrainer final : public Trainer {
 public:
  explicit DistributedTrainer(Works works) : works_(std::move(works)) {}

  std::string description() const override { return works_.own->description(); }

  // A rank packs as many at a time as fit. A trial's folds must come together.
  size_t wave_capacity(std::span<const Candidate> candidates) override {
    const size_t ranks = works_.crew.ranks();
    const size_t on_one =
        works_.own->wave_capacity(candidates.first((candidates.size() + ranks - 1) / ranks));
    return std::min(std::max<size_t>(ranks * on_one, works_.study.scored_folds), candidates.size());
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return std::make_unique<SpreadPopulation>(works_, candidates);
  }

  KernelChoice kernel_for(const Candidate& one) override { return works_.own->kernel_for(one); }
  // The final fit stays on rank 0.
  FinalFitter* final_fitter() override { return works_.own->final_fitter(); }

 private:
  Works works_;
};

}  // namespace

std::unique_ptr<Trainer> hand_over_to_crew(Crew& crew, Study& study, const StudyRecord& record,
                                           kernels::Device& device, const Warn& warn) {
  Works works{crew, study, device, study.events.thinned(kEventsForForecast)};
  works.own = hand_over_events(study, device, study.trainer_options(warn));
  crew.muster(record, works.own->description());
  if (!crew.splits_events()) return std::make_unique<DistributedTrainer>(std::move(works));
  DataParallel* parallel = works.own->data_parallel();
  if (parallel == nullptr) {
    refuse(
        "--split-events: only a likelihood's fits can share their events. Without it, the ranks "
        "share the trials.");
  }
  parallel->distribute(crew);
  return std::move(works.own);
}

}  // namespace lockstep::cluster
