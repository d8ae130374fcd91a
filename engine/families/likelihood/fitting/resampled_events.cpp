#include "engine/families/likelihood/fitting/resampled_events.hpp"

#include "engine/families/likelihood/definition/host_density.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::likelihood {
namespace {

constexpr double kMostCopies = 50;  // on average, of one event

size_t stride_of(int count) { return kernels::FitEvents{nullptr, count}.stride(); }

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
    if (!(mean >= 0 && mean <= kMostCopies)) {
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
    const double least = std::exp(-means_[row]);
    for (double product = random.uniform(); product > least; product *= random.uniform())
      rows.push_back(row);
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

}  // namespace lockstep::likelihood
