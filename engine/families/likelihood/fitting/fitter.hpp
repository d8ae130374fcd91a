// A Fitter holds a likelihood's events on a device, and minimises the NLL from many starts at once.
#pragma once

#include <map>

#include "engine/families/likelihood/definition/events.hpp"
#include "engine/family.hpp"
#include "engine/matrix.hpp"
#include "kernels/common/growable_buffer.hpp"
#include "kernels/common/likelihood/kernels.hpp"

namespace lockstep::engine::likelihood {

// This shares one fit's sums over its events among processes. Each takes a range of the parts, and
// the parts' sums are added in the usual order, so the number of processes changes no result.
class SplitEvents final : public kernels::LikelihoodWorkers {
 public:
  // A part has `width` sums.
  SplitEvents(RangeWorkers& workers, int width) : workers_(workers), width_(width) {}

  int request(const kernels::LikelihoodProblem& problem,
              const kernels::Density& density) noexcept override;
  void collect(std::span<double> sums) noexcept override;
  // Throws what those two could not. After an error, the workers' sums are NaN.
  void check() const;

  // This runs on a worker, with that worker's own copy of the events.
  static std::vector<double> answer(const RangeRequest& request,
                                    const kernels::LikelihoodEvents& events,
                                    kernels::LikelihoodKernels& kernels, int width);

 private:
  // Process 0 is this one, and process i is worker i - 1.
  kernels::PartRange range_of(size_t process) const;

  RangeWorkers& workers_;
  int width_;
  int parts_ = 0;
  std::exception_ptr error_;
};

constexpr double kNoticeableNll = 0.01;  // It is in units of Experiment::unit.

// A sample has so many events inside and outside the observables' ranges.
struct EventCounts {
  size_t inside = 0;  // Events of zero weight do not count here.
  size_t outside = 0;
  size_t missing = 0;
  double weight = 0;  // This and the rest cover the events inside.
  double squared_weight = 0;
  bool is_weighted = false;
  bool has_negative_weights = false;

  bool has_equal_weights() const {
    constexpr double kRounding = 1e-9;
    return weight * weight >= (1 - kRounding) * static_cast<double>(inside) * squared_weight;
  }

  static EventCounts of(const Description& description, const Sample& sample);
};

// An Experiment is the study's own events, or a toy's.
struct Experiment {
  kernels::LikelihoodEvents events;
  Point centres;
  // The NLL rises by about half of this over one sigma. It is the typical weight, unless weights
  // are counts. Constraints are multiplied by it, so that the weights' scale moves no fit.
  double unit = 1;
};

struct FitTask {
  const Experiment* experiment;
  Point start;
  std::shared_ptr<const Matrix> metric;  // It is a guess of the covariance, or null.
  std::map<size_t, Extent> limits;       // These replace parameters' own. A single point fixes one.
  bool is_rough = false;                 // If set, the NLL is needed only to about 1e-5.
  std::optional<int> evaluations;        // It replaces the study's max_evaluations.
};

struct Fit {
  kernels::LbfgsProgress progress{};
  Point point, gradient, variances;  // The variances are rough.

  double nll() const { return progress.value; }
  bool has_converged() const { return progress.state == kernels::LbfgsStatus::kConverged; }
  bool has_value() const {
    return progress.evaluations > 0 && progress.state != kernels::LbfgsStatus::kBadStart;
  }
};

class Fitter {
 public:
  // The device must outlive it.
  Fitter(std::shared_ptr<const Description> description, const Sample& sample,
         kernels::Device& device, const search::Config& settings);

  const std::shared_ptr<const Description>& shared_description() const { return description_; }
  const Description& description() const { return *description_; }
  const EventCounts& event_counts() const { return event_counts_; }
  const Experiment& data() const { return data_; }
  kernels::Device& device() const { return device_; }
  kernels::LikelihoodKernels& kernels() const { return *kernels_; }
  int max_evaluations() const { return max_evaluations_; }
  // Errors need correcting if the events have weights that are not counts.
  bool corrects_errors() const { return corrects_errors_; }
  double nll_unit() const { return data_.unit; }
  double tolerance_of(const Experiment& experiment) const;
  // Returns its events one by one, even if the fit is binned.
  EventColumns fetch_columns(const Experiment& experiment) const;

  // From a start where the density is negative or 0, a penalty is first minimised to leave that
  // region. A fit that `stop` has cut short is still running.
  std::vector<Fit> minimise(std::span<const FitTask> tasks,
                            const kernels::StopSignal& stop = kernels::NeverStop());
  // A task's metric may suit its point badly, so a fit that does not converge goes on without it.
  std::vector<Fit> minimise_with_retry(std::span<const FitTask> tasks);
  // Returns the NLL and its gradient at each start.
  std::vector<Fit> evaluate(std::vector<FitTask> tasks);

  // The workers find the data's minimum again from `best`, and then fit toys.
  struct ToySharing {
    RangeWorkers* workers = nullptr;
    Point best;
  };
  void share_toys(ToySharing sharing) { toy_sharing_ = std::move(sharing); }
  const ToySharing& toy_sharing() const { return toy_sharing_; }

  // These two are as in DataParallel.
  void distribute(RangeWorkers& workers);
  std::vector<double> sum_parts(const RangeRequest& request);

 private:
  bool widen(FitTask& task) const;
  int history_of(const FitTask& task) const;
  size_t bytes_of(const FitTask& task) const;
  std::vector<Fit> run(std::span<const FitTask> tasks, bool is_penalised,
                       const kernels::StopSignal& stop);
  void run_batch(std::span<const FitTask> tasks, bool is_penalised, const kernels::StopSignal& stop,
                 std::vector<Fit>& fits);

  std::shared_ptr<const Description> description_;
  kernels::Device& device_;
  EventCounts event_counts_;
  bool corrects_errors_;
  int max_evaluations_;
  kernels::GrowableBuffer columns_, inputs_, outputs_, scratch_;
  Experiment data_;
  std::optional<EventColumns> unmerged_;  // The device has only the bins of these events.
  std::unique_ptr<kernels::LikelihoodKernels> kernels_;
  std::unique_ptr<SplitEvents> split_;
  ToySharing toy_sharing_;
};

}  // namespace lockstep::engine::likelihood
