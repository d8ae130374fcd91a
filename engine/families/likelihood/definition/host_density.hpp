// A HostDensity evaluates a likelihood's density at one point, an event at a time on the host.
#pragma once

#include <memory>

#include "base/table/table.hpp"
#include "engine/families/likelihood/definition/description.hpp"
#include "engine/matrix.hpp"
#include "kernels/common/likelihood/toys.hpp"

namespace lockstep::engine::likelihood {

using Event = std::array<double, kernels::kMaxObservables>;

class HostDensity {
 public:
  // The description must outlive it.
  HostDensity(const Description& description, std::span<const double> point);

  // Returns the sum of the yields, or 1. The terms integrate to it.
  double total() const;
  double term(int index, const Event& event) const;
  double at(const Event& event) const;
  // Returns the term's integral over the events in which one observable lies in `range`.
  double integral_in(int index, int observable, Extent range) const;
  // Returns the smallest fraction that any sum leaves to its last PDF, or 1.
  double min_remainder() const;
  // Returns why it is not a density over all of the ranges, or an empty string.
  std::string density_error() const;

  // Returns the sum over the events of w^2 s s', where s is the gradient of an event's log density.
  Matrix squared_scores(const kernels::LikelihoodEvents& events) const;

  // These throw InputError if density_error() is not empty.
  std::unique_ptr<kernels::ToySource> source(uint64_t seed) const;
  Table generate(size_t count, uint64_t seed) const;

 private:
  void find_knots(kernels::ToySource& source) const;

  const Description& description_;
  const kernels::Formula& formula_;
  kernels::Density density_{};
};

// Returns the number of events in toy `index`.
size_t poisson_count(double mean, uint64_t seed, uint32_t index);

// Observed reads the observables' columns of a table, in their order.
class Observed {
 public:
  Observed(const Description& description, const Table& table);

  Event row(size_t index) const;
  bool is_missing(size_t index) const;
  bool is_inside(size_t index) const;

 private:
  const kernels::Formula& formula_;
  std::vector<const Column*> columns_;
};

}  // namespace lockstep::engine::likelihood
