#include "engine/likelihood/toys.hpp"

#include <nlohmann/json.hpp>

#include "engine/likelihood/host_density.hpp"
#include "kernels/common/random_sequence.hpp"

namespace lockstep::likelihood {
namespace {

constexpr size_t kToyBytesPerPlace = size_t{16} << 20;  // for a thread or a multiprocessor
constexpr size_t kMostToysInBatch = 8192;

}  // namespace

ToyStudy::ToyStudy(Fitter& fitter, Point truth, std::shared_ptr<const Matrix> metric, int count,
                   uint64_t seed)
    : fitter_(fitter),
      truth_(std::move(truth)),
      metric_(std::move(metric)),
      count_(count),
      seed_(seed),
      columns_(fitter.device()),
      sums_(truth_.size()) {
  const HostDensity density(fitter.description(), truth_);
  source_ = density.source(seed);
  expected_events_ =
      (fitter.description().is_extended() ? density.total() : fitter.census().weight) /
      fitter.nll_unit();
}

// Events of the typical weight say as much as the data's. What a constraint stands for is measured
// anew in each toy.
Experiment ToyStudy::outline(uint32_t toy) const {
  const Description& description = fitter_.description();
  const size_t count = description.is_extended()
                           ? poisson_count(expected_events_, seed_, toy)
                           : static_cast<size_t>(std::round(expected_events_));
  Experiment experiment{{nullptr, static_cast<int>(count)}, truth_, fitter_.nll_unit()};
  kernels::RandomSequence random(seed_, kernels::Stream::kToyConstraint, toy);
  for (size_t i = 0; i < truth_.size(); ++i) {
    const auto& constraint = description.parameters[i].constraint;
    if (constraint) experiment.centres[i] += constraint->sigma * random.normal();
  }
  return experiment;
}

void ToyStudy::run_batch() {
  const kernels::Device& device = fitter_.device();
  const size_t room = std::min(kToyBytesPerPlace * device.parallelism(),
                               (device.free_memory() + columns_.bytes()) / 2) /
                      sizeof(double);
  const size_t width = fitter_.description().observables.size() + 1;
  std::vector<Experiment> experiments;
  std::vector<kernels::ToyJob> jobs;
  size_t cells = 0;
  while (drawn_ < count_ && cells < room + 1 && jobs.size() < kMostToysInBatch) {
    const auto toy = static_cast<uint32_t>(++drawn_);  // toy 0 is that of data.toy
    jobs.push_back({toy, experiments.emplace_back(outline(toy)).events, fitter_.nll_unit()});
    cells += width * jobs.back().events.stride();
  }
  auto* columns = columns_.with_room_for<double>(cells);
  std::vector<FitTask> tasks;
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].events.columns = experiments[i].events.columns = columns;
    columns += width * jobs[i].events.stride();
    tasks.push_back({&experiments[i], truth_, metric_});
  }
  fitter_.kernels().simulate(*source_, jobs);

  std::vector<Fit> fits = fitter_.minimise(tasks);
  std::vector<Minimum> minima;
  for (size_t i = 0; i < fits.size(); ++i) {
    if (fits[i].has_converged()) minima.push_back({&experiments[i], std::move(fits[i])});
  }
  settle(fitter_, minima);
  for (const Minimum& minimum : minima) record(minimum);
}

void ToyStudy::record(const Minimum& minimum) {
  if (!minimum.fit.has_converged() || !minimum.curvature.is_positive()) return;
  ++recorded_;
  at_limits_ += std::ranges::count(minimum.curvature.is_at_limit, true) > 0 ? 1 : 0;
  for (size_t i = 0; i < sums_.size(); ++i) {
    const double offset = minimum.fit.point[i] - truth_[i];
    const double pull = offset / (minimum.curvature.error(i) * std::sqrt(minimum.experiment->unit));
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

}  // namespace lockstep::likelihood
