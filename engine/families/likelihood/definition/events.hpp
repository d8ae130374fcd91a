// These classes hold a likelihood's events on the host.
#pragma once

#include "base/table/table.hpp"
#include "engine/families/likelihood/definition/description.hpp"
#include "kernels/common/likelihood/likelihood.hpp"

namespace lockstep::engine::likelihood {

using Event = std::array<double, kernels::kMaxObservables>;

// Observed reads the observables' columns of a table, in their order, and finds each row's channel.
class Observed {
 public:
  Observed(const Description& description, const Table& table);

  // Its channel is NaN unless exactly one takes the row.
  Event row(size_t index) const;
  // Returns the channels whose cuts keep the row.
  std::vector<size_t> channels_of(size_t index) const;
  bool is_missing(size_t index) const;
  bool is_inside(size_t index) const;

 private:
  const kernels::Formula& formula_;
  std::vector<const Column*> columns_, cuts_;
};

// Returns what Description::fill_histograms takes. Negative weights count by their size, so that
// every event has a density.
std::vector<double> histograms_of(const Description& description, const Table& table,
                                  std::span<const double> weights);

// The cells are laid out as in kernels::LikelihoodEvents.
struct EventColumns {
  int observables, count;
  std::vector<double> cells;

  // All rows start as padding.
  EventColumns(const kernels::Formula& formula, int events);

  Event event(int row) const;
  double weight(int row) const { return cells[observables * stride() + row]; }
  void set(int row, const Event& event, double weight);
  size_t stride() const { return kernels::LikelihoodEvents{nullptr, count}.stride(); }
};

// These are the bins of all observables and channels together. Description::bin_count must be above
// 0.
class JointBins {
 public:
  explicit JointBins(const Description& description);

  Event centre_of(int bin) const;
  double volume() const;
  // Returns the centre of each bin that has events, with their weight.
  EventColumns merged(const EventColumns& events) const;

 private:
  const Description& description_;
  std::vector<int> bins_;  // [observable, and then any channel]
};

}  // namespace lockstep::engine::likelihood
