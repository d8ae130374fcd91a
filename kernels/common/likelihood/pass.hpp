// LikelihoodPass sums a formula's log density and derivatives over a batch of events.
//
// A batch is kSize numbers of type Lanes: vectors of events on a CPU, or single ones in a GPU's
// thread. The formula is read once for all of them. A batch provides Lanes, Math, kSize and these:
//
//   Lanes load(int column, int i) loads an observable or, after those, the weights.
//   Lanes& value(int pdf, int i) returns the storage for a PDF's values.
//   void add(int index, Lanes) adds to a running sum, which starts at 0. Formula numbers the sums.
#pragma once

#include "kernels/common/likelihood/conditional.hpp"

namespace lockstep::kernels {

struct CompiledPdf {
  PdfNode node;
  Density::Storage storage;
};

struct CompiledTerm {
  uint64_t pdfs;  // This is Term::pdfs.
  double coefficient;

  // Removes one observable's byte, and moves the later ones down.
  LOCKSTEP_PORTABLE uint64_t pdfs_without(int observable) const {
    const uint64_t earlier = (uint64_t{1} << 8 * observable) - 1;
    return (pdfs & earlier) | (pdfs >> 8 & ~earlier);
  }
};

// This packs together all that a pass reads of a formula and its density.
struct CompiledFormula {
  int observables, pdf_count, term_count, first_term_sum;
  const CompiledPdf* pdfs;
  const CompiledTerm* terms;
  const Formula* source;  // Only conditional PDFs read these two.
  const Density* density;

  // Fills the two arrays, and ends with a barrier.
  template <class Team>
  LOCKSTEP_PORTABLE static CompiledFormula of(Team& team, const Formula& formula,
                                              const Density& density, CompiledPdf* pdfs,
                                              CompiledTerm* terms) {
    team.for_each(formula.pdf_count, [&](int i) { pdfs[i] = {formula.pdfs[i], density.pdfs[i]}; });
    team.for_each(formula.term_count, [&](int t) {
      terms[t] = {formula.terms[t].pdfs, density.coefficients[t]};
    });
    team.sync();
    const int first_sum = formula.term_sum(0);
    return {formula.observables,
            formula.pdf_count,
            formula.term_count,
            first_sum,
            pdfs,
            terms,
            &formula,
            &density};
  }
};

// Adds a term and carries the rounding error along (Knuth's two-sum).
template <class T>
LOCKSTEP_PORTABLE void add_compensated(T& sum, T& error, T term) {
  const T total = sum + term;
  const T taken = total - sum;
  error += (sum - (total - taken)) + (term - taken);
  sum = total;
}

// Where the density is negative there is no likelihood. A pass with a penalty scale above 0 sums a
// penalty instead: how far the density, times that scale, and each PDF fall below 0.
template <class Batch, bool kHasLargePdfs = true>
class LikelihoodPass {
 public:
  using Lanes = typename Batch::Lanes;
  using Math = typename Batch::Math;

  LOCKSTEP_PORTABLE LikelihoodPass(const CompiledFormula& formula, double penalty_scale,
                                   Batch& batch)
      : formula_(formula), penalty_scale_(penalty_scale), batch_(batch) {}

  // Adds the events that the batch now loads.
  LOCKSTEP_PORTABLE void add_batch() {
    evaluate_pdfs();
    Lanes adjoints[kSize] = {};
    Lanes parts[kSize];
    for (int t = 0; t < formula_.term_count; ++t) {
      multiply(formula_.terms[t].pdfs, formula_.observables, formula_.terms[t].coefficient, parts);
      each([&](int i) LOCKSTEP_INLINED { adjoints[i] += parts[i]; });
    }
    if (penalty_scale_ > 0) {
      add_penalties(adjoints);
    } else {
      add_logarithms(adjoints);
    }
    for (int t = 0; t < formula_.term_count; ++t) {
      multiply(formula_.terms[t].pdfs, formula_.observables, 1, parts);
      Lanes sum{};
      each([&](int i) LOCKSTEP_INLINED { sum += adjoints[i] * parts[i]; });
      batch_.add(formula_.first_term_sum + t, sum);
    }
    for (int index = 0; index < formula_.pdf_count; ++index) differentiate(index, adjoints);
  }

