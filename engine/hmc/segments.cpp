// Layout: the inputs are each group's positions and scales. The outputs are, chain by chain, its
//         draws, its ends and its transitions.
#include "engine/hmc/segments.hpp"

#include <cstring>

#include "base/system/parallel.hpp"
#include "base/system/stopwatch.hpp"

namespace lockstep::engine::hmc {
namespace {

// A segment is long enough to hide a launch, and short enough to stop soon and to rebalance work.
constexpr double kSecondsPerSegment = 0.25;
constexpr double kMinGradients = 32;  // A segment starts with an extra gradient and density.
constexpr double kMaxGrowth = 8;
constexpr size_t kMaxOutputBytes = size_t{64} << 20;
constexpr size_t kWorkPerByte = 4;  // This is the host's work to consume the output.

static_assert(sizeof(Transition) % sizeof(double) == 0);
constexpr size_t kTransitionNumbers = sizeof(Transition) / sizeof(double);

double work_of(const ChainTask& task) {
  return task.cost * (task.phase->chains().trajectory.steps + 1);
}

}  // namespace

struct SegmentRunner::ScheduledTask {
  ChainTask task;
  Chains* chains;
  int count;         // Each chain makes so many transitions.
  size_t input = 0;  // Its numbers start at these offsets.
  size_t output = 0;

  size_t draws() const { return static_cast<size_t>(count) * chains->dimension; }
  size_t ends() const { return task.phase->adapts() ? kernels::kEnds * chains->dimension : 0; }
  size_t stride() const { return draws() + ends() + count * kTransitionNumbers; }
  size_t input_end() const { return input + 2 * chains->positions.size(); }
  size_t output_end() const { return output + chains->count * stride(); }
  double work() const { return count * work_of(task); }
};

size_t SegmentRunner::min_bytes(int dimension) {
  return (3 + kernels::kEnds) * sizeof(double) * dimension + sizeof(Transition);
}

void SegmentRunner::run(std::vector<ChainTask> tasks, const kernels::RunChains& run_chains,
                        const kernels::StopSignal& stop) {
  while (true) {
    std::erase_if(tasks, [](const ChainTask& one) { return one.phase->transitions_left() <= 0; });
    if (tasks.empty() || stop.raised()) return;
    const Stopwatch clock;
    const std::vector<ScheduledTask> schedule = make_schedule(tasks);
    run_segment(schedule, run_chains);
    const double seconds = clock.seconds();
    double work = 0;
    for (const ScheduledTask& scheduled : schedule) {
      work += scheduled.chains->count * scheduled.work();
    }
    for (const ScheduledTask& scheduled : schedule) {
      scheduled.task.phase->seconds += seconds * scheduled.chains->count * scheduled.work() / work;
    }
    work_budget_ = schedule.front().work() * std::min(kSecondsPerSegment / seconds, kMaxGrowth);
  }
}

// Every chain gets about the same work, and the longest come first.
std::vector<SegmentRunner::ScheduledTask> SegmentRunner::make_schedule(
    std::span<const ChainTask> tasks) const {
  double work_budget = work_budget_;
  size_t bytes_of_one = 0;
  for (const ChainTask& task : tasks) {
    const Chains& chains = task.phase->chains();
    work_budget = std::max({work_budget, work_of(task), kMinGradients * task.cost});
    bytes_of_one += chains.count * (chains.dimension * sizeof(double) + sizeof(Transition));
  }
  // Asking for the free memory is slow, so that waits until a segment needs more than it has.
  const bool would_grow = std::ranges::any_of(tasks, [&](const ChainTask& task) {
    const double count =
        std::min<double>(task.phase->transitions_left(), work_budget / work_of(task));
    return !task.phase->adapts() &&
           count * static_cast<double>(bytes_of_one) > static_cast<double>(outputs_.bytes());
  });
  const size_t capacity = std::max(outputs_.bytes(), would_grow ? device_.free_memory() / 4 : 0);
  const size_t fitting = std::min(capacity, kMaxOutputBytes) / bytes_of_one;
  std::vector<ScheduledTask> schedule;
  for (const ChainTask& task : tasks) {
    ChainPhase& phase = *task.phase;
    const auto max_count = static_cast<double>(std::min<size_t>(phase.transitions_left(), fitting));
    const double count = phase.adapts() ? 1 : std::min(work_budget / work_of(task), max_count);
    schedule.push_back({task, &phase.chains(), std::max(static_cast<int>(count), 1)});
  }
  std::ranges::stable_sort(schedule, std::greater{}, &ScheduledTask::work);
  for (size_t i = 1; i < schedule.size(); ++i) {
    schedule[i].input = schedule[i - 1].input_end();
    schedule[i].output = schedule[i - 1].output_end();
  }
  return schedule;
}

void SegmentRunner::run_segment(std::span<const ScheduledTask> schedule,
                                const kernels::RunChains& run_chains) {
  const size_t input_count = schedule.back().input_end();
  const size_t output_count = schedule.back().output_end();
  staged_.resize(std::max({staged_.size(), input_count, output_count}));
  for (const ScheduledTask& scheduled : schedule) {
    double* scales = std::ranges::copy(scheduled.chains->positions, &staged_[scheduled.input]).out;
    std::ranges::copy(scheduled.chains->scales, scales);
  }
  const double* inputs = inputs_.upload<double>({staged_.data(), input_count});
  auto* outputs = outputs_.reserve<double>(output_count);

  std::vector<kernels::ChainJob> jobs;
  for (const ScheduledTask& scheduled : schedule) {
    const Chains& chains = *scheduled.chains;
    for (int chain = 0; chain < chains.count; ++chain) {
      const double* start = kernels::row_of(inputs + scheduled.input, chain, chains.dimension);
      double* draws = outputs + scheduled.output + chain * scheduled.stride();
      double* ends = draws + scheduled.draws();
      jobs.push_back({.target = scheduled.task.target,
                      .dimension = chains.dimension,
                      .key = chains.key,
                      .chain = static_cast<uint32_t>(chain),
                      .first = chains.transitions,
                      .count = scheduled.count,
                      .trajectory = chains.trajectory,
                      .start = start,
                      .scales = start + chains.positions.size(),
                      .draws = draws,
                      .transitions = reinterpret_cast<Transition*>(ends + scheduled.ends()),
                      .ends = scheduled.ends() > 0 ? ends : nullptr});
    }
  }
  run_chains(jobs);
  device_.download(staged_.data(), outputs, output_count * sizeof(double));
  in_parallel(schedule.size(), output_count * sizeof(double) * kWorkPerByte,
              [&](size_t i) { consume(schedule[i]); });
}

void SegmentRunner::consume(const ScheduledTask& scheduled) const {
  Chains& chains = *scheduled.chains;
  const size_t count = scheduled.count;
  std::vector<Transition> transitions(chains.count * count);
  std::vector<ChainSegment> segments;
  for (int chain = 0; chain < chains.count; ++chain) {
    const std::span own(&staged_[scheduled.output + chain * scheduled.stride()],
                        scheduled.stride());
    Transition* reports = &transitions[chain * count];
    std::memcpy(reports, &own[scheduled.draws() + scheduled.ends()], count * sizeof(Transition));
    segments.push_back({{reports, count},
                        own.first(scheduled.draws()),
                        own.subspan(scheduled.draws(), scheduled.ends())});
  }
  scheduled.task.phase->consume(segments);
  auto position = chains.positions.begin();
  for (const ChainSegment& segment : segments) {
    position = std::ranges::copy(segment.draws.last(chains.dimension), position).out;
  }
  chains.transitions += scheduled.count;
}

}  // namespace lockstep::engine::hmc
