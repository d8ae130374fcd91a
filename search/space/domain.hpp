// The values that one hyperparameter may take in a search.
#pragma once

#include <limits>
#include <memory>
#include <span>

#include "kernels/common/random/random_sequence.hpp"
#include "search/space/config.hpp"

namespace lockstep {

using Random = kernels::RandomSequence;

constexpr double kContinuous = std::numeric_limits<double>::infinity();

// One coordinate of a domain, from 0 to 1.
struct Axis {
  double values;  // that it is divided among, or kContinuous
  bool ordered;   // whether neighbours along it are alike
};

// A coordinate that has left its axis, turned back at the ends.
inline double reflected(double position) { return std::abs(std::remainder(position, 2.0)); }

class Domain;
using DomainPointer = std::shared_ptr<const Domain>;

class Domain {
 public:
  virtual ~Domain() = default;

  // The number of values, which may be past any integer type, or kContinuous.
  virtual double size() const = 0;
  // For a domain that is not continuous.
  virtual Value at(uint64_t index) const = 0;
  // What a grid visits, or null if that is every value. A range without a step gets `points`.
  virtual DomainPointer thinned(int /*points*/) const { return nullptr; }

  virtual Value sample(Random& random) const = 0;
  // Another value near `from`; `step` is the typical move as a share of the domain. Needs
  // size() > 1.
  virtual Value neighbour(const Value& from, double step, Random& random) const = 0;

  // The domain as a unit cube, in which uniform points are drawn as sample() draws. A fixed value
  // has no axes. locate() leaves the coordinates that the value does not use as they are.
  virtual std::vector<Axis> axes() const = 0;
  virtual Value at_point(std::span<const double> point) const = 0;
  virtual void locate(const Value& value, std::span<double> point) const = 0;

  // As in a study file.
  virtual Json json() const = 0;
};

struct Range {
  double low, high;
  double step;  // 0: every integer, or continuous
  bool log, integer;
};

// Repeated values count once.
DomainPointer make_choices(const std::vector<Value>& values);
// Needs low <= high, and low > 0 on a log scale.
DomainPointer make_range(const Range& range);
// Networks with any of these depths, and any of these widths in each layer.
DomainPointer make_architecture(DomainPointer depths, DomainPointer widths);

DomainPointer on_grid(const DomainPointer& domain, int points);

}  // namespace lockstep
