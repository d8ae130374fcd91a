// A formula describes a density as plain data. Nested sums and products are multiplied out into
// terms, each of which is a coefficient times one PDF of every observable.
#pragma once

#include "kernels/common/likelihood/derived.hpp"
#include "kernels/common/likelihood/pdfs.hpp"

namespace lockstep::kernels {

constexpr int kMaxObservables = 8;
constexpr int kMaxPdfs = 48;
constexpr int kMaxTerms = 64;
constexpr int kMaxFactors = 8;
constexpr int kMaxFree = 128;
constexpr int kMaxValues = 256;
constexpr int kMaxDerived = 128;  // Their indices among the values start at kMaxValues.
constexpr int kMaxSlots = 256;
constexpr int kMaxGaps = 7;
constexpr int kMaxCounts = 4096;  // All templates have so many bins together.
constexpr int kMaxShapeSteps =
    64;  // One expression has so many operations, and all four times that.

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

// These open intervals are left out of an observable's range, in rising order.
struct Gaps {
  int count;
  double low[kMaxGaps], high[kMaxGaps];

  LOCKSTEP_PORTABLE bool hold(double x) const {
    for (int i = 0; i < count; ++i) {
      if (x > low[i] && x < high[i]) return true;
    }
    return false;
  }
};

// A shape is a function of one observable, whose masses go into a table.
struct Shape {
  enum class Kind { kPdf, kTemplate, kExpression };
  // An expression's operand is an argument, x, an earlier step or, at -1 - i, the formula's value
  // i.
  static constexpr int kX = kMaxArguments;
  static constexpr int kFirstStep = kX + 1;

  Kind kind;
  int pdf;  // This is an index into Pdfs.
  int arguments;
  SlotRange items;  // These are its counts, or its steps.
  uint32_t
      varying;  // Bit k is set unless argument k is a constant, whose derivatives are left at 0.

  LOCKSTEP_PORTABLE bool varies(int argument) const { return (varying >> argument & 1) != 0; }
};

// This says how a Tabulated PDF gets its masses. The resolution's arguments follow the shape's.
struct TablePlan {
  Shape shape, resolution;
  bool convolves, is_smooth;
  int cells;
  int parts;   // Each cell is worked out in so many.
  int offset;  // Its numbers start here among those of all tables.

  // A convolution reaches so many parts, or half the range, to each side.
  LOCKSTEP_PORTABLE int reach() const { return cells * parts / 2; }
  LOCKSTEP_PORTABLE int shape_parts() const { return cells * parts + 2 * reach(); }
  LOCKSTEP_PORTABLE int resolution_parts() const { return 2 * reach() + 1; }
  // The PDF's masses are followed by a convolution's shape, and by its resolution twice.
  LOCKSTEP_PORTABLE int shape_at() const {
    return (1 + shape.arguments + resolution.arguments) * cells;
  }
  LOCKSTEP_PORTABLE int resolution_at() const {
    return shape_at() + (1 + shape.arguments) * shape_parts();
  }
  LOCKSTEP_PORTABLE int resolution_size() const {
    return (1 + resolution.arguments) * resolution_parts();
  }
  LOCKSTEP_PORTABLE int size() const {
    return convolves ? resolution_at() + 2 * resolution_size() : shape_at();
  }
};

// A conditional PDF's arguments are expressions of its slots and of another observable, such as the
// event's own resolution. It is normalised for each event.
struct Condition {
  int observable;
  int pdf, arguments;  // This is the kind of PDF, and the number of its own arguments.
  // Each argument has its steps among the shapes'. Without any, it is slot `first` of the PDF.
  SlotRange steps[kMaxArguments];
};

struct Formula {
  int observables, pdf_count, term_count;
  int free;          // The first `free` values are the fit's parameters.
  int value_count;   // This count includes the fixed values.
  int arguments;     // The PDFs have this many arguments in all.
  SlotRange yields;  // This is empty unless the likelihood is extended.
  double low[kMaxObservables], high[kMaxObservables];
  Gaps gaps[kMaxObservables];
  double values[kMaxValues];
  int derived_count;
  DerivedValue derived[kMaxDerived];
  double precisions[kMaxFree];  // Each is 1 / sigma^2 of a Gaussian constraint, or 0.
  int value_of[kMaxSlots];
  PdfNode pdfs[kMaxPdfs];
  Term terms[kMaxTerms];
  bool has_large_pdfs;
  int table_size;  // All tables have so many numbers.
  TablePlan tables[kMaxPdfs];
  Condition conditions[kMaxPdfs];
  DerivedValue shape_steps[4 * kMaxShapeSteps];
  double counts[kMaxCounts];

  LOCKSTEP_PORTABLE bool varies(int slot) const {
    return value_of[slot] < free || value_of[slot] >= kMaxValues;
  }
  LOCKSTEP_PORTABLE bool is_conditional(int index) const {
    return pdfs[index].kind == kConditionalPdf;
  }
  LOCKSTEP_PORTABLE int kind_of(int index) const {
    return is_conditional(index) ? conditions[index].pdf : pdfs[index].kind;
  }

  // `numbers` are those of all tables.
  LOCKSTEP_PORTABLE Support support(int index, const double* numbers) const {
    const PdfNode& pdf = pdfs[index];
    const TablePlan& plan = tables[index];
    return {low[pdf.observable],
            high[pdf.observable],
            is_conditional(index) ? conditions[index].arguments : pdf.arguments.count,
            plan.cells,
            plan.is_smooth,
            numbers + plan.offset};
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

}  // namespace lockstep::kernels