  LOCKSTEP_PORTABLE void finish() {
    batch_.add(Formula::kLogSum, logarithms_ + error_);
    batch_.add(Formula::kBadEvents, bad_);
  }

 private:
  static constexpr int kSize = Batch::kSize;
  static constexpr double kMinDensity = 1e-290;  // Its inverse can still be summed.

  template <class Visit>
  LOCKSTEP_PORTABLE static void each(Visit visit) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kSize; ++i) visit(i);
  }

  template <class Visit>
  LOCKSTEP_PORTABLE static void with_pdf(int kind, Visit visit) {
    Pdfs::with(kind, [&]<class Pdf>(Pdf* pdf) LOCKSTEP_INLINED {
      if constexpr (kHasLargePdfs || !kIsLargePdf<Pdf>) visit(pdf);
    });
  }

  LOCKSTEP_PORTABLE void load(int column, Lanes* to) const {
    each([&](int i) LOCKSTEP_INLINED { to[i] = batch_.load(column, i); });
  }

  // Each PDF's events are loaded while the one before it is worked out.
  LOCKSTEP_PORTABLE void evaluate_pdfs() {
    Lanes next[kSize];
    load(formula_.pdfs[0].node.observable, next);
    for (int index = 0; index < formula_.pdf_count; ++index) {
      Lanes x[kSize];
      each([&](int i) LOCKSTEP_INLINED { x[i] = next[i]; });
      const bool is_last = index + 1 == formula_.pdf_count;
      load(is_last ? formula_.observables : formula_.pdfs[index + 1].node.observable, next);
      if (kHasLargePdfs && formula_.pdfs[index].node.kind == kConditionalPdf) {
        each([&](int i) LOCKSTEP_INLINED {
          batch_.value(index, i) = conditional(index, x[i], i, 0, &Dual::value);
        });
      }
      with_pdf(formula_.pdfs[index].node.kind, [&]<class Pdf>(Pdf*) LOCKSTEP_INLINED {
        const auto& pdf = formula_.pdfs[index].storage.template as<Pdf>();
        Lanes values[kSize];
        LOCKSTEP_UNROLL_ON_GPU
        for (int i = 0; i < kSize; ++i) values[i] = pdf.template value<Math>(x[i]);
        each([&](int i) LOCKSTEP_INLINED { batch_.value(index, i) = values[i]; });
      });
    }
    each([&](int i) LOCKSTEP_INLINED { weights_[i] = next[i]; });
  }

  // Returns a conditional PDF's values, or their derivatives by a slot.
  LOCKSTEP_PORTABLE Lanes conditional(int index, Lanes x, int i, int slot,
                                      double Dual::*part) const {
    Lanes conditions = batch_.load(formula_.source->conditions[index].observable, i);
    Lanes found{};
    for (int k = 0; k < kLanes<Lanes>; ++k) {
      lane(found, k) = conditional_at(*formula_.source, *formula_.density, index, lane(x, k),
                                      lane(conditions, k), slot).*
                       part;
    }
    return found;
  }

  LOCKSTEP_OUT_OF_LINE static Dual conditional_at(const Formula& formula, const Density& density,
                                                  int index, double x, double condition, int slot) {
    return conditional_density(formula, density, index, x, condition, slot);
  }

  // Multiplies a factor by `count` PDFs, whose indices are packed as in Term::pdfs.
  LOCKSTEP_PORTABLE void multiply(uint64_t pdfs, int count, double factor, Lanes* products) {
    each([&](int i) LOCKSTEP_INLINED { products[i] = factor - Lanes{}; });
    const auto take = [&](int byte) LOCKSTEP_INLINED {
      const auto index = static_cast<int>(pdfs >> 8 * byte & 0xFF);
      each([&](int i) LOCKSTEP_INLINED { products[i] *= batch_.value(index, i); });
    };
    // It takes several at a time, so that their loads do not wait for each other.
    LOCKSTEP_ROLLED
    for (; count >= 3; count -= 3, pdfs >>= 24) {
      take(0);
      take(1);
      take(2);
    }
    if (count == 2) {
      take(0);
      take(1);
    } else if (count == 1) {
      take(0);
    }
  }

  // These two turn each density into its adjoint, which is the sum's derivative by it.
  LOCKSTEP_PORTABLE void add_logarithms(Lanes* adjoints) {
    Lanes sum{};
    each([&](int i) LOCKSTEP_INLINED {
      const Lanes weight = weights_[i];
      const Lanes density = adjoints[i] > kMinDensity ? adjoints[i] : 1 - Lanes{};
      bad_ += adjoints[i] > kMinDensity ? Lanes{} : counts(weight);
      sum += weight * Math::log(density);
      adjoints[i] = weight * Math::reciprocal(density);
    });
    add_compensated(logarithms_, error_, sum);
  }

  LOCKSTEP_PORTABLE void add_penalties(Lanes* adjoints) {
    each([&](int i) LOCKSTEP_INLINED {
      const Lanes bad = adjoints[i] > kMinDensity ? Lanes{} : counts(weights_[i]);
      add_penalty(bad, penalty_scale_ * adjoints[i]);
      adjoints[i] = bad * penalty_scale_;
    });
  }

  // Returns 1 for an event, and 0 for padding.
  LOCKSTEP_PORTABLE static Lanes counts(Lanes weight) {
    return weight != 0 ? 1 - Lanes{} : Lanes{};
  }

  LOCKSTEP_PORTABLE void add_penalty(Lanes bad, Lanes value) {
    bad_ += bad;
    logarithms_ += bad * value;
  }

  LOCKSTEP_PORTABLE void differentiate(int index, const Lanes* density_adjoints) {
    const PdfNode node = formula_.pdfs[index].node;
    Lanes x[kSize];
    load(node.observable, x);
    Lanes adjoints[kSize] = {};
    Lanes parts[kSize];
    for (uint64_t rest = node.terms; rest != 0; rest &= rest - 1) {
      const int t = lowest_bit(rest);
      multiply(formula_.terms[t].pdfs_without(node.observable), formula_.observables - 1,
               formula_.terms[t].coefficient, parts);
      each([&](int i) LOCKSTEP_INLINED { adjoints[i] += density_adjoints[i] * parts[i]; });
    }
    if (penalty_scale_ > 0) {
      each([&](int i) LOCKSTEP_INLINED {
        const Lanes bad = batch_.value(index, i) < 0 ? counts(weights_[i]) : Lanes{};
        add_penalty(bad, batch_.value(index, i));
        adjoints[i] += bad;
      });
    }
    for (int k = 0; kHasLargePdfs && node.kind == kConditionalPdf && k < node.arguments.count;
         ++k) {
      if (!formula_.source->varies(node.arguments.first + k)) continue;
      Lanes sum{};
      each([&](int i) LOCKSTEP_INLINED {
        sum += adjoints[i] * conditional(index, x[i], i, k, &Dual::derivative);
      });
      batch_.add(Formula::argument_sum(node.arguments.first + k), sum);
    }
    with_pdf(node.kind,
             [&]<class Pdf>(Pdf*) LOCKSTEP_INLINED { add_gradient<Pdf>(index, x, adjoints); });
  }

  template <class Pdf>
  LOCKSTEP_PORTABLE void add_gradient(int index, const Lanes* x, const Lanes* adjoints) {
    const PdfNode node = formula_.pdfs[index].node;
    const Pdf& pdf = formula_.pdfs[index].storage.template as<Pdf>();
    Lanes sums[Pdf::kArguments + 1] = {};
    LOCKSTEP_UNROLL_ON_GPU
    for (int i = 0; i < kSize; ++i) {
      pdf.template add_gradient<Math>(x[i], batch_.value(index, i), adjoints[i], sums);
    }
    LOCKSTEP_UNROLL
    for (int k = 0; k < Pdf::kArguments; ++k) {
      if (Pdf::kArguments == kMaxArguments && k >= node.arguments.count) {
        break;  // A list ends early.
      }
      batch_.add(Formula::argument_sum(node.arguments.first + k), sums[k]);
    }
  }

  CompiledFormula formula_;
  double penalty_scale_;
  Batch& batch_;
  Lanes weights_[kSize] = {};
  Lanes logarithms_{}, error_{}, bad_{};
};

}  // namespace lockstep::kernels
