// These tests run studies on ranks that are threads. tests/tools/cli/mpi_test.cpp has real ones.

#include "studies/config/study_file.hpp"
#include "studies/distributed/launcher.hpp"
#include "studies/distributed/thread_ranks.hpp"
#include "studies/distributed/work_queue.hpp"
#include "studies/distributed/worker.hpp"
#include "studies/distributed/worker_pool.hpp"
#include "studies/run/runner.hpp"
#include "tests/support/small_studies.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

struct Job {
  int ranks = 3;
  bool splits_events = false;
  const kernels::StopSignal* stop = nullptr;
  // These two are the last rank's alone.
  Names its_overrides;
  std::function<void(engine::DeviceChoice&)> change_its_device =
      [](engine::DeviceChoice& /*choice*/) {};
};

class Ranks : public StudyOnEachBackend {
 protected:
  results::StudySummary run(const Names& overrides, const std::string& database,
                            const Job& job = {}) {
    const Warn quiet = [](const std::string& /*warning*/) {};
    const auto start = [&](int rank) {
      Names keys = overrides;
      engine::DeviceChoice choice{GetParam().device, 1};
      if (rank == job.ranks - 1) {
        std::ranges::copy(job.its_overrides, std::back_inserter(keys));
        job.change_its_device(choice);
      }
      return studies::StartedStudy{engine::open_device(choice, quiet),
                                   studies::load_study(workspace_.path("study.yaml"), keys, quiet)};
    };
    studies::distributed::Mailboxes boxes(job.ranks);
    std::vector<std::jthread> workers;
    for (int rank = 1; rank < job.ranks; ++rank) {
      workers.emplace_back([&, rank] {
        studies::distributed::serve(
            *boxes.connect(rank, "node"),
            [&](const studies::ResumeState& /*earlier*/) { return start(rank); });
      });
    }
    const auto transport = boxes.connect(0, "node");
    studies::distributed::WorkerPool pool(*transport, job.splits_events);
    pool.start({});
    auto [device, study] = start(0);
    studies::Profile profile;
    const kernels::NeverStop never;
    results::StudySummary summary =
        studies::run_study(std::move(study), *device, workspace_.path(database),
                           {job.stop == nullptr ? never : *job.stop,
                            quiet,
                            [](const studies::RunProgress&) {},
                            profile,
                            {},
                            &pool});
    replies_ = boxes.sent_by(1) - 1;
    return summary;
  }

  Names outcome(const std::string& database) const {
    Names rows = workspace_.history(database);
    std::ranges::move(workspace_.query("SELECT hex(model) FROM results", database),
                      std::back_inserter(rows));
    return rows;
  }

  Names run_alone(const Names& overrides) {
    const std::string database = fmt::format("alone-{}.db", ++studies_);
    workspace_.run(workspace_.load(overrides), *device_, database);
    return outcome(database);
  }

  void expect_as_alone(const Names& overrides, const Job& job = {}) {
    SCOPED_TRACE(join(overrides));
    const Names alone = run_alone(overrides);
    const std::string database = fmt::format("shared-{}.db", studies_);
    run(overrides, database, job);
    EXPECT_GT(replies_, 0);
    EXPECT_TRUE(outcome(database) == alone);
  }

  size_t replies_ = 0;  // Rank 1 sent so many.
  int studies_ = 0;
};
INSTANTIATE_TEST_SUITE_P(, Ranks, one_backend_per_device(), testing::PrintToStringParamName());

TEST_P(Ranks, EveryControllerGivesTheTrialsOfOneProcess) {
  for (const search::Method& method : search::methods()) {
    const std::string size = method.is_exhaustive ? "points: 2" : "population: 12";
    expect_as_alone({fmt::format("search={{method: {}, trials: 30, {}}}", method.name, size),
                     "space.epochs=8"});
  }
}

TEST_P(Ranks, PruningFoldsLanesAndTheFinalModelMatchOneProcess) {
  for (const std::string search :
       {"pruning: halving", "pruning: halving, resource: events", "pruning: hyperband"}) {
    expect_as_alone(
        {"space.epochs=9", "search={method: random, trials: 30, population: 18, " + search + "}"});
  }
  expect_as_alone(
      {"data.split={folds: 3}", "space.scaling=[standard, quantile]", "final={finalists: 3}"});
  expect_as_alone({"space.batch_size=1", "space.optimizer=sgd", "space.learning_rate=[0.01, 1e30]"},
                  {.ranks = 9});
}

