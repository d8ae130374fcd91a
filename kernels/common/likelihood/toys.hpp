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

LOCKSTEP_PORTABLE double pdf_value(const Formula& formula, const Density& density, int index,
                                   double x) {
  double value = 0;
  if (formula.gaps[formula.pdfs[index].observable].hold(x)) return value;
  Pdfs::with(formula.pdfs[index].kind, [&]<class Pdf>(Pdf*) {
    value = density.pdfs[index].template as<Pdf>().template value<ScalarMath>(x);
  });
  return value;
}

LOCKSTEP_PORTABLE double term_value(const Formula& formula, const Density& density, int term,
                                    const double* event) {
  double value = density.coefficients[term];
  for (int o = 0; o < formula.observables; ++o) {
    value *= pdf_value(formula, density, formula.terms[term].pdf(o), event[o]);
  }
  return value;
}

// Returns where the PDF has gathered `fraction` of its integral since `from`. It uses Newton's
// method from x, and bisects where that would leave the bracket.
LOCKSTEP_PORTABLE double invert_pdf(const Formula& formula, const Density& density, int index,
                                    double fraction, double from, double to, double x) {
  constexpr double kTolerance = 1e-10;
  constexpr int kMaxSteps = 100;
  const PdfNode& node = formula.pdfs[index];
  double arguments[kMaxArguments] = {};
  gather_arguments(formula, density, node, arguments);
  const double whole = density.integrals[index];
  double low = from;
  for (int step = 0; step < kMaxSteps; ++step) {
    const double excess = integrate(formula, density, index, arguments, from, x) - fraction * whole;
    if (fabs(excess) < kTolerance * whole) break;
    (excess < 0 ? low : to) = x;
    x -= excess / pdf_value(formula, density, index, x);
    x = x > low && x < to ? x : (low + to) / 2;  // A NaN is bisected too.
  }
  return x;
}

// The level is below 1.
LOCKSTEP_PORTABLE double pdf_quantile(const Formula& formula, const ToySource& source, int index,
                                      double level) {
  const double position = level * ToySource::kSteps;
  const double* knot = source.knots[index] + static_cast<int>(position);
  const double rest = position - floor(position);
  return invert_pdf(formula, source.density, index, rest / ToySource::kSteps, knot[0], knot[1],
                    knot[0] + rest * (knot[1] - knot[0]));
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
    for (int o = 0; o < formula.observables; ++o) {
      event[o] = pdf_quantile(formula, source, formula.terms[term].pdf(o), uniform());
    }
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
