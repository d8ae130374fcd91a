// A formula describes a density as plain data. Nested sums and products are multiplied out into
// terms, each of which is a coefficient times one PDF of every observable.
#pragma once

#include <cstring>

#include "kernels/common/likelihood/pdfs.hpp"

namespace lockstep::kernels {

constexpr int kMaxObservables = 8;
constexpr int kMaxPdfs = 48;
constexpr int kMaxTerms = 64;
constexpr int kMaxFactors = 8;
constexpr int kMaxFree = 128;
constexpr int kMaxValues = 256;
constexpr int kMaxSlots = 256;

// A slot is one occurrence of a value in the formula. The PDFs' arguments have the first slots.
struct SlotRange {
  int first, count;
};

struct PdfNode {
  int kind;  // This is an index into Pdfs.
  int observable;
  SlotRange arguments;
  uint64_t terms;  // Bit t is set if the PDF is in term t.
};

// A factor is a yield, a fraction, or the remainder 1 - (the sum of the fractions).
struct TermFactor {
  SlotRange slots;
  bool is_remainder;
};

struct Term {
  uint64_t pdfs;  // Byte o holds the index of observable o's PDF.
  int factor_count;
  TermFactor factors[kMaxFactors];

  LOCKSTEP_PORTABLE int pdf(int observable) const {
    return static_cast<int>(pdfs >> 8 * observable & 0xFF);
  }
};

struct Formula {
  int observables, pdf_count, term_count;
  int free;          // The first `free` values are the fit's parameters.
  int value_count;   // This count includes the fixed values.
  int arguments;     // The PDFs have this many arguments in all.
  SlotRange yields;  // This is empty unless the likelihood is extended.
  double low[kMaxObservables], high[kMaxObservables];
  double values[kMaxValues];
  double precisions[kMaxFree];  // Each is 1 / sigma^2 of a Gaussian constraint, or 0.
  int value_of[kMaxSlots];
  PdfNode pdfs[kMaxPdfs];
  Term terms[kMaxTerms];

  LOCKSTEP_PORTABLE Support support(const PdfNode& pdf) const {
    return {low[pdf.observable], high[pdf.observable], pdf.arguments.count};
  }

  // A pass over events sums the log density, the events where that does not exist, and the
  // derivatives by each argument and by each term's coefficient.
  static constexpr int kLogSum = 0;
  static constexpr int kBadEvents = 1;
  LOCKSTEP_PORTABLE static int argument_sum(int slot) { return 2 + slot; }
  LOCKSTEP_PORTABLE int term_sum(int term) const { return 2 + arguments + term; }
  LOCKSTEP_PORTABLE int sums() const { return term_sum(term_count); }
};

constexpr int kMaxSums = 2 + kMaxSlots + kMaxTerms;

// A density is a formula evaluated at one point of its parameters.
struct Density {
  struct Storage {
    alignas(double) unsigned char bytes[(kMaxArguments + 4) * sizeof(double)];

    template <class Pdf>
    LOCKSTEP_PORTABLE const Pdf& as() const {
      static_assert(sizeof(Pdf) <= sizeof(Storage));
      return *reinterpret_cast<const Pdf*>(this);
    }
  };

  double values[kMaxValues];
  Storage pdfs[kMaxPdfs];
  double integrals[kMaxPdfs];
  double log_integral_derivatives[kMaxSlots];  // Each is d log(integral) / d argument.
  double coefficients[kMaxTerms];              // Each is a term's weight over its integral.
  bool is_normalised;                          // Every integral is a positive number.

  LOCKSTEP_PORTABLE double sum_of(const Formula& formula, SlotRange slots) const {
    double sum = 0;
    for (int i = 0; i < slots.count; ++i) sum += values[formula.value_of[slots.first + i]];
    return sum;
  }

  // Returns the product of a term's factors, leaving out the one at index `without`.
  LOCKSTEP_PORTABLE double weight_of(const Formula& formula, const Term& term,
                                     int without = -1) const {
    double weight = 1;
    for (int f = 0; f < term.factor_count; ++f) {
      const double sum = sum_of(formula, term.factors[f].slots);
      if (f != without) weight *= term.factors[f].is_remainder ? 1 - sum : sum;
    }
    return weight;
  }

