// The trainer packs Gaussian mixtures into a population. Each restart is one job, and a trial is
// the likeliest of its restarts that has not collapsed.
//
// Layout: one block of device memory holds every restart's progress, that of each trial's
//         validation pass, the units, and each trial's regularisers and states. All of that is
//         copied as one. Then come each restart's scratch and table.
//         A snapshot is a trial's seconds, and its restarts' progress and states.
#include <cstring>

#include "base/archive.hpp"
#include "base/system/parallel.hpp"
#include "base/system/stopwatch.hpp"
#include "base/text/byte_size.hpp"
#include "engine/families/gmm/device_dataset.hpp"
#include "engine/families/gmm/family.hpp"
#include "engine/families/gmm/model.hpp"
#include "kernels/common/gmm/kernels.hpp"

namespace lockstep::engine::gmm {
namespace {

using kernels::GmmJob;
using kernels::GmmProgress;
using kernels::GmmShape;
using kernels::GmmStatus;

// By default, this fraction of a column's variance is added.
constexpr double kColumnRegulariser = 1e-12;
constexpr size_t kWorkPerRestart = size_t{1} << 20;  // It is in bytes, as in_parallel counts work.

size_t aligned(size_t bytes) { return kernels::round_up<size_t>(bytes, 128); }
size_t state_bytes(const GmmShape& shape) {
  return sizeof(double) * shape.components * shape.state_size();
}
size_t table_bytes(const GmmShape& shape) {
  return aligned(sizeof(float) * shape.components * shape.table_size());
}
size_t scratch_bytes(const DeviceDataset& dataset, const GmmShape& shape) {
  const auto needs = [&](const PackedEvents& events) {
    return GmmJob{shape, events.view}.scratch_size();
  };
  return aligned(sizeof(double) * std::max(needs(dataset.train()), needs(dataset.validation())));
}

// The events' log densities are those of their mapped values, plus these means.
struct Mapping {
  std::vector<Bounds> bounds;
  double train_shift, validation_shift;
};

class GmmPopulation final : public Population {
 public:
  GmmPopulation(const DeviceDataset& dataset, const Mapping& mapping,
                std::span<const Candidate> candidates)
      : dataset_(dataset),
        mapping_(mapping),
        device_(dataset.device()),
        members_(candidates.size()) {
    in_parallel(candidates.size(), candidates.size() * kWorkPerRestart,
                [&](size_t i) { members_[i] = make_member(candidates[i]); });
    lay_out(candidates);
  }

  void advance(int steps, const kernels::StopSignal& stop) override {
    if (jobs_.empty()) return;
    for (const Member& member : members_) {
      for (GmmJob& job : jobs_of(member)) job.until_pass = std::min(steps, member.pause) + 1;
    }
    const Stopwatch clock;
    const double before = work_of(members_);
    std::vector<double> earlier(members_.size());
    for (size_t i = 0; i < members_.size(); ++i) earlier[i] = work_of({&members_[i], 1});
    kernels::fit_gmms(device_, in_turns(), stop);
    fetch();
    const double rate = clock.seconds() / std::max(work_of(members_) - before, 1.0);
    for (size_t i = 0; i < members_.size(); ++i) {
      members_[i].seconds += rate * (work_of({&members_[i], 1}) - earlier[i]);
    }
  }

  std::vector<Evaluation> evaluate() override {
    std::vector<Evaluation> evaluations(members_.size());
    std::vector<BestRestart> choices(members_.size());
    in_parallel(members_.size(), members_.size() * kWorkPerRestart, [&](size_t i) {
      choices[i] = choose(members_[i]);
      evaluations[i] = evaluate_member(members_[i], choices[i]);
    });
    if (dataset_.validation().view.count > 0) validate(choices, evaluations);
    return evaluations;
  }

  Snapshot save(size_t index) const override {
    Member member = members_.at(index);
    Archive archive;
    member.serialise(archive);
    return archive.take_bytes();
  }

  std::unique_ptr<Model> model(size_t index) const override {
    const Member& member = members_.at(index);
    const std::optional<size_t> restart = choose(member).restart;
    if (!restart) throw std::invalid_argument("no restart of this mixture has a fit");
    return std::make_unique<GmmModel>(dataset_.columns(),
                                      in_data_units(member.mixture(*restart), dataset_.scalings()),
                                      mapping_.bounds);
  }

