// A formula's sums over a batch of events, for any back end.
//
// A batch is kSize numbers of type Lanes: vectors of events on a CPU, or single ones in a GPU's
// thread. The formula is read once for all of them. A batch provides:
//
//   Lanes, Math, kSize
//   Lanes load(int column, int i)   of an observable or, after those, the weights
//   Lanes& value(int pdf, int i)    room for a PDF's values
//   Lanes& sum(int index)           the running sums, as Formula numbers them
#pragma once

#include "kernels/common/fit/formula.hpp"

namespace lockstep::kernels {

struct ScalarMath {
  LOCKSTEP_PORTABLE static double exp(double x) { return ::exp(x); }
  LOCKSTEP_PORTABLE static double log(double x) { return ::log(x); }
  LOCKSTEP_PORTABLE static double sqrt(double x) { return ::sqrt(x); }
  LOCKSTEP_PORTABLE static double reciprocal(double x) { return 1 / x; }
};

// Adds up with the rounding errors carried along (Knuth's two-sum).
template <class T>
LOCKSTEP_PORTABLE void add_compensated(T& sum, T& error, T term) {
  const T total = sum + term;
  const T taken = total - sum;
  error += (sum - (total - taken)) + (term - taken);
  sum = total;
}

// Where the density is negative there is no likelihood. A pass with a `steering` factor above 0
// then sums how far it, times that factor, and each PDF fall below 0.
template <class Batch>
class FitPass {
 public:
  using Lanes = typename Batch::Lanes;
  using Math = typename Batch::Math;

  LOCKSTEP_PORTABLE FitPass(const Formula& formula, const Density& density, double steering,
                            Batch& batch)
      : formula_(formula), density_(density), steering_(steering), batch_(batch) {
    for (int s = 0; s < formula.sums(); ++s) batch.sum(s) = Lanes{};
  }

  // Of the events that the batch now loads.
  LOCKSTEP_PORTABLE void add_batch() {
    for (int index = 0; index < formula_.pdf_count; ++index) evaluate(index);
    Lanes pulls[kSize] = {};
    Lanes parts[kSize];
    for (int t = 0; t < formula_.term_count; ++t) {
      multiply(t, -1, density_.coefficients[t], parts);
      each([&](int i) LOCKSTEP_INLINED { pulls[i] += parts[i]; });
    }
    if (steering_ > 0) {
      weigh_deficits(pulls);
    } else {
      weigh_logarithms(pulls);
    }
    for (int t = 0; t < formula_.term_count; ++t) {
      multiply(t, -1, 1, parts);
      Lanes sum{};
      each([&](int i) LOCKSTEP_INLINED { sum += pulls[i] * parts[i]; });
      batch_.sum(formula_.term_sum(t)) += sum;
    }
    for (int index = 0; index < formula_.pdf_count; ++index) differentiate(index, pulls);
  }

  LOCKSTEP_PORTABLE void finish() { batch_.sum(Formula::kLogSum) += error_; }

 private:
  static constexpr int kSize = Batch::kSize;
  static constexpr double kLeastDensity = 1e-290;  // whose inverse can still be summed

