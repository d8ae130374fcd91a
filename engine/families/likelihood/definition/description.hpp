// A Description is a likelihood as its study file gives it: observables, parameters and PDFs.
#pragma once

#include <span>

#include "base/node.hpp"
#include "base/table/table.hpp"
#include "kernels/common/likelihood/formula.hpp"

namespace lockstep::engine::likelihood {

constexpr const char* kFamilyName = "likelihood";

constexpr int kMaxCells =
    4096;  // An observable has at most so many bins, and a table so many cells.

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

// This is a parameter that is a formula of others.
struct DerivedParameter {
  std::string name;
  Node formula;
  int value = -1;  // Reading the formula gives it this index among the values.
};

struct Channel {
  std::string name;
  Node cut;
};

// This is the PDF of a condition that the study gives none.
struct ConditionHistogram {
  int observable, channel;
  kernels::SlotRange counts;
};

struct Description {
  std::vector<Node> observables;
  std::vector<Channel>
      channels;           // If there are any, an event's channel is the formula's last observable.
  std::vector<int> bins;  // Each observable has so many, or 0.
  std::vector<FitParameter> parameters;  // The free ones come first.
  std::vector<DerivedParameter> derived;
  Names species;  // Only an extended likelihood has any.
  std::vector<int> species_of_term, channel_of_species;
  Names pdf_keys;                              // Each PDF has this key in the study file.
  std::vector<ConditionHistogram> histograms;  // They are flat until they are filled.
  kernels::Formula formula{};

  // Throws InputError, naming the place, unless the sections make a likelihood.
  static Description read(const Node& root);
  // Sets the counts of all histograms, one after another.
  void fill_histograms(std::span<const double> counts);
  // Returns the sections that it was read from, and any such counts.
  Json json() const;

  bool is_extended() const { return !species.empty(); }
  size_t dimension() const { return formula.free; }
  std::span<const FitParameter> free() const { return std::span(parameters).first(dimension()); }
  Names observable_names() const { return names_of(observables); }
  // Returns what it reads of an event: the observables, and then each channel's cut.
  std::vector<Node> features() const;
  // Returns the bins of all observables and channels together, or 0 unless the events can be merged
  // into them.
  int bin_count() const;
  // Returns the number of equal steps in which some PDF of the observable is flat, or 0.
  int steps_of(int observable) const;
  // A model without channels counts as having one.
  int channel_count() const { return std::max(static_cast<int>(channels.size()), 1); }
  int channel_of(std::span<const double> event) const {
    return channels.empty() ? 0 : static_cast<int>(event[observables.size()]);
  }
  int channel_of_term(int term) const {
    return channels.empty() ? 0 : channel_of_species[species_of_term[term]];
  }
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

// Reads `species`, `channels` or `pdf`, once the description has its observables and parameters. It
// marks those that are used, and gives a width or a fraction the limits that it lacks.
void read_pdf_tree(const Node& root, Description& description);

}  // namespace lockstep::engine::likelihood
