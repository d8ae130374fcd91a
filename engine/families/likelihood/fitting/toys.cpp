#include "engine/families/likelihood/fitting/toys.hpp"

#include <nlohmann/json.hpp>

#include "engine/families/likelihood/definition/host_density.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::engine::likelihood {
namespace {

constexpr double kMaxCopies = 50;  // One event may be drawn so many times on average.

size_t stride_of(int count) { return kernels::LikelihoodEvents{nullptr, count}.stride(); }

constexpr size_t kToyBytesPerUnit = size_t{16} << 20;  // A unit is a thread or a multiprocessor.
constexpr size_t kMaxToysInBatch = 8192;

}  // namespace

ResampledEvents::ResampledEvents(const Fitter& fitter, const Point& fitted, const Point& truth)
    : formula_(fitter.description().formula),
      data_{fitter.fetch_columns(fitter.data()), fitter.data().events.count} {
  const HostDensity at_fit(fitter.description(), fitted);
  const HostDensity at_truth(fitter.description(), truth);
  const size_t stride = stride_of(data_.count);
  for (int row = 0; row < data_.count; ++row) {
    Event event{};
    for (int o = 0; o < formula_.observables; ++o) event[o] = data_.cells[o * stride + row];
    const double mean = means_.emplace_back(at_truth.at(event) / at_fit.at(event));
    if (std::isnan(mean) || mean < 0 || mean > kMaxCopies) {
      refuse(
          "toys with unequal weights are drawn from the events, and these cannot stand for a truth "
          "so far from the fit. Use toys.truth: fit.");
    }
  }
}

ResampledEvents::Columns ResampledEvents::draw(uint64_t seed, uint32_t toy) const {
  kernels::RandomSequence random(seed, kernels::Stream::kBootstrap, toy);
  std::vector<int> rows;
  for (int row = 0; row < data_.count; ++row) {
    const double lowest = std::exp(-means_[row]);
    double product = random.uniform();
    while (product > lowest) {
      rows.push_back(row);
      product *= random.uniform();
    }
  }
  return select(rows);
}

ResampledEvents::Columns ResampledEvents::expected() const {
  Columns columns = data_;
  const size_t first_weight = formula_.observables * stride_of(data_.count);
  for (size_t row = 0; row < means_.size(); ++row) columns.cells[first_weight + row] *= means_[row];
  return columns;
}

ResampledEvents::Columns ResampledEvents::select(std::span<const int> rows) const {
  Columns columns{.count = static_cast<int>(rows.size())};
  for (int o = 0; o <= formula_.observables; ++o) {
    const double* given = &data_.cells[o * stride_of(data_.count)];
    for (const int row : rows) columns.cells.push_back(given[row]);
    columns.cells.resize((o + 1) * stride_of(columns.count),
                         o == formula_.observables ? 0 : formula_.low[o]);
  }
  return columns;
}

ToyStudy::ToyStudy(Fitter& fitter, const Minimum& fitted, Point truth, int count, uint64_t seed)
    : fitter_(fitter),
      truth_(std::move(truth)),
      centres_(truth_),
      metric_(fitted.curvature.metric()),
      count_(count),
      seed_(seed),
      columns_(fitter.device()),
      sums_(truth_.size()) {
  if (fitter.corrects_errors() && !fitter.event_counts().has_equal_weights()) {
    start_resampling(fitted.fit.point);
    return;
  }
  const HostDensity density(fitter.description(), truth_);
  source_ = density.source(seed);
  expected_events_ =
      (fitter.description().is_extended() ? density.total() : fitter.event_counts().weight) /
      fitter.nll_unit();
}

// Such toys scatter around the fit to their expected events, which shares the data's luck with the
// weights. So that is their truth.
void ToyStudy::start_resampling(const Point& fitted) {
  const ResampledEvents::Columns expected = resampled_.emplace(fitter_, fitted, truth_).expected();
  for (size_t i = 0; i < centres_.size(); ++i) centres_[i] += fitter_.data().centres[i] - fitted[i];
  if (truth_ == fitted) return;
  const Experiment experiment{
      {columns_.upload<double>(expected.cells), expected.count}, centres_, fitter_.nll_unit()};
  const FitTask task{&experiment, truth_, metric_};
  const Fit fit = fitter_.minimise({&task, 1}).front();
  if (!fit.has_converged()) refuse("the events cannot stand for that truth. Use toys.truth: fit.");
  truth_ = fit.point;
}

// What a constraint stands for is measured anew in each toy.
Experiment ToyStudy::make_experiment(uint32_t toy, size_t events) const {
  Experiment experiment{{nullptr, static_cast<int>(events)}, centres_, fitter_.nll_unit()};
  kernels::RandomSequence random(seed_, kernels::Stream::kToyConstraint, toy);
  for (size_t i = 0; i < truth_.size(); ++i) {
    const auto& constraint = fitter_.description().parameters[i].constraint;
    if (constraint) experiment.centres[i] += constraint->sigma * random.normal();
  }
  return experiment;
}

