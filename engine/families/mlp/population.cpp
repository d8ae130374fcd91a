// Layout: one block of device memory holds every candidate's MlpProgress, then their curves, so
//         that two copies fetch all results. Then comes each one's state (weights, both moments,
//         best weights, any average or minimiser's arrays) with its scratch. The validation outputs
//         and rankings come last, as they alone need no zeroing. A snapshot is a candidate's
//         MlpProgress, its state, and its curve so far.
#include "engine/families/mlp/population.hpp"

#include <cstring>
#include <map>
#include <utility>

#include "base/system/parallel.hpp"
#include "engine/evaluation/supervised_metrics.hpp"
#include "engine/families/mlp/model.hpp"
#include "engine/families/mlp/validation_outputs.hpp"

namespace lockstep::engine::mlp {
namespace {

using kernels::CurvePoint;
using kernels::MlpJob;
using kernels::MlpProgress;
using kernels::MlpStatus;

size_t weight_bytes(const MlpJob& job) { return job.shape.size() * sizeof(float); }

// Returns the size of the state that follows the weights.
size_t other_state_bytes(const MlpJob& job) {
  size_t arrays = job.config.average_epochs > 0 ? 4 : 3;
  if (job.config.uses_lbfgs()) arrays += kernels::kLbfgsArrays;
  return arrays * weight_bytes(job);
}

size_t aligned(size_t bytes) { return kernels::round_up(bytes, kernels::kAllocationAlignment); }

// A Slot holds the sizes of one candidate's arrays, in bytes. The first moments start a cache
// line as the weights do, because a GPU updates both by whole lines.
struct Slot {
  size_t weights, other_state, scratch, outputs, best_outputs, ranking;

  static Slot of(const DeviceDataset& dataset, const MlpJob& job) {
    const kernels::EventView& events = dataset.problem().validation;
    const size_t count = events.count;
    const size_t ranked = events.head == kernels::Head::kRegression ? 0 : 2 * count;
    const size_t outputs = aligned(count * events.output_count * sizeof(float));
    return {.weights = aligned(weight_bytes(job)),
            .other_state = aligned(other_state_bytes(job)),
            .scratch = aligned(dataset.kernels().scratch_floats(job) * sizeof(float)),
            .outputs = outputs,
            .best_outputs = dataset.problem().keeps_best_outputs() ? outputs : 0,
            .ranking = aligned(ranked * sizeof(kernels::RankedEvent))};
  }

  size_t total() const {
    return weights + other_state + scratch + outputs + best_outputs + ranking;
  }
};

// Takes the next array from a block.
template <class T>
T* take_array(std::byte*& cursor, size_t bytes) {
  return reinterpret_cast<T*>(std::exchange(cursor, cursor + bytes));
}

Architecture architecture_of(const DeviceDataset& dataset, const search::Config& config) {
  return Architecture::of(config, dataset.layout(), dataset.problem().train.output_count);
}

// The job has no memory yet.
MlpJob describe_job(const DeviceDataset& dataset, const Architecture& architecture,
                    const search::Config& config, uint64_t seed = 0) {
  MlpJob job{.shape = architecture.shape(), .config = make_train_config(config, seed)};
  if (architecture.embedding) job.shape.embedding.continuous = dataset.continuous();
  return job;
}

std::string failure_of(const MlpProgress& progress) {
  if (progress.status == MlpStatus::kDiverged) {
    return fmt::format("training diverged in epoch {}", progress.epoch);
  }
  if (progress.status == MlpStatus::kUnscorable) {
    return fmt::format("the validation score was not a finite number in epoch {}", progress.epoch);
  }
  return {};
}

// The first fold's first seed keeps the configuration's own key.
kernels::Key key_of(kernels::Key key, const Candidate& candidate) {
  if (candidate.fold == 0 && candidate.seed == 0) return key;
  const kernels::Words words = draw(key, kernels::Stream::kFolds, candidate.fold, candidate.seed);
  return {words.word[0], words.word[1]};
}

class MlpPopulation final : public Population {
 public:
  MlpPopulation(CachingAllocator& allocator, const PopulationOptions& options,
                std::span<const Candidate> candidates, std::span<const DatasetPointer> datasets)
      : allocator_(allocator), device_(allocator.device()), options_(options) {
    const uint64_t seed = options.seed;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const Architecture architecture = architecture_of(*datasets[i], candidates[i].config);
      std::string error = training_error(candidates[i].config, architecture);
      if (make_train_config(candidates[i].config, seed).loss.kind >= kernels::LossKind::kPoisson &&
          !datasets[i]->encoding().target.regression.is_positive) {
        error = "its loss needs regression.positive";
      }
      members_.push_back({datasets[i], architecture, error});
    }
    const std::vector<std::vector<size_t>> groups = make_jobs(candidates, seed);
    lay_out();
    for (const std::vector<size_t>& group : groups) {
      kernels::MlpKernels& kernels = members_[group.front()].dataset->kernels();
      job_groups_.push_back({&kernels, {&job_of(group.front()), group.size()}});
      std::vector<MlpJob> fresh;
      for (const size_t i : group) {
        if (candidates[i].snapshot.empty()) {
          fresh.push_back(job_of(i));
        } else {
          members_[i].first_epoch =
              1 + restore(job_of(i), candidates[i].snapshot, candidates[i].restarts);
        }
      }
      kernels.initialise(fresh);
    }
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    for (const Member& member : members_) {
      if (member.error.empty()) jobs_[member.job].until_epoch = std::min(steps, member.pause);
    }
    kernels::train_mlps(device_, job_groups_, stop);
  }

