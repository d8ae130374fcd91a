// This header draws toy events from a formula. It picks a term by its weight, and then each
// observable by inverting its PDF's integral. Rejection accounts for terms of negative weight.
#pragma once

#include "kernels/common/likelihood/likelihood.hpp"
#include "kernels/common/random/philox.hpp"

namespace lockstep::kernels {

// No PDF may be negative.
struct ToySource {
  static constexpr int kSteps = 256;

  Density density;
  double ends[kMaxTerms];  // These are the terms' cumulative fractions of the positive weights.
  double knots[kMaxPdfs][kSteps + 1];  // These are the quantiles at even steps.
  bool has_negative_terms;
  Key key;
};

struct ToyJob {
  uint32_t toy;  // This selects the random numbers.
  LikelihoodEvents events;
  double weight;  // Every event gets this weight.
};

// This is one PDF of a formula, with the arguments that it has for an event.
class EventPdf {
 public:
  // Only a conditional PDF reads the event.
  LOCKSTEP_OUT_OF_LINE EventPdf(const Formula& formula, const Density& density, int index,
                                const double* event)
      : formula_(formula), density_(density), index_(index), whole_(density.integrals[index]) {
    if (!formula.is_conditional(index)) {
      gather_arguments(formula, density, formula.pdfs[index], arguments_);
      return;
    }
    const Support support = formula.support(index, density.tables);
    Dual duals[kMaxArguments] = {};
    arguments_given(formula, density, index, event[formula.conditions[index].observable], 0, duals);
    for (int j = 0; j < support.arguments; ++j) arguments_[j] = duals[j].value;
    whole_ = integrate(formula, density, index, arguments_, support.low, support.high);
  }

  // Returns the normalised density.
  LOCKSTEP_OUT_OF_LINE double at(double x) const {
    double value = 0;
    if (formula_.gaps[formula_.pdfs[index_].observable].hold(x)) return value;
    Pdfs::with(formula_.kind_of(index_), [&]<class Pdf>(Pdf*) {
      value =
          (formula_.is_conditional(index_) ? Pdf::of(arguments_, formula_.support(index_, nullptr))
                                           : density_.pdfs[index_].template as<Pdf>())
              .template value<ScalarMath>(x);
    });
    return value / whole_;
  }

  LOCKSTEP_OUT_OF_LINE double fraction_in(double from, double to) const {
    return integrate(formula_, density_, index_, arguments_, from, to) / whole_;
  }
  LOCKSTEP_PORTABLE double fraction_with_gaps(double from, double to) const {
    return integrate_with_gaps(formula_, density_, index_, arguments_, from, to) / whole_;
  }

  // Returns where it has gathered `fraction` since `from`. It uses Newton's method from x, and
  // bisects where that would leave the bracket.
  LOCKSTEP_PORTABLE double invert(double fraction, double from, double to, double x) const {
    constexpr double kTolerance = 1e-10;
    constexpr int kMaxSteps = 100;
    double low = from;
    for (int step = 0; step < kMaxSteps; ++step) {
      const double excess = fraction_in(from, x) - fraction;
      if (fabs(excess) < kTolerance) break;
      (excess < 0 ? low : to) = x;
      x -= excess / at(x);
      x = x > low && x < to ? x : (low + to) / 2;  // A NaN is bisected too.
    }
    return x;
  }

 private:
  const Formula& formula_;
  const Density& density_;
  int index_;
  double whole_;
  double arguments_[kMaxArguments] = {};
};

// Returns a term's density, normalised to 1.
LOCKSTEP_PORTABLE double term_shape(const Formula& formula, const Density& density, int term,
                                    const double* event) {
  double value = 1;
  for (int o = 0; o < formula.observables; ++o) {
    value *= EventPdf(formula, density, formula.terms[term].pdf(o), event).at(event[o]);
  }
  return value;
}

LOCKSTEP_PORTABLE double term_value(const Formula& formula, const Density& density, int term,
                                    const double* event) {
  return density.weight_of(formula, formula.terms[term]) *
         term_shape(formula, density, term, event);
}

// Turns a level below 1 for each observable into its quantile under a term. The conditional PDFs
// come last. Their knots are those at one condition, and so only say where to start.
LOCKSTEP_PORTABLE void levels_to_event(const Formula& formula, const ToySource& source, int term,
                                       double* event) {
  LOCKSTEP_ROLLED
  for (int i = 0; i < 2 * formula.observables; ++i) {
    const int o = i % formula.observables;
    const int index = formula.terms[term].pdf(o);
    const bool is_conditional = formula.is_conditional(index);
    if (is_conditional != (i >= formula.observables)) continue;
    const double position = event[o] * ToySource::kSteps;
    const double* knot = source.knots[index] + static_cast<int>(position);
    const double rest = position - floor(position);
    event[o] = EventPdf(formula, source.density, index, event)
                   .invert(is_conditional ? event[o] : rest / ToySource::kSteps,
                           is_conditional ? formula.low[o] : knot[0],
                           is_conditional ? formula.high[o] : knot[1],
                           knot[0] + rest * (knot[1] - knot[0]));
  }
}

LOCKSTEP_PORTABLE void draw_toy_event(const Formula& formula, const ToySource& source, uint32_t toy,
                                      uint32_t number, double* event) {
  constexpr uint32_t kMaxDraws = 1 << 20;
  uint32_t drawn = 0;
  const auto uniform = [&] {
    const Words words = draw(source.key, Stream::kToyEvent, number, toy, drawn++);
    return open_uniform(words.word[0], words.word[1]);
  };
  while (true) {
    const double pick = uniform();
    int term = 0;
    while (term + 1 < formula.term_count && pick >= source.ends[term]) ++term;
    for (int o = 0; o < formula.observables; ++o) event[o] = uniform();
    levels_to_event(formula, source, term, event);
    if (!source.has_negative_terms || drawn > kMaxDraws) return;
    double density = 0;
    double positive = 0;
    for (int t = 0; t < formula.term_count; ++t) {
      const double value = term_value(formula, source.density, t, event);
      density += value;
      positive += greater(value, 0.0);
    }
    if (uniform() * positive < density) return;
  }
}

// Sets one row, which may be padding.
LOCKSTEP_PORTABLE void fill_toy_row(const Formula& formula, const ToySource& source,
                                    const ToyJob& job, int row) {
  const bool is_event = row < job.events.count;
  double event[kMaxObservables] = {};
  if (is_event) draw_toy_event(formula, source, job.toy, row, event);
  const int stride = job.events.stride();
  for (int o = 0; o < formula.observables; ++o) {
    row_of(job.events.columns, o, stride)[row] = is_event ? event[o] : formula.low[o];
  }
  row_of(job.events.columns, formula.observables, stride)[row] = is_event ? job.weight : 0;
}

}  // namespace lockstep::kernels