TEST_P(Ranks, EveryFamilyMatchesOneProcess) {
  for (const char* study : {kSmallChains, kSmallMixture, kSmallFit}) {
    workspace_.write("study.yaml", study);
    expect_as_alone({});
  }
  expect_as_alone({"objective=ess_per_gradient", "sampler={chains: 2, warmup: 20, draws: 20}",
                   "space.leapfrog_steps=[2, 3, 4, 5]"});
  workspace_.write("study.yaml", kSmallChains);
  expect_as_alone({"search.checkpoint_seconds=1e-4", "search.trials=9"});
  expect_as_alone({"search.pruning=halving", "search.trials=9"});
}

TEST_P(Ranks, AFitsEventsAreSplitWithoutChangingABit) {
  workspace_.write("study.yaml", kSmallFit);
  for (const int ranks : {2, 5}) {  // The events have three parts.
    expect_as_alone({"search.trials=2", "fit.intervals=[m]", "toys.count=4"}, {ranks, true});
  }
  workspace_.write("study.yaml", kSmallMixture);
  EXPECT_THAT(refusal([&] {
                run({}, "mixture.db", {2, true});
              }),
              says({"--split-events", "likelihood"}));
}

TEST_P(Ranks, ToysAreSharedWithoutChangingABit) {
  workspace_.write("study.yaml", kSmallFit);
  expect_as_alone({"search.trials=1", "fit.intervals=none", "toys.count=7"});
  workspace_.write("study.yaml", R"(
model: likelihood
data: {toy: true}
observables: {x: {min: 0, max: 10}}
parameters: {s: {value: 8, min: 0, max: 60}, b: {value: 50, min: 0, max: 200}}
species:
  - {yield: s, pdf: {gaussian: {x: x, mean: 5, sigma: 0.3}}}
  - {yield: b, pdf: {uniform: {x: x}}}
fit: {significance: s, limit: s, test_toys: 100}
search: {trials: 1}
)");
  expect_as_alone({});
}

TEST_P(Ranks, TheDevicesOfOneProcessGiveTheTrialsOfOne) {
  const Names overrides{"data.split={folds: 3}", "final={finalists: 3}"};
  const std::string one = device_->is_gpu() ? "cuda:0" : GetParam().device;
  studies::Study study = workspace_.load(overrides);
  study.other_devices = studies::other_devices_of({join(Names(3, one))}, *device_);
  ASSERT_EQ(study.other_devices.size(), 2);
  workspace_.run(study, *device_, "three.db");
  EXPECT_TRUE(outcome("three.db") == run_alone(overrides));
}

TEST_P(Ranks, AStoppedStudyResumesOnAnyNumber) {
  const std::string networks = workspace_.read("study.yaml");
  for (const std::string& study : Names{networks, kSmallChains}) {
    workspace_.write("study.yaml", study);
    const Names alone = run_alone({"search.trials=24"});
    const std::string database = fmt::format("stopped-{}.db", studies_);
    const Countdown stop(4);
    EXPECT_EQ(run({"search.trials=24"}, database, {.stop = &stop}).stop_reason, "interrupted");
    run({"search.trials=24"}, database, {.ranks = 2});
    EXPECT_TRUE(outcome(database) == alone);
  }
}

TEST_P(Ranks, MismatchedRanksAreRefusedBeforeAnythingIsWritten) {
  const auto refused = [&](const Job& job) { return refusal([&] { run({}, "none.db", job); }); };
  EXPECT_THAT(refused({.its_overrides = {"data.cut=pt1 > 60"}}),
              says({"rank 2, on node,", "the events differ"}));
  EXPECT_THAT(refused({.its_overrides = {"seed=4"}}), says({"rank 2", "seed"}));
  EXPECT_THAT(refused({.its_overrides = {"data.path=gone.csv"}}),
              says({"rank 2", "no file gone.csv"}));
  if (device_->name() != "cpu (baseline)") {
    EXPECT_THAT(refused({.change_its_device =
                             [](engine::DeviceChoice& choice) { choice.name = "cpu:baseline"; }}),
                says({"rank 2", "cpu (baseline)", device_->name()}));
  }
  EXPECT_FALSE(std::filesystem::exists(workspace_.path("none.db")));
}