  std::vector<Evaluation> evaluate() override {
    for (const kernels::MlpJobGroup& job_group : job_groups_) {
      job_group.kernels->inspect(job_group.jobs);
    }
    const auto progress = device_.fetch(progress_, jobs_.size());
    const auto curves = device_.fetch(curves_, curve_points_);
    std::vector<Evaluation> evaluations;
    evaluations.reserve(members_.size());
    std::vector<size_t> reporting;
    for (const Member& member : members_) {
      if (member.error.empty()) {
        const CurvePoint* curve = &curves[jobs_[member.job].curve - curves_];
        const Evaluation& found =
            evaluations.emplace_back(evaluate_member(member, progress[member.job], curve));
        if (!found.metrics.empty() && member.dataset->problem().reports_outputs) {
          reporting.push_back(evaluations.size() - 1);
        }
      } else {
        evaluations.push_back({.state = Evaluation::State::kFailed, .reason = member.error});
      }
    }
    for (std::span<const size_t> left = reporting; !left.empty();) {
      const auto some = left.first(std::min(left.size(), host_threads()));
      add_outputs(some, progress, evaluations);
      left = left.subspan(some.size());
    }
    return evaluations;
  }

  Snapshot save(size_t index) const override {
    const MlpJob& job = job_of(index);
    const MlpProgress progress = device_.fetch(job.progress, 1).front();
    // A snapshot has no outputs to rank.
    if (progress.unranked) members_[index].dataset->kernels().inspect({&job, 1});
    Snapshot snapshot(snapshot_bytes(job, progress));
    std::byte* to = snapshot.data();
    for_each_part(job, progress, [&](const void* part, size_t bytes) {
      device_.download(to, part, bytes);
      to += bytes;
    });
    return snapshot;
  }

  std::unique_ptr<Model> model(size_t index) const override {
    const MlpJob& job = job_of(index);
    const Member& member = members_[index];
    kernels::cpu::AlignedFloats weights(job.shape.size());
    device_.download(weights.data(), job.best_weights, weights.size() * sizeof(float));
    return std::make_unique<MlpModel>(member.dataset->encoding(), member.architecture,
                                      std::move(weights));
  }

 private:
  struct Member {
    DatasetPointer dataset;
    Architecture architecture;
    std::string error;  // If this is not empty, the member has no job.
    size_t job = 0;
    int pause = 0;        // It pauses after this epoch.
    int first_epoch = 1;  // Any earlier ones ran before its snapshot was taken.
  };

  const MlpJob& job_of(size_t index) const {
    const Member& member = members_.at(index);
    if (!member.error.empty()) throw std::invalid_argument(member.error);
    return jobs_[member.job];
  }

  // This thread fetches these members' outputs, and all threads convert them.
  void add_outputs(std::span<const size_t> indices, std::span<const MlpProgress> progress,
                   std::span<Evaluation> evaluations) const {
    constexpr size_t kWorkPerEvent = 32;  // in bytes of equivalent work
    std::vector<ValidationOutputs> outputs;
    size_t events = 0;
    for (const size_t index : indices) {
      const Member& member = members_[index];
      outputs.emplace_back(device_, *member.dataset, jobs_[member.job],
                           progress[member.job].best_epoch >= member.first_epoch);
      events += member.dataset->problem().validation.count;
    }
    in_parallel(indices.size(), events * kWorkPerEvent, [&](size_t i) {
      Evaluation& evaluation = evaluations[indices[i]];
      if (options_.reports_held_out) evaluation.held_out = outputs[i].held_out();
      if (options_.reports_predictions) evaluation.predictions = outputs[i].predictions();
    });
  }

