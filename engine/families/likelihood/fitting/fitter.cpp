// Layout: the inputs are those of inputs_of, and then each metric once. The outputs are all
//         progress, and then each task's results.
#include "engine/families/likelihood/fitting/fitter.hpp"

#include <cstring>
#include <map>

#include "base/archive.hpp"

namespace lockstep::engine::likelihood {
namespace {

using FitDescent = kernels::LbfgsJob<double>;

constexpr double kFitTolerance = 1e-8;
constexpr double kRoughTolerance = 1e-5;
constexpr double kWidening = 8;
constexpr int kMaxWidenings = 8;
constexpr size_t kMaxBatchBytes = size_t{512} << 20;

static_assert(sizeof(kernels::LbfgsProgress) % sizeof(double) == 0);
constexpr size_t kProgressNumbers = sizeof(kernels::LbfgsProgress) / sizeof(double);

// Returns the parameters' scales, and then each task's lower limits, upper limits and centres.
std::vector<double> inputs_of(const Description& description, std::span<const FitTask> tasks) {
  std::vector<double> inputs;
  for (const FitParameter& parameter : description.free()) inputs.push_back(parameter.scale());
  for (const FitTask& task : tasks) {
    for (const auto end : {&Extent::low, &Extent::high}) {
      for (size_t i = 0; i < description.dimension(); ++i) {
        const FitParameter& own = description.parameters[i];
        inputs.push_back((task.limits.contains(i) ? task.limits.at(i) : Extent{own.low, own.high}).*
                         end);
      }
    }
    std::ranges::copy(task.experiment->centres, std::back_inserter(inputs));
  }
  return inputs;
}

}  // namespace

kernels::PartRange SplitEvents::range_of(size_t process) const {
  const auto start_of = [&](size_t index) {
    return static_cast<int>(kernels::divide_up(index * parts_, workers_.count() + 1));
  };
  return {start_of(process), start_of(process + 1)};
}

int SplitEvents::request(const kernels::LikelihoodProblem& problem,
                         const kernels::Density& density) noexcept {
  parts_ = problem.events.parts();
  try {
    for (size_t worker = 0; worker < workers_.count() && !error_; ++worker) {
      double penalty_scale = problem.penalty_scale;
      kernels::Density point = density;
      Archive archive;
      archive(penalty_scale, point);
      const auto [first, end] = range_of(worker + 1);
      workers_.request(worker, {RangeRequest::Kind::kSums, first, end, archive.take_bytes()});
    }
  } catch (...) {
    error_ = std::current_exception();
  }
  return range_of(0).end;
}

void SplitEvents::collect(std::span<double> sums) noexcept {
  try {
    for (size_t worker = 0; worker < workers_.count() && !error_; ++worker) {
      const std::span destination =
          sums.subspan(static_cast<size_t>(range_of(worker + 1).first) * width_);
      std::ranges::copy(workers_.receive(worker), destination.begin());
    }
  } catch (...) {
    error_ = std::current_exception();
  }
  if (error_) std::ranges::fill(sums, NAN);
}

void SplitEvents::check() const {
  if (error_) std::rethrow_exception(error_);
}

std::vector<double> SplitEvents::answer(const RangeRequest& request,
                                        const kernels::LikelihoodEvents& events,
                                        kernels::LikelihoodKernels& kernels, int width) {
  kernels::LikelihoodProblem problem{.events = events};
  kernels::Density density{};
  Archive archive(request.point);
  archive(problem.penalty_scale, density);
  std::vector<double> sums(static_cast<size_t>(request.end - request.first) * width);
  if (!sums.empty()) {
    kernels.sum_parts(problem, density, {request.first, request.end}, sums);
  }
  return sums;
}

EventCounts EventCounts::of(const Description& description, const Sample& sample) {
  const Observed observed(description, sample.features);
  EventCounts event_counts;
  for (size_t row = 0; row < sample.size(); ++row) {
    const double weight = sample.weights[row];
    if (!observed.is_inside(row)) {
      ++(observed.is_missing(row) ? event_counts.missing : event_counts.outside);
    } else if (weight != 0) {
      ++event_counts.inside;
      event_counts.weight += weight;
      event_counts.squared_weight += weight * weight;
      event_counts.is_weighted |= weight != 1;
      event_counts.has_negative_weights |= weight < 0;
    }
  }
  return event_counts;
}

Fitter::Fitter(std::shared_ptr<const Description> description, const Sample& sample,
               kernels::Device& device, const search::Config& settings)
    : description_(std::move(description)),
      device_(device),
      event_counts_(EventCounts::of(*description_, sample)),
      corrects_errors_(event_counts_.is_weighted && settings.text("event_weights") != "counts"),
      max_evaluations_(settings.integer("max_evaluations")),
      columns_(device),
      inputs_(device),
      outputs_(device),
      scratch_(device),
      data_{{nullptr, static_cast<int>(event_counts_.inside)},
            description_->centres(),
            corrects_errors_ ? event_counts_.squared_weight / event_counts_.weight : 1},
      kernels_(kernels::make_likelihood_kernels(device, description_->formula)) {
  const Observed observed(*description_, sample.features);
  EventColumns events(description_->formula, data_.events.count);
  for (int taken = 0, row = 0; taken < events.count; ++row) {
    if (observed.is_inside(row) && sample.weights[row] != 0) {
      events.set(taken++, observed.row(row), sample.weights[row]);
    }
  }
  if (description_->bin_count() > 0) {
    unmerged_ = std::exchange(events, JointBins(*description_).merged(events));
  }
  data_.events = {columns_.upload<double>(events.cells), events.count};
}

EventColumns Fitter::fetch_columns(const Experiment& experiment) const {
  if (unmerged_ && &experiment == &data_) return *unmerged_;
  EventColumns events(description_->formula, experiment.events.count);
  device_.download(events.cells.data(), experiment.events.columns,
                   events.cells.size() * sizeof(double));
  return events;
}

// The NLL of many events is not known to kFitTolerance.
double Fitter::tolerance_of(const Experiment& experiment) const {
  constexpr double kRoundingPerEvent = 1e-15;
  const double weight =
      &experiment == &data_ ? event_counts_.weight : experiment.unit * experiment.events.count;
  return std::max(kFitTolerance * experiment.unit, kRoundingPerEvent * weight);
}

std::vector<Fit> Fitter::minimise(std::span<const FitTask> tasks, const kernels::StopSignal& stop) {
  std::vector<Fit> fits = run(tasks, false, stop);
  for (int widenings = 0; widenings <= kMaxWidenings; ++widenings) {
    std::vector<size_t> bad_starts;
    std::vector<FitTask> again;
    for (size_t i = 0; i < fits.size(); ++i) {
      if (fits[i].progress.state != kernels::LbfgsStatus::kBadStart) continue;
      FitTask task{tasks[i].experiment, fits[i].point, nullptr, tasks[i].limits};
      if (widenings > 0 && !widen(task)) continue;
      bad_starts.push_back(i);
      again.push_back(std::move(task));
    }
    const std::vector<Fit> penalised = run(again, true, stop);
    for (size_t k = 0; k < bad_starts.size(); ++k) {
      again[k] = tasks[bad_starts[k]];
      again[k].start = penalised[k].point;
    }
    std::vector<Fit> next = run(again, false, stop);
    for (size_t k = 0; k < bad_starts.size(); ++k) fits[bad_starts[k]] = std::move(next[k]);
  }
  return fits;
}

// Far out in a Gaussian's tail the density is 0, and has no gradient to follow.
bool Fitter::widen(FitTask& task) const {
  const Point before = task.start;
  for (size_t i = 0; i < before.size(); ++i) {
    const FitParameter& parameter = description_->parameters[i];
    if (!parameter.is_width || task.limits.contains(i)) continue;
    task.start[i] = std::min(kWidening * before[i], parameter.high);
  }
  return task.start != before;
}

std::vector<Fit> Fitter::minimise_with_retry(std::span<const FitTask> tasks) {
  std::vector<Fit> fits = minimise(tasks);
  std::vector<size_t> unfinished;
  std::vector<FitTask> again;
  for (size_t i = 0; i < fits.size(); ++i) {
    if (!fits[i].has_value() || fits[i].has_converged()) continue;
    unfinished.push_back(i);
    again.push_back({tasks[i].experiment, fits[i].point, nullptr, tasks[i].limits, true});
  }
  for (size_t k = 0; Fit & one : minimise(again)) fits[unfinished[k++]] = std::move(one);
  return fits;
}

std::vector<Fit> Fitter::evaluate(std::vector<FitTask> tasks) {
  for (FitTask& task : tasks) task.evaluations = 1;
  return run(tasks, false, kernels::NeverStop());
}

void Fitter::distribute(RangeWorkers& workers) {
  split_ = std::make_unique<SplitEvents>(workers, description_->formula.sums());
}

std::vector<double> Fitter::sum_parts(const RangeRequest& request) {
  return SplitEvents::answer(request, data_.events, *kernels_, description_->formula.sums());
}

int Fitter::history_of(const FitTask& task) const {
  if (task.evaluations == 1) return 0;
  return std::min(2 * description_->formula.free + 8, kernels::kMaxLbfgsHistory);
}

size_t Fitter::bytes_of(const FitTask& task) const {
  const size_t size = description_->dimension();
  const size_t arrays = 4 + FitDescent::kResults + FitDescent::scratch_arrays(history_of(task)) +
                        (task.metric ? size : 0);
  return (arrays * size + kProgressNumbers) * sizeof(double) +
         kernels_->scratch_bytes(task.experiment->events);
}

std::vector<Fit> Fitter::run(std::span<const FitTask> tasks, bool is_penalised,
                             const kernels::StopSignal& stop) {
  std::vector<Fit> fits;
  if (tasks.empty()) return fits;
  const size_t budget = std::min(kMaxBatchBytes, device_.free_memory() / 4);
  while (!tasks.empty()) {
    size_t count = 1;
    for (size_t bytes = bytes_of(tasks[0]); count < tasks.size(); ++count) {
      bytes += bytes_of(tasks[count]);
      if (bytes > budget) break;
    }
    run_batch(tasks.first(count), is_penalised, stop, fits);
    tasks = tasks.subspan(count);
  }
  return fits;
}

void Fitter::run_batch(std::span<const FitTask> tasks, bool is_penalised,
                       const kernels::StopSignal& stop, std::vector<Fit>& fits) {
  const kernels::Formula& formula = description_->formula;
  const size_t size = formula.free;
  const size_t first_result = tasks.size() * kProgressNumbers;
  std::vector<double> inputs = inputs_of(*description_, tasks);
  std::vector<double> outputs(first_result);
  size_t scratch_count = 0;
  for (const FitTask& task : tasks) {
    std::ranges::copy(task.start, std::back_inserter(outputs));
    outputs.resize(outputs.size() + (FitDescent::kResults - 1) * size);
    scratch_count += FitDescent::scratch_arrays(history_of(task)) * size;
  }
  std::map<const Matrix*, size_t> metrics;
  for (const FitTask& task : tasks) {
    if (!task.metric || !metrics.emplace(task.metric.get(), inputs.size()).second) continue;
    std::ranges::copy(task.metric->cells, std::back_inserter(inputs));
  }

  const double* given = inputs_.upload<double>(inputs);
  auto* found = outputs_.upload<double>(outputs);
  auto* scratch = scratch_.reserve<double>(scratch_count);
  double penalty_scale = description_->is_extended() ? 1 / event_counts_.weight : 1;
  for (int o = 0; o < formula.observables; ++o) penalty_scale *= formula.high[o] - formula.low[o];
  std::vector<kernels::LikelihoodJob> jobs;
  for (const FitTask& task : tasks) {
    const size_t index = jobs.size();
    const double* own = given + (1 + 3 * index) * size;
    const double tolerance =
        tolerance_of(*task.experiment) * (task.is_rough ? kRoughTolerance / kFitTolerance : 1);
    jobs.push_back({{task.experiment->events, own + 2 * size, is_penalised ? penalty_scale : 0, 1,
                     task.experiment->unit},
                    {.dimension = formula.free,
                     .history = history_of(task),
                     .max_evaluations = task.evaluations.value_or(max_evaluations_),
                     .tolerance = is_penalised ? 0 : tolerance,
                     .low = own,
                     .high = own + size,
                     .scales = given,
                     .metric = task.metric ? given + metrics[task.metric.get()] : nullptr,
                     .progress = reinterpret_cast<kernels::LbfgsProgress*>(found) + index,
                     .results = found + first_result + index * FitDescent::kResults * size,
                     .scratch = scratch}});
    scratch += FitDescent::scratch_arrays(history_of(task)) * size;
  }
  const auto is_of_data = [&](const FitTask& task) { return task.experiment == &data_; };
  if (split_ && std::ranges::all_of(tasks, is_of_data)) {
    for (const kernels::LikelihoodJob& job : jobs) kernels_->minimise_with(*split_, job, stop);
    split_->check();
  } else {
    kernels_->minimise(jobs, stop);
  }

  device_.download(outputs.data(), found, outputs.size() * sizeof(double));
  for (size_t index = 0; index < tasks.size(); ++index) {
    Fit& fit = fits.emplace_back();
    std::memcpy(&fit.progress, &outputs[index * kProgressNumbers], sizeof fit.progress);
    const double* results = &outputs[first_result + index * FitDescent::kResults * size];
    for (Point* array : {&fit.point, &fit.gradient, &fit.variances}) {
      array->assign(results, results + size);
      results += size;
    }
  }
}

}  // namespace lockstep::engine::likelihood
