// A likelihood with its events on a device, which minimises it from many starts at once.
#pragma once

#include "engine/families/likelihood/definition/description.hpp"
#include "engine/families/likelihood/fitting/split_events.hpp"
#include "engine/family.hpp"
#include "engine/matrix.hpp"
#include "kernels/common/growing_memory.hpp"
#include "kernels/common/likelihood/kernels.hpp"

namespace lockstep::likelihood {

constexpr double kNoticeableNll = 0.01;  // times Experiment::unit

// How a sample's events lie to the ranges.
struct Census {
  size_t inside = 0;  // and with a weight
  size_t outside = 0;
  size_t missing = 0;
  double weight = 0;  // these three are of those inside
  double squared_weight = 0;
  bool is_weighted = false;
  bool has_negative_weights = false;

  bool has_equal_weights() const {
    constexpr double kRounding = 1e-9;
    return weight * weight >= (1 - kRounding) * static_cast<double>(inside) * squared_weight;
  }

  static Census of(const Description& description, const Sample& sample);
};

// The study's own events, or a toy's.
struct Experiment {
  kernels::FitEvents events;
  Point centres;
  // Twice the rise of its NLL over one standard deviation, roughly. It is the typical weight,
  // unless weights are counts. Constraints are multiplied by it, so that the weights' scale moves
  // no fit.
  double unit = 1;
};

struct FitTask {
  const Experiment* experiment;
  Point start;
  std::shared_ptr<const Matrix> metric;  // a guess of the covariance, or null
  std::optional<size_t> held;            // a parameter that stays at its start
  bool is_rough = false;                 // whether the NLL is needed only to about 1e-5
  std::optional<int> evaluations;        // the most, if not the study's
};

struct Fit {
  kernels::DescentProgress progress{};
  Point point, gradient, variances;  // the last are rough

  double nll() const { return progress.value; }
  bool has_converged() const { return progress.state == kernels::Descent::kConverged; }
  bool has_value() const {
    return progress.evaluations > 0 && progress.state != kernels::Descent::kBadStart;
  }
};

class Fitter {
 public:
  // The device must outlive it.
  Fitter(std::shared_ptr<const Description> description, const Sample& sample,
         kernels::Device& device, const Config& settings);

  const std::shared_ptr<const Description>& shared_description() const { return description_; }
  const Description& description() const { return *description_; }
  const Census& census() const { return census_; }
  const Experiment& data() const { return data_; }
  kernels::Device& device() const { return device_; }
  kernels::FitKernels& kernels() const { return *kernels_; }
  int most_evaluations() const { return most_evaluations_; }
  // Whether the weights are no counts, so that errors need correcting.
  bool corrects_errors() const { return corrects_errors_; }
  double nll_unit() const { return data_.unit; }
  double tolerance_of(const Experiment& experiment) const;
  // The columns of its events.
  std::vector<double> fetch_columns(const Experiment& experiment) const;

  // A start where the density is negative or 0 is first steered to where it is not. A fit that
  // `stop` has cut short still wants points.
  std::vector<Fit> minimise(std::span<const FitTask> tasks,
                            const kernels::StopSignal& stop = kernels::NeverStop());
  // The NLL and its gradient at each start.
  std::vector<Fit> evaluate(std::vector<FitTask> tasks);

  // These two are as in Trainer. Toys stay in this process.
  void distribute(SumWorkers& workers);
  std::vector<double> sum_parts(const SumRequest& request);

 private:
  bool widen(FitTask& task) const;
  size_t column_cells(const Experiment& experiment) const;
  int history_of(const FitTask& task) const;
  size_t bytes_of(const FitTask& task) const;
  std::vector<Fit> run(std::span<const FitTask> tasks, bool steers,
                       const kernels::StopSignal& stop);
  void run_batch(std::span<const FitTask> tasks, bool steers, const kernels::StopSignal& stop,
                 std::vector<Fit>& fits);

  std::shared_ptr<const Description> description_;
  kernels::Device& device_;
  Census census_;
  bool corrects_errors_;
  int most_evaluations_;
  kernels::GrowingMemory columns_, inputs_, outputs_, scratch_;
  Experiment data_;
  std::unique_ptr<kernels::FitKernels> kernels_;
  std::unique_ptr<SplitEvents> split_;
};

}  // namespace lockstep::likelihood
