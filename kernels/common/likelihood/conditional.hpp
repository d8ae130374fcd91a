// This header evaluates a PDF whose arguments follow another observable of the event.
#pragma once

#include "kernels/common/likelihood/density.hpp"

namespace lockstep::kernels {

struct ScalarMath {
  LOCKSTEP_PORTABLE static double exp(double x) { return ::exp(x); }
  LOCKSTEP_PORTABLE static double log(double x) { return ::log(x); }
  LOCKSTEP_PORTABLE static double sqrt(double x) { return ::sqrt(x); }
  LOCKSTEP_PORTABLE static double reciprocal(double x) { return 1 / x; }
};

// Writes the PDF's own arguments at this value of its condition, with their derivatives by one
// slot.
LOCKSTEP_PORTABLE void arguments_given(const Formula& formula, const Density& density, int index,
                                       double condition, int slot, Dual* arguments) {
  const Condition& plan = formula.conditions[index];
  Dual slots[kMaxArguments] = {};
  gather_arguments(formula, density, formula.pdfs[index], slots);
  slots[slot].derivative = 1;
  for (int j = 0; j < plan.arguments; ++j) {
    const SlotRange steps = plan.steps[j];
    arguments[j] =
        steps.count == 0 ? slots[steps.first] : expression_at(formula, steps, slots, condition);
  }
}

// Returns the normalised density, and its derivative by a slot. Both are 0 where there is none.
LOCKSTEP_PORTABLE Dual conditional_density(const Formula& formula, const Density& density,
                                           int index, double x, double condition, int slot) {
  const Support support = formula.support(index, nullptr);
  Dual duals[kMaxArguments] = {};
  arguments_given(formula, density, index, condition, slot, duals);
  double arguments[kMaxArguments] = {};
  for (int j = 0; j < support.arguments; ++j) arguments[j] = duals[j].value;
  double gradient[kMaxArguments + 1] = {};
  Dual value = 0;
  Pdfs::with(formula.kind_of(index), [&]<class Pdf>(Pdf*) {
    const Pdf pdf = Pdf::of(arguments, support);
    value = pdf.template value<ScalarMath>(x);
    pdf.template add_gradient<ScalarMath>(x, value.value, 1.0, gradient);
  });
  for (int j = 0; j < support.arguments; ++j) value.derivative += gradient[j] * duals[j].derivative;
  const Dual integral = integrate(formula, density, index, duals, support.low, support.high);
  return integral.value > 0 && is_finite(value.value / integral.value) ? value / integral : 0;
}

}  // namespace lockstep::kernels
