// A Description is a likelihood as its study file gives it: observables, parameters and PDFs.
#pragma once

#include <span>

#include "base/node.hpp"
#include "kernels/common/likelihood/formula.hpp"

namespace lockstep::engine::likelihood {

constexpr const char* kFamilyName = "likelihood";

using Point = std::vector<double>;  // [free parameter]

struct FitParameter {
  struct Constraint {
    double mean, sigma;
  };

  Node node;  // It declares the parameter in the study file.
  std::optional<double> value;
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  bool is_fixed = false;
  std::optional<Constraint> constraint;
  bool is_used = false;
  bool is_width = false;  // Far beyond a width, such as a Gaussian's, the density is 0.

  const std::string& name() const { return node.name; }
  bool is_bounded() const { return std::isfinite(high - low); }
  double start() const;
  // Returns about how far a fit may have to move it.
  double scale() const;
};

struct Description {
  std::vector<Node> observables;
  std::vector<FitParameter> parameters;  // The free ones come first.
  Names species;                         // Only an extended likelihood has any.
  std::vector<int> species_of_term;
  Names pdf_keys;  // Each PDF has this key in the study file.
  kernels::Formula formula{};

  // Throws InputError, naming the place, unless the sections make a likelihood.
  static Description read(const Node& root);
  // Returns the sections that it was read from.
  Json json() const;

  bool is_extended() const { return !species.empty(); }
  size_t dimension() const { return formula.free; }
  std::span<const FitParameter> free() const { return std::span(parameters).first(dimension()); }
  Names observable_names() const { return names_of(observables); }
  // Returns each free parameter's constraint mean, or 0 if it has none.
  Point centres() const;
  // Throws InputError if a parameter has no `value`, which `purpose` needs.
  Point given_values(std::string_view purpose) const;

  Node sections;
};

struct PdfArgument {
  std::string name;
  bool is_positive, is_list, is_width;
};

struct PdfDeclaration {
  std::string name, help;
  std::vector<PdfArgument> arguments;  // They do not include x.
};

// The PDFs are in the order of kernels::Pdfs.
const std::vector<PdfDeclaration>& declared_pdfs();

// Reads `species` or `pdf`, once the description has its observables and parameters. It marks those
// that are used, and gives a width or a fraction the limits that it lacks.
void read_pdf_tree(const Node& root, Description& description);

struct Requests {
  std::vector<size_t> intervals, scans;  // They are indices of free parameters.
  int scan_points = 21;
  double scan_width = 3;  // A scan covers so many errors to each side.
  int toys = 0;
  std::optional<Point> truth;  // The toys are drawn at this point, or else at the fit.

  static Requests read(const Node& root, const Description& description);
  Json json(const Description& description) const;
};

}  // namespace lockstep::engine::likelihood
