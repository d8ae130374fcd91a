// This header fills the tables of templates, expressions, convolutions and binned PDFs.
#pragma once

#include "kernels/common/likelihood/formula.hpp"

namespace lockstep::kernels {

LOCKSTEP_PORTABLE Dual expression_at(const Formula& formula, SlotRange steps, const Dual* arguments,
                                     double x) {
  Dual results[kMaxShapeSteps];
  results[0] = 0;
  const auto operand = [&](int index) -> Dual {
    if (index < 0) return formula.values[-1 - index];
    if (index == Shape::kX) return x;
    return index < Shape::kX ? arguments[index] : results[index - Shape::kFirstStep];
  };
  Dual last = 0;
  for (int i = 0; i < steps.count; ++i) {
    const DerivedValue& step = formula.shape_steps[steps.first + i];
    const Dual left = operand(step.left);
    const Dual right = operand(step.right);
    const WithPartials found = apply(step.operation, left.value, right.value);
    last = results[i] = {found.value, found.tangent(left.derivative, right.derivative)};
  }
  return last;
}

// An expression takes Gauss's rule of two points on each of the `parts`.
LOCKSTEP_PORTABLE Dual shape_mass(const Formula& formula, const Shape& shape, const Dual* arguments,
                                  Support support, double from, double to, int parts) {
  constexpr double kGaussOffset = 0.28867513459481287;
  Dual mass = 0;
  support.arguments = shape.arguments;
  if (shape.kind == Shape::Kind::kExpression) {
    const double width = (to - from) / parts;
    for (int point = 0; point < 2 * parts; ++point) {
      const int part = point / 2;
      const double x =
          from + width * (part + 0.5 + (point % 2 == 0 ? -kGaussOffset : kGaussOffset));
      mass = mass + expression_at(formula, shape.items, arguments, x) * (width / 2);
    }
    return mass;
  }
  if (shape.kind == Shape::Kind::kTemplate) {
    if (to <= support.low || from >= support.high) return mass;
    support = {support.low,       support.high, 0,
               shape.items.count, false,        formula.counts + shape.items.first};
  }
  Pdfs::with(shape.pdf,
             [&]<class Pdf>(Pdf*) { mass = Pdf::integral(arguments, support, from, to); });
  return mass;
}

// Fills [value and arguments][cell], for equal cells from `first` on. Outside the range, a shape
// that is not defined counts as 0.
template <class Team>
LOCKSTEP_PORTABLE void fill_masses(Team& team, const Formula& formula, const Shape& shape,
                                   const double* arguments, Support support, double first,
                                   double width, int cells, int parts, double* masses) {
  team.for_each(cells, [&](int cell) {
    Dual duals[kMaxArguments] = {};
    for (int k = 0; k < shape.arguments; ++k) duals[k] = arguments[k];
    const double from = first + cell * width;
    const bool is_outside = from + width / 2 < support.low || from + width / 2 > support.high;
    for (int k = 0; k < greater(shape.arguments, 1); ++k) {
      if (k < shape.arguments) masses[(1 + k) * cells + cell] = 0;
      if (!shape.varies(k) && (k > 0 || shape.varying != 0)) continue;
      duals[k].derivative = 1;
      Dual mass = shape_mass(formula, shape, duals, support, from, from + width, parts);
      duals[k].derivative = 0;
      if (is_outside && !is_finite(mass.value)) mass = 0;
      masses[cell] = mass.value;
      if (shape.varies(k)) masses[(1 + k) * cells + cell] = mass.derivative;
    }
  });
}

LOCKSTEP_PORTABLE double dot_product(const double* a, const double* b, int count) {
  constexpr int kSums = 8;
  double sums[kSums] = {};
  int j = 0;
  for (; j + kSums <= count; j += kSums) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kSums; ++i) sums[i] += a[j + i] * b[j + i];
  }
  double total = 0;
  for (; j < count; ++j) total += a[j] * b[j];
  for (const double sum : sums) total += sum;
  return total;
}

// A resolution's masses have the variance of one part more than it has, which a second difference
// takes away. Its tails are left out where they are too small to change a sum.
template <class Team>
LOCKSTEP_PORTABLE void convolve(Team& team, const TablePlan& plan, double* table) {
  constexpr double kNegligible = 1e-18;
  const int width = plan.resolution_parts();
  const double* raw = table + plan.resolution_at();
  double* resolution = table + plan.resolution_at() + plan.resolution_size();
  double total = 0;
  team.for_each(plan.resolution_size(), [&](int i) {
    const bool is_inner = i % width > 0 && i % width < width - 1;
    const int mirrored = i + width - 1 - 2 * (i % width);
    resolution[mirrored] = raw[i] - (is_inner ? (raw[i - 1] + raw[i + 1] - 2 * raw[i]) / 24 : 0);
    total += i < width ? fabs(raw[i]) : 0;
  });
  const double least = kNegligible * team.sum(total);
  team.sync();
  int first = 0;
  int end = width;
  while (first < end && fabs(resolution[first]) < least) ++first;
  while (first < end && fabs(resolution[end - 1]) < least) --end;
  team.for_each(plan.shape_at(), [&](int i) {
    const int row = i / plan.cells;
    const int of_resolution = greater(row - plan.shape.arguments, 0);
    table[i] = 0;
    if (of_resolution > 0 ? !plan.resolution.varies(of_resolution - 1)
                          : row > 0 && !plan.shape.varies(row - 1)) {
      return;
    }
    const double* shape =
        row_of(table + plan.shape_at(), of_resolution > 0 ? 0 : row, plan.shape_parts());
    double sum = 0;
    for (int part = i % plan.cells * plan.parts; part < (i % plan.cells + 1) * plan.parts; ++part) {
      sum += dot_product(shape + part + first, row_of(resolution, of_resolution, width) + first,
                         end - first);
    }
    table[i] = sum;
  });
}

// Fills one PDF's table, and ends with a barrier.
template <class Team>
LOCKSTEP_PORTABLE void fill_table(Team& team, const Formula& formula, int index,
                                  const double* arguments, double* tables) {
  const TablePlan& plan = formula.tables[index];
  const Support support = formula.support(index, tables);
  double* table = tables + plan.offset;
  const double width =
      (support.high - support.low) / (plan.cells * (plan.convolves ? plan.parts : 1));
  struct Grid {
    const Shape* shape;
    const double* arguments;
    double first;
    int cells, at;
  };
  const double reach = plan.reach() * width;
  const Grid grids[] = {
      {&plan.shape, arguments, support.low, plan.cells, 0},
      {&plan.shape, arguments, support.low - reach, plan.shape_parts(), plan.shape_at()},
      {&plan.resolution, arguments + plan.shape.arguments, -reach - width / 2,
       plan.resolution_parts(), plan.resolution_at()}};
  LOCKSTEP_ROLLED
  for (int i = plan.convolves ? 1 : 0; i < (plan.convolves ? 3 : 1); ++i) {
    const Grid& grid = grids[i];
    fill_masses(team, formula, *grid.shape, grid.arguments, support, grid.first, width, grid.cells,
                plan.convolves ? 1 : plan.parts, table + grid.at);
  }
  team.sync();
  if (plan.convolves) convolve(team, plan, table);
  team.sync();
}

}  // namespace lockstep::kernels