// Returns how many cells a batch may have.
size_t ToyStudy::max_cells() const {
  const kernels::Device& device = fitter_.device();
  return std::min(kToyBytesPerUnit * device.parallelism(),
                  (device.free_memory() + columns_.bytes()) / 2) /
         sizeof(double);
}

std::vector<Experiment> ToyStudy::simulate() {
  const size_t width = fitter_.description().observables.size() + 1;
  std::vector<Experiment> experiments;
  std::vector<kernels::ToyJob> jobs;
  size_t cells = 0;
  for (const size_t max_count = max_cells();
       drawn_ < count_ && cells <= max_count && jobs.size() < kMaxToysInBatch;) {
    const auto toy = static_cast<uint32_t>(++drawn_);  // Toy 0 is that of data.toy.
    const size_t events = fitter_.description().is_extended()
                              ? poisson_count(expected_events_, seed_, toy)
                              : static_cast<size_t>(std::round(expected_events_));
    jobs.push_back(
        {toy, experiments.emplace_back(make_experiment(toy, events)).events, fitter_.nll_unit()});
    cells += width * jobs.back().events.stride();
  }
  auto* columns = columns_.reserve<double>(cells);
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].events.columns = experiments[i].events.columns = columns;
    columns += width * jobs[i].events.stride();
  }
  fitter_.kernels().simulate(*source_, jobs);
  return experiments;
}

std::vector<Experiment> ToyStudy::resample() {
  std::vector<Experiment> experiments;
  std::vector<double> cells;
  for (const size_t max_count = max_cells(); resampled_ && drawn_ < count_ &&
                                             cells.size() <= max_count &&
                                             experiments.size() < kMaxToysInBatch;) {
    const auto toy = static_cast<uint32_t>(++drawn_);
    const ResampledEvents::Columns drawn = resampled_->draw(seed_, toy);
    experiments.push_back(make_experiment(toy, drawn.count));
    cells.insert(cells.end(), drawn.cells.begin(), drawn.cells.end());
  }
  auto* columns = columns_.upload<double>(cells);
  for (Experiment& experiment : experiments) {
    experiment.events.columns = columns;
    columns += (fitter_.description().observables.size() + 1) * experiment.events.stride();
  }
  return experiments;
}

void ToyStudy::run_batch() {
  const std::vector<Experiment> experiments = resampled_ ? resample() : simulate();
  std::vector<FitTask> tasks;
  tasks.reserve(experiments.size());
  for (const Experiment& experiment : experiments) tasks.push_back({&experiment, truth_, metric_});
  std::vector<Fit> fits = fitter_.minimise(tasks);
  std::vector<Minimum> minima;
  for (size_t i = 0; i < fits.size(); ++i) {
    if (fits[i].has_converged()) minima.push_back({&experiments[i], std::move(fits[i])});
  }
  run_hesse(fitter_, minima);
  for (const Minimum& minimum : minima) record(minimum);
}

void ToyStudy::record(const Minimum& minimum) {
  if (!minimum.fit.has_converged() || !minimum.curvature.is_positive()) return;
  ++recorded_;
  at_limits_ += std::ranges::count(minimum.curvature.is_at_limit, true) > 0 ? 1 : 0;
  const Curvature errors = resampled_ ? corrected_for_weights(fitter_, minimum) : minimum.curvature;
  const double unit = resampled_ ? 1 : minimum.experiment->unit;
  for (size_t i = 0; i < sums_.size(); ++i) {
    const double offset = minimum.fit.point[i] - truth_[i];
    const double pull = offset / (errors.error(i) * std::sqrt(unit));
    Sums& sums = sums_[i];
    sums.offsets += offset;
    sums.squared_offsets += offset * offset;
    sums.pulls += pull;
    sums.squared_pulls += pull * pull;
    sums.counts.add(pull);
    sums.covered += std::abs(pull) <= 1 ? 1 : 0;
  }
}

Json ToyStudy::summary() const {
  const double count = recorded_;
  const auto spread = [&](double sum, double squares) {
    return std::sqrt(std::max(squares - sum * sum / count, 0.0) / (count - 1));
  };
  Json json{{"count", count_},
            {"failed", count_ - recorded_},
            {"at_limits", at_limits_},
            {"parameters", Json::object()}};
  for (size_t i = 0; i < sums_.size() && recorded_ > 1; ++i) {
    const Sums& sums = sums_[i];
    const double width = spread(sums.pulls, sums.squared_pulls);
    const double coverage = sums.covered / count;
    json["parameters"][fitter_.description().parameters[i].name()] = {
        {"truth", truth_[i]},
        {"bias", sums.offsets / count},
        {"bias_error", spread(sums.offsets, sums.squared_offsets) / std::sqrt(count)},
        {"pull_mean", sums.pulls / count},
        {"pull_mean_error", width / std::sqrt(count)},
        {"pull_width", width},
        {"pull_width_error", width / std::sqrt(2 * (count - 1))},
        {"pull_counts", sums.counts.outline("").y},
        {"coverage", coverage},
        {"coverage_error", std::sqrt(coverage * (1 - coverage) / count)}};
  }
  return json;
}

}  // namespace lockstep::engine::likelihood
