// A domain is the set of values that one hyperparameter may take in a search.
#pragma once

#include <limits>
#include <memory>
#include <span>

#include "kernels/common/random/random_sequence.hpp"
#include "search/space/config.hpp"

namespace lockstep::search {

using Random = kernels::RandomSequence;

constexpr double kContinuous = std::numeric_limits<double>::infinity();

// An axis is one coordinate of a domain, and runs from 0 to 1.
struct Axis {
  double values;  // It is divided among this many values, or is kContinuous.
  bool ordered;   // If so, neighbours along it are alike.
};

// Reflects a coordinate at 0 and 1 until it lies between them.
inline double reflected(double position) { return std::abs(std::remainder(position, 2.0)); }

class Domain;
using DomainPointer = std::shared_ptr<const Domain>;

class Domain {
 public:
  virtual ~Domain() = default;

  // Returns the number of values, which may exceed any integer type, or kContinuous.
  virtual double size() const = 0;
  // The domain must not be continuous.
  virtual Value at(uint64_t index) const = 0;
  // Returns what a grid visits, or null for all values. A range without a step gets `points`.
  virtual DomainPointer discretised(int /*points*/) const { return nullptr; }

  virtual Value sample(Random& random) const = 0;
  // Returns another value near `from`, and so needs size() > 1. `step` is the typical move as a
  // fraction of the domain.
  virtual Value neighbour(const Value& from, double step, Random& random) const = 0;

  // These map the domain to a unit cube, whose uniform points are distributed like sample(). A
  // fixed value has no axes. locate() leaves the coordinates that the value does not use as they
  // are.
  virtual std::vector<Axis> axes() const = 0;
  virtual Value at_point(std::span<const double> point) const = 0;
  virtual void locate(const Value& value, std::span<double> point) const = 0;

  // Returns the domain as a study file would give it.
  virtual Json json() const = 0;
};

struct Range {
  double low, high;
  double step;  // A step of 0 means every integer, or every real number.
  bool log, integer;
};

// Repeated values count once.
DomainPointer make_choices(const std::vector<Value>& values);
// The range needs low <= high, and low > 0 on a log scale.
DomainPointer make_range(const Range& range);
// Returns the networks with any of these depths, and any of these widths in each layer.
DomainPointer make_architecture(DomainPointer depths, DomainPointer widths);

DomainPointer on_grid(const DomainPointer& domain, int points);

}  // namespace lockstep::search