 private:
  // A member with an error has no restarts.
  struct Member {
    GmmShape shape{};
    int iterations = 0;
    int pause = 0;
    bool has_regulariser = false;
    std::string error;
    std::vector<double> regularisers;
    std::vector<GmmProgress> progress;
    std::vector<double> states;
    double seconds = 0;
    size_t first_job = 0;

    Mixture mixture(size_t restart) const {
      const size_t size = states.size() / progress.size();
      return mixture_of(std::span(states).subspan(restart * size, size), shape);
    }
    void serialise(Archive& archive) { archive(seconds, progress, states); }
  };

  struct BestRestart {
    std::optional<size_t> restart;
    int collapsed = 0;  // So many restarts failed, or were likelier but collapsed.
  };

  Member make_member(const Candidate& candidate) const {
    const search::Config& config = candidate.config;
    const std::optional<double> regulariser = config.given<double>("regulariser");
    const int iterations = config.integer("iterations");
    Member member{shape_of(config, dataset_.columns().size()), iterations,
                  std::clamp(static_cast<int>(std::lround(candidate.step_fraction * iterations)), 1,
                             iterations),
                  regulariser.has_value(), dataset_.config_error(config)};
    if (!member.error.empty()) return member;
    for (const Scaling& scaling : dataset_.scalings()) {
      member.regularisers.push_back(regulariser ? *regulariser / kernels::square(scaling.unit)
                                                : kColumnRegulariser);
    }
    member.progress.resize(config.integer("restarts"));
    for (int restart = 0; restart < std::ssize(member.progress); ++restart) {
      std::ranges::copy(state_of(dataset_.start_of(candidate, restart), member.shape),
                        std::back_inserter(member.states));
    }
    Archive archive(candidate.snapshot);
    if (!candidate.snapshot.empty()) member.serialise(archive);
    return member;
  }

  void lay_out(std::span<const Candidate> candidates) {
    std::vector<std::byte> head;
    const auto append = [&]<class T>(const std::vector<T>& items) {
      const auto bytes = std::as_bytes(std::span(items));
      head.insert(head.end(), bytes.begin(), bytes.end());
      return head.size() - bytes.size();
    };
    size_t tail = 0;
    for (const Member& member : members_) {
      append(member.progress);
      tail += member.progress.size() *
              (scratch_bytes(dataset_, member.shape) + table_bytes(member.shape));
    }
    const size_t scores = append(std::vector<GmmProgress>(members_.size()));
    std::vector<double> units;
    for (const Scaling& scaling : dataset_.scalings()) units.push_back(scaling.unit);
    const size_t first_unit = append(units);
    std::vector<size_t> offsets;
    for (const Member& member : members_) {
      offsets.push_back(append(member.regularisers));
      append(member.states);
    }
    head_bytes_ = head.size();
    memory_ = device_.allocate(aligned(head_bytes_) + tail);
    device_.upload(memory_.get(), head.data(), head_bytes_);

    scores_ = at<GmmProgress>(scores);
    size_t next = aligned(head_bytes_);
    for (size_t i = 0; i < members_.size(); ++i) {
      Member& member = members_[i];
      const GmmShape& shape = member.shape;
      member.first_job = jobs_.size();
      for (size_t restart = 0; restart < member.progress.size(); ++restart) {
        const size_t state =
            offsets[i] + sizeof(double) * units.size() + restart * state_bytes(shape);
        jobs_.push_back({.shape = shape,
                         .events = dataset_.train().view,
                         .total_weight = dataset_.train().weight,
                         .tolerance = candidates[i].config.real("tolerance"),
                         .regularisers = at<double>(offsets[i]),
                         .units = at<double>(first_unit),
                         .progress = at<GmmProgress>(0) + jobs_.size(),
                         .state = at<double>(state),
                         .scratch = at<double>(next + table_bytes(shape)),
                         .table = at<float>(next)});
        next += table_bytes(shape) + scratch_bytes(dataset_, shape);
      }
    }
  }

  template <class T>
  T* at(size_t offset) const {
    return reinterpret_cast<T*>(memory_.get() + offset);
  }