  LOCKSTEP_PORTABLE double integral_of(const Formula& formula, const Term& term) const {
    double product = 1;
    for (int o = 0; o < formula.observables; ++o) product *= integrals[term.pdf(o)];
    return product;
  }
};

template <class T>
LOCKSTEP_PORTABLE T integrate(const Formula& formula, const PdfNode& node, const T* arguments,
                              double from, double to) {
  T integral = 0;
  Pdfs::with(node.kind, [&]<class Pdf>(Pdf*) {
    integral = Pdf::integral(arguments, formula.support(node), from, to);
  });
  return integral;
}

template <class T>
LOCKSTEP_PORTABLE void gather_arguments(const Formula& formula, const Density& density,
                                        const PdfNode& node, T* arguments) {
  for (int i = 0; i < node.arguments.count; ++i) {
    arguments[i] = density.values[formula.value_of[node.arguments.first + i]];
  }
}

// Evaluates the formula at `point`, and ends with a barrier.
template <class Team>
LOCKSTEP_PORTABLE void set_density(Team& team, const Formula& formula, const double* point,
                                   Density& density) {
  team.for_each(formula.value_count, [&](int i) {
    density.values[i] = i < formula.free ? point[i] : formula.values[i];
  });
  team.sync();
  double failures = 0;
  team.for_each(formula.pdf_count, [&](int index) {
    const PdfNode& node = formula.pdfs[index];
    const Support support = formula.support(node);
    double arguments[kMaxArguments] = {};
    gather_arguments(formula, density, node, arguments);
    Pdfs::with(node.kind, [&]<class Pdf>(Pdf*) {
      const Pdf pdf = Pdf::of(arguments, support);
      memcpy(density.pdfs[index].bytes, &pdf, sizeof pdf);
    });
    Dual duals[kMaxArguments] = {};
    gather_arguments(formula, density, node, duals);
    double integral = 0;
    for (int i = 0; i < greater(support.arguments, 1); ++i) {
      duals[i].derivative = 1;
      const Dual found = integrate(formula, node, duals, support.low, support.high);
      duals[i].derivative = 0;
      integral = found.value;
      if (i < support.arguments) {
        density.log_integral_derivatives[node.arguments.first + i] = found.derivative / found.value;
      }
    }
    density.integrals[index] = integral;
    failures += integral > 0 && is_finite(integral) ? 0 : 1;
  });
  const bool is_normalised = team.sum(failures) == 0;
  team.for_each(formula.term_count, [&](int t) {
    const Term& term = formula.terms[t];
    density.coefficients[t] =
        is_normalised ? density.weight_of(formula, term) / density.integral_of(formula, term) : 0;
  });
  if (team.leads()) density.is_normalised = is_normalised;
  team.sync();
}

LOCKSTEP_PORTABLE double derivative_through_pdfs(const Formula& formula, const Density& density,
                                                 const double* sums, int value) {
  double derivative = 0;
  for (int index = 0; index < formula.pdf_count; ++index) {
    const PdfNode& pdf = formula.pdfs[index];
    for (int slot = pdf.arguments.first; slot < pdf.arguments.first + pdf.arguments.count; ++slot) {
      if (formula.value_of[slot] != value) continue;
      derivative += sums[Formula::argument_sum(slot)];
      for (int t = 0; t < formula.term_count && density.is_normalised; ++t) {
        if ((pdf.terms >> t & 1) == 0) continue;
        derivative -= density.log_integral_derivatives[slot] * density.coefficients[t] *
                      sums[formula.term_sum(t)];
      }
    }
  }
  return derivative;
}

// Returns the derivative, by a free value, of the log densities that a pass has summed.
LOCKSTEP_PORTABLE double derivative_from_sums(const Formula& formula, const Density& density,
                                              const double* sums, int value) {
  double derivative = derivative_through_pdfs(formula, density, sums, value);
  for (int t = 0; t < formula.term_count && density.is_normalised; ++t) {
    const Term& term = formula.terms[t];
    for (int f = 0; f < term.factor_count; ++f) {
      const TermFactor& factor = term.factors[f];
      for (int slot = factor.slots.first; slot < factor.slots.first + factor.slots.count; ++slot) {
        if (formula.value_of[slot] != value) continue;
        derivative += (factor.is_remainder ? -1 : 1) * sums[formula.term_sum(t)] *
                      density.weight_of(formula, term, f) / density.integral_of(formula, term);
      }
    }
  }
  return derivative;
}

}  // namespace lockstep::kernels
