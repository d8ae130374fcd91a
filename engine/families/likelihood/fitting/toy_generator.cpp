#include "engine/families/likelihood/fitting/toy_generator.hpp"

#include "engine/families/likelihood/definition/host_density.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::engine::likelihood {
namespace {

constexpr double kMaxCopies = 50;  // One event may be drawn so many times on average.

constexpr size_t kToyBytesPerUnit = size_t{16} << 20;  // A unit is a thread or a multiprocessor.
constexpr size_t kMaxToysInBatch = 8192;

}  // namespace

ResampledEvents::ResampledEvents(const Fitter& fitter, const Point& fitted, const Point& truth)
    : formula_(fitter.description().formula), data_(fitter.fetch_columns(fitter.data())) {
  const HostDensity at_fit(fitter.description(), fitted);
  const HostDensity at_truth(fitter.description(), truth);
  for (int row = 0; row < data_.count; ++row) {
    const Event event = data_.event(row);
    const double mean = means_.emplace_back(at_truth.at(event) / at_fit.at(event));
    if (std::isnan(mean) || mean < 0 || mean > kMaxCopies) {
      refuse(
          "toys with unequal weights are drawn from the events, and these cannot stand for a truth "
          "so far from the fit. Use toys.truth: fit.");
    }
  }
}

EventColumns ResampledEvents::draw(uint64_t seed, uint32_t toy) const {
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
  EventColumns events(formula_, static_cast<int>(rows.size()));
  for (int i = 0; i < events.count; ++i) events.set(i, data_.event(rows[i]), data_.weight(rows[i]));
  return events;
}

EventColumns ResampledEvents::expected() const {
  EventColumns events = data_;
  for (int row = 0; row < events.count; ++row) {
    events.set(row, data_.event(row), data_.weight(row) * means_[row]);
  }
  return events;
}

ToyGenerator::ToyGenerator(Fitter& fitter, const Minimum& fitted, Point truth, uint64_t seed)
    : fitter_(fitter),
      truth_(std::move(truth)),
      centres_(truth_),
      seed_(seed),
      columns_(fitter.device()) {
  if (ResampledEvents::are_needed(fitter)) {
    start_resampling(fitted);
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
void ToyGenerator::start_resampling(const Minimum& minimum) {
  const Point& fitted = minimum.fit.point;
  const EventColumns expected = resampled_.emplace(fitter_, fitted, truth_).expected();
  for (size_t i = 0; i < centres_.size(); ++i) centres_[i] += fitter_.data().centres[i] - fitted[i];
  if (truth_ == fitted) return;
  const Experiment experiment{
      {columns_.upload<double>(expected.cells), expected.count}, centres_, fitter_.nll_unit()};
  const FitTask task{&experiment, truth_, minimum.curvature.metric()};
  const Fit fit = fitter_.minimise({&task, 1}).front();
  if (!fit.has_converged()) refuse("the events cannot stand for that truth. Use toys.truth: fit.");
  truth_ = fit.point;
}

// What a constraint stands for is measured anew in each toy.
Experiment ToyGenerator::make_experiment(uint32_t toy, size_t events) const {
  Experiment experiment{{nullptr, static_cast<int>(events)}, centres_, fitter_.nll_unit()};
  kernels::RandomSequence random(seed_, kernels::Stream::kToyConstraint, toy);
  for (size_t i = 0; i < truth_.size(); ++i) {
    const auto& constraint = fitter_.description().parameters[i].constraint;
    if (constraint) experiment.centres[i] += constraint->sigma * random.normal();
  }
  return experiment;
}

// Returns how many cells a batch may have.
size_t ToyGenerator::max_cells() const {
  const kernels::Device& device = fitter_.device();
  return std::min(kToyBytesPerUnit * device.parallelism(),
                  (device.free_memory() + columns_.bytes()) / 2) /
         sizeof(double);
}

int ToyGenerator::batch_size() const {
  const double events = resampled_ ? fitter_.data().events.count : expected_events_;
  const double cells = (events + kernels::LikelihoodEvents::kPadding) *
                       (fitter_.description().formula.observables + 1);
  return static_cast<int>(
      std::clamp<double>(static_cast<double>(max_cells()) / cells, 1, kMaxToysInBatch));
}

std::vector<Experiment> ToyGenerator::simulate() {
  const size_t width = fitter_.description().formula.observables + size_t{1};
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

std::vector<Experiment> ToyGenerator::resample() {
  std::vector<Experiment> experiments;
  std::vector<double> cells;
  for (const size_t max_count = max_cells(); resampled_ && drawn_ < count_ &&
                                             cells.size() <= max_count &&
                                             experiments.size() < kMaxToysInBatch;) {
    const auto toy = static_cast<uint32_t>(++drawn_);
    const EventColumns drawn = resampled_->draw(seed_, toy);
    experiments.push_back(make_experiment(toy, drawn.count));
    cells.insert(cells.end(), drawn.cells.begin(), drawn.cells.end());
  }
  auto* columns = columns_.upload<double>(cells);
  for (Experiment& experiment : experiments) {
    experiment.events.columns = columns;
    columns += (fitter_.description().formula.observables + size_t{1}) * experiment.events.stride();
  }
  return experiments;
}

}  // namespace lockstep::engine::likelihood
