// This header evaluates a formula at one point of its parameters, and differentiates sums over
// events.
#pragma once

#include <cstring>

#include "kernels/common/likelihood/tables.hpp"

namespace lockstep::kernels {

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

  double values[kMaxValues + kMaxDerived];
  WithPartials derived[kMaxDerived];
  const double* tables;  // These are the numbers of all tables, in the memory of its device.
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

// Tangents are the derivatives of all values by one free parameter.
class Tangents {
 public:
  LOCKSTEP_PORTABLE Tangents(const Formula& formula, const Density& density, int parameter)
      : parameter_(parameter) {
    for (int i = 0; i < formula.derived_count; ++i) {
      derived_[i] =
          density.derived[i].tangent(of(formula.derived[i].left), of(formula.derived[i].right));
    }
  }

  LOCKSTEP_PORTABLE double of(int value) const {
    if (value >= kMaxValues) return derived_[value - kMaxValues];
    return value == parameter_ ? 1 : 0;
  }

 private:
  int parameter_;
  double derived_[kMaxDerived];
};

template <class T>
LOCKSTEP_PORTABLE T integrate_with_gaps(const Formula& formula, const Density& density, int index,
                                        const T* arguments, double from, double to) {
  T integral = 0;
  Pdfs::with(formula.kind_of(index), [&]<class Pdf>(Pdf*) {
    integral = Pdf::integral(arguments, formula.support(index, density.tables), from, to);
  });
  return integral;
}

// It leaves out the gaps.
template <class T>
LOCKSTEP_PORTABLE T integrate(const Formula& formula, const Density& density, int index,
                              const T* arguments, double from, double to) {
  const Gaps& gaps = formula.gaps[formula.pdfs[index].observable];
  T integral = 0;
  LOCKSTEP_ROLLED
  for (int i = 0; i <= gaps.count; ++i) {
    const double first = i == 0 ? from : greater(from, gaps.high[i - 1]);
    const double last = i == gaps.count ? to : lesser(to, gaps.low[i]);
    if (first < last) {
      integral = integral + integrate_with_gaps(formula, density, index, arguments, first, last);
    }
  }
  return integral;
}

template <class T>
LOCKSTEP_PORTABLE void gather_arguments(const Formula& formula, const Density& density,
                                        const PdfNode& node, T* arguments) {
  for (int i = 0; i < node.arguments.count; ++i) {
    arguments[i] = density.values[formula.value_of[node.arguments.first + i]];
  }
}

// Tells a density that its tables have been copied to another place.
LOCKSTEP_PORTABLE void move_tables(const Formula& formula, const double* tables, Density& density) {
  density.tables = tables;
  for (int index = 0; index < formula.pdf_count; ++index) {
    if (formula.pdfs[index].kind != kTabulatedPdf) continue;
    const Tabulated pdf = Tabulated::of(nullptr, formula.support(index, tables));
    memcpy(density.pdfs[index].bytes, &pdf, sizeof pdf);
  }
}

// Each of them may depend on those before it, so one thread computes them all.
template <class Team>
LOCKSTEP_PORTABLE void set_derived_values(Team& team, const Formula& formula, Density& density) {
  for (int i = 0; i < formula.derived_count && team.leads(); ++i) {
    const DerivedValue& one = formula.derived[i];
    density.derived[i] = apply(one.operation, density.values[one.left], density.values[one.right]);
    density.values[kMaxValues + i] = density.derived[i].value;
  }
  if (formula.derived_count > 0) team.sync();
}

// Evaluates the formula at `point`, and ends with a barrier. `tables` has room for
// Formula::table_size numbers.
template <class Team>
LOCKSTEP_PORTABLE void set_density(Team& team, const Formula& formula, const double* point,
                                   Density& density, double* tables) {
  if (team.leads()) density.tables = tables;
  team.for_each(formula.value_count, [&](int i) {
    density.values[i] = i < formula.free ? point[i] : formula.values[i];
  });
  team.sync();
  set_derived_values(team, formula, density);
  for (int index = 0; index < formula.pdf_count && formula.table_size > 0; ++index) {
    if (formula.pdfs[index].kind != kTabulatedPdf) continue;
    double arguments[kMaxArguments] = {};
    gather_arguments(formula, density, formula.pdfs[index], arguments);
    fill_table(team, formula, index, arguments, tables);
  }
  double failures = 0;
  team.for_each(formula.pdf_count, [&](int index) {
    const PdfNode& node = formula.pdfs[index];
    if (formula.is_conditional(index)) {
      density.integrals[index] = 1;
      for (int i = 0; i < node.arguments.count; ++i) {
        density.log_integral_derivatives[node.arguments.first + i] = 0;
      }
      return;
    }
    const Support support = formula.support(index, tables);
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
      const Dual found = integrate(formula, density, index, duals, support.low, support.high);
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
                                                 const double* sums, const Tangents& tangents) {
  double derivative = 0;
  for (int index = 0; index < formula.pdf_count; ++index) {
    const PdfNode& pdf = formula.pdfs[index];
    for (int slot = pdf.arguments.first; slot < pdf.arguments.first + pdf.arguments.count; ++slot) {
      const double tangent = tangents.of(formula.value_of[slot]);
      if (tangent == 0) continue;
      derivative += tangent * sums[Formula::argument_sum(slot)];
      for (int t = 0; t < formula.term_count && density.is_normalised; ++t) {
        if ((pdf.terms >> t & 1) == 0) continue;
        derivative -= tangent * density.log_integral_derivatives[slot] * density.coefficients[t] *
                      sums[formula.term_sum(t)];
      }
    }
  }
  return derivative;
}

// Returns the derivative, by a free parameter, of the log densities that a pass has summed.
LOCKSTEP_PORTABLE double derivative_from_sums(const Formula& formula, const Density& density,
                                              const double* sums, const Tangents& tangents) {
  double derivative = derivative_through_pdfs(formula, density, sums, tangents);
  for (int t = 0; t < formula.term_count && density.is_normalised; ++t) {
    const Term& term = formula.terms[t];
    for (int f = 0; f < term.factor_count; ++f) {
      const TermFactor& factor = term.factors[f];
      for (int slot = factor.slots.first; slot < factor.slots.first + factor.slots.count; ++slot) {
        const double tangent = tangents.of(formula.value_of[slot]);
        if (tangent == 0) continue;
        derivative += (factor.is_remainder ? -tangent : tangent) * sums[formula.term_sum(t)] *
                      density.weight_of(formula, term, f) / density.integral_of(formula, term);
      }
    }
  }
  return derivative;
}

}  // namespace lockstep::kernels