TEST_P(Ranks, AnErrorWhileOneTrainsEndsTheRunWithItsMessage) {
  const Job job{
      .change_its_device = [](engine::DeviceChoice& choice) { choice.memory_cap = 1 << 20; }};
  EXPECT_THAT([&] { run({"space.hidden=[512, 512]"}, "study.db", job); },
              testing::ThrowsMessage<std::runtime_error>(testing::AllOf(
                  HasSubstr("rank 2, on node, failed"), HasSubstr("--device-memory"))));
}

TEST(WorkQueue, BatchesShrinkSoThatRanksOfDifferentSpeedEndTogether) {
  std::vector<studies::distributed::WorkQueue::Item> items(200);
  for (size_t i = 0; i < items.size(); ++i) items[i] = {i, 1.0 + static_cast<double>(i * 7 % 20)};
  studies::distributed::WorkQueue queue(items, 4, 1);
  const std::array speeds{1.0, 1.0, 2.0, 0.7};
  std::array<double, 4> ends{};
  std::vector<int> times_taken(items.size());
  size_t batches = 0;
  for (std::vector<size_t> batch; !(batch = queue.next_batch()).empty(); ++batches) {
    const auto rank = std::ranges::min_element(ends) - ends.begin();
    for (const size_t index : batch) {
      ends.at(rank) += items[index].work / speeds.at(rank);
      ++times_taken[index];
    }
  }
  EXPECT_THAT(times_taken, Each(1));
  EXPECT_LT(std::ranges::max(ends) / std::ranges::min(ends), 1.01);
  EXPECT_LT(batches, 60);
}

TEST(WorkQueue, ABatchFillsEverySlotEquallyOften) {
  studies::distributed::WorkQueue queue(
      std::vector<studies::distributed::WorkQueue::Item>(1005, {0, 1}), 2, 100);
  std::vector<size_t> sizes;
  for (size_t size = 0; (size = queue.next_batch().size()) > 0;) sizes.push_back(size);
  EXPECT_THAT(sizes, testing::ElementsAre(200, 200, 100, 100, 100, 100, 100, 100, 5));
}

TEST(WorkQueue, ASmallPopulationReachesEveryRank) {
  studies::distributed::WorkQueue queue(
      std::vector<studies::distributed::WorkQueue::Item>(8, {0, 1}), 4, 132);
  for (int rank = 0; rank < 4; ++rank) EXPECT_EQ(queue.next_batch().size(), 2);
}

class RankWithNeighbours final : public studies::distributed::Transport {
 public:
  explicit RankWithNeighbours(studies::distributed::RankInfo info) : info_(std::move(info)) {}

  const studies::distributed::RankInfo& rank_info() const override { return info_; }
  void send(int /*to*/, std::span<const std::byte> /*message*/) override {}
  bool has_message(int /*from*/) override { return false; }
  engine::Bytes receive(int /*from*/) override { return {}; }
  int count_neighbours_with(const std::string& /*key*/) override { return info_.sharing_cores; }

  engine::DeviceChoice device(const engine::DeviceChoice& choice) {
    return studies::distributed::device_for(*this, choice);
  }

 private:
  studies::distributed::RankInfo info_;
};

TEST(RankDevices, RanksOnTheSameCoresShareTheThreads) {
  const int threads = engine::usable_threads();
  EXPECT_EQ(RankWithNeighbours({.sharing_cores = threads + 1}).device({"cpu"}).threads, 1);
  EXPECT_EQ(RankWithNeighbours({.sharing_cores = 1}).device({"cpu"}).threads, threads);
  EXPECT_EQ(RankWithNeighbours({.sharing_cores = 4}).device({"cpu", 3}).threads, 3);
}

TEST_P(Ranks, ThoseOnOneGpuDivideItsMemory) {
  const size_t cap =
      RankWithNeighbours({.sharing_cores = 4}).device({GetParam().device}).memory_cap;
  EXPECT_EQ(cap, device_->is_gpu() ? engine::gpu_memory_share(0, 1) / 4 : kernels::Device::kNoCap);
}

TEST(RankDevices, EachRankTakesItsOwnMigSlice) {
  const auto slice_of = [](int local_rank) {
    setenv("CUDA_VISIBLE_DEVICES", "MIG-a,MIG-b", 1);
    RankWithNeighbours({.local_rank = local_rank}).device({"cpu"});
    fmt::print(stderr, "{}.", std::getenv("CUDA_VISIBLE_DEVICES"));
    std::_Exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(slice_of(3), testing::ExitedWithCode(0), "^MIG-b.$");
}

}  // namespace
}  // namespace lockstep::test