  // Makes the jobs, dataset by dataset, and returns the members that use each dataset.
  std::vector<std::vector<size_t>> make_jobs(std::span<const Candidate> candidates, uint64_t seed) {
    std::vector<std::vector<size_t>> groups;
    std::map<const DeviceDataset*, size_t> group_of;
    for (size_t i = 0; i < members_.size(); ++i) {
      if (!members_[i].error.empty()) continue;
      const auto [entry, is_new] = group_of.emplace(members_[i].dataset.get(), groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second].push_back(i);
    }
    for (const std::vector<size_t>& group : groups) {
      for (const size_t i : group) {
        Member& member = members_[i];
        member.job = jobs_.size();
        kernels::TrainConfig& config =
            jobs_
                .emplace_back(
                    describe_job(*member.dataset, member.architecture, candidates[i].config, seed))
                .config;
        config.key = key_of(config.key, candidates[i]);
        const auto pause =
            static_cast<int>(std::lround(candidates[i].step_fraction * config.epochs));
        member.pause = std::clamp(pause, 1, config.epochs);
      }
    }
    return groups;
  }

  void lay_out() {
    std::vector<Slot> slots(jobs_.size());
    size_t zeroed = 0;
    size_t unzeroed = 0;
    for (const Member& member : members_) {
      if (!member.error.empty()) continue;
      const MlpJob& job = jobs_[member.job];
      const Slot& slot = slots[member.job] = Slot::of(*member.dataset, job);
      zeroed += slot.weights + slot.other_state + slot.scratch;
      unzeroed += slot.outputs + slot.best_outputs + slot.ranking;
      curve_points_ += job.config.epochs;
    }
    const size_t progress_bytes = jobs_.size() * sizeof(MlpProgress);
    const size_t result_bytes = aligned(progress_bytes + curve_points_ * sizeof(CurvePoint));
    zeroed += result_bytes;
    memory_ = allocator_.borrow(zeroed + unzeroed, zeroed);

    progress_ = reinterpret_cast<MlpProgress*>(memory_.get());
    curves_ = reinterpret_cast<CurvePoint*>(memory_.get() + progress_bytes);
    CurvePoint* curve = curves_;
    std::byte* states = memory_.get() + result_bytes;
    std::byte* validation = memory_.get() + zeroed;
    for (size_t j = 0; j < jobs_.size(); ++j) {
      MlpJob& job = jobs_[j];
      job.progress = progress_ + j;
      job.curve = std::exchange(curve, curve + job.config.epochs);
      job.weights = take_array<float>(states, slots[j].weights);
      job.first_moments = take_array<float>(states, slots[j].other_state);
      job.second_moments = job.first_moments + job.shape.size();
      job.best_weights = job.second_moments + job.shape.size();
      job.average = job.lbfgs = job.best_weights + job.shape.size();  // No job has both.
      job.scratch = take_array<float>(states, slots[j].scratch);
      job.outputs = take_array<float>(validation, slots[j].outputs);
      job.best_outputs = take_array<float>(validation, slots[j].best_outputs);
      job.ranking = take_array<kernels::RankedEvent>(validation, slots[j].ranking);
    }
  }

  // Calls visit(device address, bytes) for each part of a snapshot.
  template <class Visit>
  static void for_each_part(const MlpJob& job, const MlpProgress& progress, Visit visit) {
    visit(job.progress, sizeof(MlpProgress));
    visit(job.weights, weight_bytes(job));
    visit(job.first_moments, other_state_bytes(job));
    visit(job.curve, progress.epoch * sizeof(CurvePoint));
  }

  static size_t snapshot_bytes(const MlpJob& job, const MlpProgress& progress) {
    size_t total = 0;
    for_each_part(job, progress, [&](const void* /*part*/, size_t bytes) { total += bytes; });
    return total;
  }

