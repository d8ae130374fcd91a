// A likelihood as its study file describes it: observables, parameters and PDFs.
#pragma once

#include <span>

#include "base/node.hpp"
#include "kernels/common/likelihood/formula.hpp"

namespace lockstep::likelihood {

constexpr const char* kFamilyName = "likelihood";

using Point = std::vector<double>;  // a value for each free parameter

struct FitParameter {
  struct Constraint {
    double mean, sigma;
  };

  Node node;  // its declaration
  std::optional<double> value;
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  bool is_fixed = false;
  std::optional<Constraint> constraint;
  bool is_used = false;
  bool sets_reach = false;  // as a Gaussian's width does, far beyond which the density is 0

  const std::string& name() const { return node.name; }
  bool is_bounded() const { return std::isfinite(high - low); }
  double start() const;
  // About how far it may have to go.
  double scale() const;
};

struct Description {
  std::vector<Node> observables;
  std::vector<FitParameter> parameters;  // the free ones first
  Names species;                         // none unless it is extended
  std::vector<int> species_of_term;
  Names pdf_places;  // where each stands in the study file
  kernels::Formula formula{};

  // Throws InputError, naming the place, unless the sections make a likelihood.
  static Description read(const Node& root);
  // What it was read from.
  Json json() const;

  bool is_extended() const { return !species.empty(); }
  size_t dimension() const { return formula.free; }
  std::span<const FitParameter> free() const { return std::span(parameters).first(dimension()); }
  Names observable_names() const { return names_of(observables); }
  // The constraints' means, and 0 without one.
  Point centres() const;
  // Throws InputError if a parameter has no `value`, which `purpose` needs.
  Point given_values(std::string_view purpose) const;

  Node sections;
};

}  // namespace lockstep::likelihood
