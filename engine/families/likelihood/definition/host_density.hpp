// A HostDensity evaluates a likelihood's density at one point, an event at a time on the host.
#pragma once

#include <map>
#include <memory>

#include "engine/families/likelihood/definition/events.hpp"
#include "engine/matrix.hpp"
#include "kernels/common/likelihood/toys.hpp"

namespace lockstep::engine::likelihood {

class HostDensity {
 public:
  // The description must outlive it.
  HostDensity(const Description& description, std::span<const double> point);

  // Returns the sum of the yields, or 1. The terms integrate to it.
  double total() const;
  double term(int index, const Event& event) const;
  double at(const Event& event) const;
  // Returns each species' density, without its yield.
  std::vector<double> species_at(const Event& event) const;
  // Returns the term's integral over the events in which one observable lies in `range`.
  double integral_in(int index, int observable, Extent range, bool includes_gaps = false) const;
  // Returns the term's integral over the observables' whole extents, with their gaps.
  double integral_with_gaps(int index) const;
  // These two take an index among the formula's values.
  double value(int index) const { return density_.values[index]; }
  Point gradient_of(int index) const;
  // Returns the smallest fraction that any sum leaves to its last PDF, or 1.
  double min_remainder() const;
  // Returns why it is not a density over all of the ranges, or an empty string.
  std::string density_error() const;
  // Returns the keys of the smooth PDFs whose cells are too wide for their shape.
  Names unresolved_pdfs() const;

  // Returns the sum over the events of w^2 s s', where s is the gradient of an event's log density.
  Matrix squared_scores(const EventColumns& events) const;

  // These throw InputError if density_error() is not empty.
  std::shared_ptr<const kernels::ToySource> source(uint64_t seed) const;
  Table generate(size_t count, uint64_t seed) const;
  // Returns Asimov data: weighted points that integrate the density, times `scale`.
  EventColumns expected_events(double scale) const;

 private:
  // Returns a term's density, normalised to 1.
  double shape_of(int index, const Event& event) const;
  kernels::EventPdf pdf_given(int index, double condition) const;
  kernels::EventPdf pdf_within_range(int index, double level) const;
  double fraction_in(int term, int observable, Extent range, bool includes_gaps) const;
  // Returns a PDF's quantiles at even steps from 0 to 1.
  std::vector<double> quantiles_of(int index, int steps) const;
  EventColumns expected_in_bins(double scale) const;
  void find_knots(kernels::ToySource& source) const;

  const Description& description_;
  const kernels::Formula& formula_;
  std::shared_ptr<std::vector<double>> tables_;
  kernels::Density density_{};
  std::map<int, std::vector<double>> quantiles_;  // These belong to the PDFs of conditions.
};

// Returns the number of events in toy `index`.
size_t poisson_count(double mean, uint64_t seed, uint32_t index);

}  // namespace lockstep::engine::likelihood