  // Returns the epochs that are done.
  int restore(const MlpJob& job, Snapshot snapshot, bool restarts) const {
    MlpProgress progress{};
    std::memcpy(&progress, snapshot.data(), std::min(sizeof progress, snapshot.size()));
    if (progress.epoch > job.config.epochs || snapshot.size() != snapshot_bytes(job, progress)) {
      throw std::invalid_argument("a snapshot needs the same network, and at least its epochs");
    }
    if (restarts) progress = {.seconds = progress.seconds, .steps = progress.steps};
    // PBT may have changed what is minimised.
    if (progress.lbfgs_decay != job.config.optimizer.weight_decay ||
        progress.lbfgs_smoothing != job.config.loss.smoothing) {
      progress.lbfgs = {};
    }
    if (failure_of(progress).empty()) {
      progress.status = job.status_after(progress, progress.epoch, progress.best_epoch);
    }
    std::memcpy(snapshot.data(), &progress, sizeof progress);
    const std::byte* from = snapshot.data();
    for_each_part(job, progress, [&](void* part, size_t bytes) {
      device_.upload(part, from, bytes);
      from += bytes;
    });
    return progress.epoch;
  }

  static Evaluation evaluate_member(const Member& member, const MlpProgress& progress,
                                    const CurvePoint* curve) {
    const DeviceDataset& dataset = *member.dataset;
    Evaluation evaluation{.reason = failure_of(progress), .seconds = progress.seconds};
    const bool failed = !evaluation.reason.empty();
    evaluation.curves =
        name_curves(dataset.problem(), {curve, curve + progress.epoch - (failed ? 1 : 0)});
    if (failed) evaluation.state = Evaluation::State::kFailed;
    if (failed || progress.epoch == 0) return evaluation;

    if (progress.epoch >= member.pause) evaluation.state = Evaluation::State::kPaused;
    if (progress.status == MlpStatus::kFinished) evaluation.state = Evaluation::State::kComplete;
    evaluation.metrics = name_scores(dataset.encoding().target, progress.best);
    evaluation.metrics.insert(
        evaluation.metrics.end(),
        {{"train_loss", progress.train_loss},
         {"best_epoch", static_cast<double>(progress.best_epoch)},
         {"epochs_run", static_cast<double>(progress.epoch)},
         {"parameters", static_cast<double>(member.architecture.parameters())},
         {"saturated_units", progress.saturated_fraction}});
    return evaluation;
  }

  static std::vector<Curve> name_curves(const kernels::MlpProblem& problem,
                                        std::span<const CurvePoint> points) {
    std::vector<Curve> curves;
    const auto add = [&](const std::string& metric, double CurvePoint::*field) {
      Curve& curve = curves.emplace_back(Curve{metric});
      curve.values.reserve(points.size());
      for (const CurvePoint& point : points) curve.values.push_back(point.*field);
    };
    const kernels::Metric loss = kernels::loss_metric(problem.train.head);
    const kernels::Metric objective = problem.objective;
    add("train_loss", &CurvePoint::train_loss);
    add(name_of(loss), &CurvePoint::validation_loss);
    if (objective != loss) add(name_of(objective), &CurvePoint::objective);
    return curves;
  }

  CachingAllocator& allocator_;
  kernels::Device& device_;
  PopulationOptions options_;
  std::vector<Member> members_;
  std::vector<MlpJob> jobs_;
  std::vector<kernels::MlpJobGroup> job_groups_;
  size_t curve_points_ = 0;
  kernels::DeviceMemory memory_;
  MlpProgress* progress_ = nullptr;
  CurvePoint* curves_ = nullptr;
};

}  // namespace

Footprint footprint(const DeviceDataset& dataset, const search::Config& config) {
  const Architecture architecture = architecture_of(dataset, config);
  if (!training_error(config, architecture).empty()) return {};
  const size_t curve_bytes = config.integer("epochs") * sizeof(CurvePoint);
  const size_t results = aligned(sizeof(MlpProgress) + curve_bytes);
  const Slot slot = Slot::of(dataset, describe_job(dataset, architecture, config));
  return {slot.total() + results, curve_bytes};
}

KernelChoice choose_kernel(const DeviceDataset& dataset, const search::Config& config) {
  const Architecture architecture = architecture_of(dataset, config);
  if (!training_error(config, architecture).empty()) return {};
  const MlpJob job = describe_job(dataset, architecture, config);
  return {dataset.kernels().describe(job),
          static_cast<size_t>(dataset.kernels().networks_per_team(job))};
}

std::unique_ptr<Population> make_population(CachingAllocator& allocator,
                                            const PopulationOptions& options,
                                            std::span<const Candidate> candidates,
                                            std::span<const DatasetPointer> datasets) {
  return std::make_unique<MlpPopulation>(allocator, options, candidates, datasets);
}

}  // namespace lockstep::engine::mlp