  std::span<GmmJob> jobs_of(const Member& member) {
    return std::span(jobs_).subspan(member.first_job, member.progress.size());
  }

  // Every member's first restart comes before any second one, so that an early stop finds each with
  // a mixture.
  std::vector<GmmJob> in_turns() {
    std::vector<GmmJob> ordered;
    for (size_t restart = 0; ordered.size() < jobs_.size(); ++restart) {
      for (const Member& member : members_) {
        if (restart < member.progress.size()) ordered.push_back(jobs_of(member)[restart]);
      }
    }
    return ordered;
  }

  void fetch() {
    std::vector<std::byte> head(head_bytes_);
    device_.download(head.data(), memory_.get(), head_bytes_);
    const auto take = [&]<class T>(const T* from, std::vector<T>& to) {
      std::memcpy(to.data(), &head[reinterpret_cast<const std::byte*>(from) - memory_.get()],
                  to.size() * sizeof(T));
    };
    for (Member& member : members_) {
      if (!member.error.empty()) continue;
      take(jobs_[member.first_job].progress, member.progress);
      take(jobs_[member.first_job].state, member.states);
    }
  }

  static double work_of(std::span<const Member> members) {
    double work = 0;
    for (const Member& member : members) {
      for (const GmmProgress& one : member.progress) {
        work += 1.0 * one.passes * member.shape.sums();
      }
    }
    return work;
  }

  // A given regulariser is a resolution, so components may all be as narrow as that.
  BestRestart choose(const Member& member) const {
    BestRestart choice;
    if (!member.error.empty()) return choice;
    std::vector<size_t> usable;
    for (size_t restart = 0; restart < member.progress.size(); ++restart) {
      const bool has_failed = member.progress[restart].status > GmmStatus::kConverged;
      choice.collapsed += has_failed ? 1 : 0;
      if (!has_failed && member.progress[restart].passes > 0) usable.push_back(restart);
    }
    std::ranges::stable_sort(usable, std::greater{},
                             [&](size_t one) { return member.progress[one].log_likelihood; });
    const bool has_resolution = member.has_regulariser && std::ranges::max(member.regularisers) > 0;
    const double events = std::max<double>(dataset_.train().view.count, dataset_.effective_count());
    const double min_weight = 2 * min_events_per_component(member.shape) / events;
    for (const size_t restart : usable) {
      const Mixture mixture = member.mixture(restart);
      const Matrix reference = (has_resolution ? pooled_covariance : total_covariance)(mixture);
      if (!has_collapsed(mixture, reference, member.regularisers) &&
          !has_degenerate_component(mixture, min_weight)) {
        choice.restart = restart;
        break;
      }
      ++choice.collapsed;
    }
    return choice;
  }

  Evaluation evaluate_member(const Member& member, const BestRestart& choice) const {
    using enum Evaluation::State;
    if (!member.error.empty()) return {.state = kFailed, .reason = member.error};
    const auto all_have_done = [&](int iterations) {
      return std::ranges::all_of(member.progress, [&](const GmmProgress& one) {
        return one.status != GmmStatus::kRunning || (one.passes > iterations && !one.has_updated);
      });
    };
    Evaluation evaluation{.seconds = member.seconds};
    if (all_have_done(member.pause)) evaluation.state = kPaused;
    if (all_have_done(member.iterations)) evaluation.state = kComplete;
    if (!choice.restart) {
      if (evaluation.state == kUnfinished) return evaluation;
      evaluation.state = kFailed;
      evaluation.reason =
          "in every restart a component collapsed onto an outlier or too few different values, or "
          "lost all its events; remove outliers, or take fewer components or a regulariser as "
          "large as the data's resolution";
      return evaluation;
    }
    const GmmProgress& progress = member.progress[*choice.restart];
    const double mean =
        progress.log_likelihood + dataset_.log_density_shift() + mapping_.train_shift;
    const auto parameters = static_cast<double>(free_parameters(member.shape));
    const double deviance = -2 * dataset_.effective_count() * mean;
    evaluation.metrics = {{"bic", deviance + parameters * std::log(dataset_.effective_count())},
                          {"aic", deviance + 2 * parameters},
                          {"train_log_likelihood", mean},
                          {"parameters", parameters},
                          {"iterations_run", progress.passes - 1.0},
                          {"converged", progress.status == GmmStatus::kConverged ? 1.0 : 0.0},
                          {"collapsed_restarts", static_cast<double>(choice.collapsed)}};
    return evaluation;
  }