  template <class Visit>
  LOCKSTEP_PORTABLE static void each(Visit visit) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kSize; ++i) visit(i);
  }

  LOCKSTEP_PORTABLE void evaluate(int index) {
    const int column = formula_.pdfs[index].observable;
    Pdfs::with(formula_.pdfs[index].kind, [&](auto kind) LOCKSTEP_INLINED {
      const auto& pdf = density_.pdf<typename Pointee<decltype(kind)>::Type>(index);
      LOCKSTEP_UNROLL_ON_GPU
      for (int i = 0; i < kSize; ++i) {
        batch_.value(index, i) = pdf.template value<Math>(batch_.load(column, i));
      }
    });
  }

  // A factor times a term's PDFs, but for that of one observable.
  LOCKSTEP_PORTABLE void multiply(int term, int without, double factor, Lanes* products) {
    each([&](int i) LOCKSTEP_INLINED { products[i] = factor - Lanes{}; });
    for (int o = 0; o < formula_.observables; ++o) {
      if (o == without) continue;
      const int index = formula_.terms[term].pdfs[o];
      each([&](int i) LOCKSTEP_INLINED { products[i] *= batch_.value(index, i); });
    }
  }

  // These two turn each density into the sum's derivative by it.
  LOCKSTEP_PORTABLE void weigh_logarithms(Lanes* pulls) {
    Lanes sum{};
    Lanes bad{};
    each([&](int i) LOCKSTEP_INLINED {
      const Lanes weight = batch_.load(formula_.observables, i);
      const Lanes density = pulls[i] > kLeastDensity ? pulls[i] : 1 - Lanes{};
      bad += pulls[i] > kLeastDensity ? Lanes{} : counts(weight);
      sum += weight * Math::log(density);
      pulls[i] = weight * Math::reciprocal(density);
    });
    add_compensated(batch_.sum(Formula::kLogSum), error_, sum);
    batch_.sum(Formula::kBadEvents) += bad;
  }

  LOCKSTEP_PORTABLE void weigh_deficits(Lanes* pulls) {
    each([&](int i) LOCKSTEP_INLINED {
      const Lanes bad = pulls[i] > kLeastDensity ? Lanes{} : is_counted(i);
      note_deficit(bad, steering_ * pulls[i]);
      pulls[i] = bad * steering_;
    });
  }

  LOCKSTEP_PORTABLE static Lanes counts(Lanes weight) {
    return weight != 0 ? 1 - Lanes{} : Lanes{};
  }
  LOCKSTEP_PORTABLE Lanes is_counted(int i) { return counts(batch_.load(formula_.observables, i)); }

  LOCKSTEP_PORTABLE void note_deficit(Lanes bad, Lanes value) {
    batch_.sum(Formula::kBadEvents) += bad;
    batch_.sum(Formula::kLogSum) += bad * value;
  }

  LOCKSTEP_PORTABLE void differentiate(int index, const Lanes* density_pulls) {
    const PdfUse& use = formula_.pdfs[index];
    Lanes pulls[kSize] = {};
    Lanes parts[kSize];
    for (uint64_t rest = use.terms; rest != 0; rest &= rest - 1) {
      const int t = lowest_bit(rest);
      multiply(t, use.observable, density_.coefficients[t], parts);
      each([&](int i) LOCKSTEP_INLINED { pulls[i] += density_pulls[i] * parts[i]; });
    }
    if (steering_ > 0) {
      each([&](int i) LOCKSTEP_INLINED {
        const Lanes bad = batch_.value(index, i) < 0 ? is_counted(i) : Lanes{};
        note_deficit(bad, batch_.value(index, i));
        pulls[i] += bad;
      });
    }
    Pdfs::with(use.kind, [&](auto kind) LOCKSTEP_INLINED {
      add_slopes<typename Pointee<decltype(kind)>::Type>(index, pulls);
    });
  }

  template <class Pdf>
  LOCKSTEP_PORTABLE void add_slopes(int index, const Lanes* pulls) {
    const PdfUse& use = formula_.pdfs[index];
    const Pdf& pdf = density_.pdf<Pdf>(index);
    Lanes sums[Pdf::kArguments + 1] = {};
    LOCKSTEP_UNROLL_ON_GPU
    for (int i = 0; i < kSize; ++i) {
      pdf.template add_slopes<Math>(batch_.load(use.observable, i), batch_.value(index, i),
                                    pulls[i], sums);
    }
    LOCKSTEP_UNROLL
    for (int k = 0; k < Pdf::kArguments; ++k) {
      if (k < use.arguments.count) {
        batch_.sum(Formula::argument_sum(use.arguments.first + k)) += sums[k];
      }
    }
  }

  const Formula& formula_;
  const Density& density_;
  double steering_;
  Batch& batch_;
  Lanes error_{};
};

}  // namespace lockstep::kernels