  void validate(std::span<const BestRestart> choices, std::span<Evaluation> evaluations) {
    std::vector<GmmJob> jobs;
    std::vector<Metrics*> lists;
    for (size_t i = 0; i < members_.size(); ++i) {
      const std::optional<size_t> restart = choices[i].restart;
      if (!restart) continue;
      GmmJob& job = jobs.emplace_back(jobs_of(members_[i])[*restart]);
      job.events = dataset_.validation().view;
      job.total_weight = dataset_.validation().weight;
      job.scores_only = true;
      job.until_pass = 1;
      job.progress = scores_ + lists.size();
      lists.push_back(&evaluations[i].metrics);
    }
    if (jobs.empty()) return;
    std::vector<GmmProgress> found(jobs.size());
    device_.clear(scores_, found.size() * sizeof(GmmProgress));
    kernels::fit_gmms(device_, jobs, kernels::NeverStop());
    device_.download(found.data(), scores_, found.size() * sizeof(GmmProgress));
    for (size_t k = 0; k < found.size(); ++k) {
      lists[k]->insert(lists[k]->begin(),
                       {"log_likelihood", found[k].log_likelihood + dataset_.log_density_shift() +
                                              mapping_.validation_shift});
    }
  }

  const DeviceDataset& dataset_;
  const Mapping& mapping_;
  kernels::Device& device_;
  std::vector<Member> members_;  // They hold the host's copy of the states.
  std::vector<GmmJob> jobs_;
  kernels::DeviceMemory memory_;
  size_t head_bytes_ = 0;
  GmmProgress* scores_ = nullptr;
};

// Returns the device memory that all of a trial's restarts take.
size_t bytes_of(const DeviceDataset& dataset, const search::Config& config) {
  constexpr size_t kBookkeeping = 2048;  // It covers progress, jobs, regularisers and units.
  const GmmShape shape = shape_of(config, dataset.columns().size());
  return config.integer("restarts") *
         (state_bytes(shape) + table_bytes(shape) + scratch_bytes(dataset, shape) + kBookkeeping);
}

class GmmTrainer final : public Trainer {
 public:
  GmmTrainer(Events events, Mapping mapping, kernels::Device& device, const TrainerOptions& options)
      : dataset_(std::move(events), device, options), mapping_(std::move(mapping)) {}

  std::string description() const override { return dataset_.device().name() + ", float32"; }

  size_t wave_capacity(std::span<const Candidate> candidates) override {
    constexpr size_t kMaxWaveBytes = size_t{4} << 30;  // The host holds the states too.
    const kernels::Device& device = dataset_.device();
    const size_t free = device.free_memory();
    size_t bytes = 0;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const search::Config& config = candidates[i].config;
      bytes += bytes_of(dataset_, config);
      if (i == 0 && bytes > free) {
        throw std::runtime_error(fmt::format(
            "{} of {} need {} on {}, which has {} for them. Lower space.restarts, or allow more "
            "--device-memory.",
            counted(config.integer("restarts"), "restart"),
            counted(config.integer("components"), "component"), byte_size_text(bytes),
            device.name(), byte_size_text(free)));
      }
      if (i > 0 && bytes > std::min({free, device.properties().wave_bytes, kMaxWaveBytes})) {
        return i;
      }
    }
    return candidates.size();
  }

  std::unique_ptr<Population> pack(std::span<const Candidate> candidates) override {
    return std::make_unique<GmmPopulation>(dataset_, mapping_, candidates);
  }

 private:
  DeviceDataset dataset_;
  Mapping mapping_;
};

}  // namespace

std::unique_ptr<Trainer> make_trainer(Events events, std::vector<Bounds> bounds,
                                      kernels::Device& device, const TrainerOptions& options) {
  Mapping mapping{.train_shift = map_events(bounds, events.train),
                  .validation_shift = map_events(bounds, events.validation)};
  mapping.bounds = std::move(bounds);
  return std::make_unique<GmmTrainer>(std::move(events), std::move(mapping), device, options);
}

}  // namespace lockstep::engine::gmm
