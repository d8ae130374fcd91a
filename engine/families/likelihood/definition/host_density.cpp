#include "engine/families/likelihood/definition/host_density.hpp"

#include "base/system/parallel.hpp"
#include "kernels/common/hmc/single_thread.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::engine::likelihood {
namespace {

using kernels::ToySource;

constexpr size_t kWorkPerEvent = 1024;  // It is in bytes, as in_parallel counts work.
constexpr double kMaxToyEvents = 1e8;

// The kernels' pass reads this as a batch of one event of weight 1.
struct SingleEvent {
  using Lanes = double;
  using Math = kernels::ScalarMath;
  static constexpr int kSize = 1;

  const kernels::LikelihoodEvents& events;
  int weight_column, row;
  std::array<double, kernels::kMaxPdfs> values{};
  std::array<double, kernels::kMaxSums> sums{};

  double cell(int column) const {
    return kernels::row_of(events.columns, column, events.stride())[row];
  }
  double load(int column, int /*i*/) const { return column == weight_column ? 1 : cell(column); }
  double& value(int pdf, int /*i*/) { return values[pdf]; }
  void add(int index, double term) { sums[index] += term; }
};

}  // namespace

HostDensity::HostDensity(const Description& description, std::span<const double> point)
    : description_(description), formula_(description.formula) {
  kernels::SerialTeam team;
  set_density(team, formula_, point.data(), density_);
}

double HostDensity::total() const {
  return description_.is_extended() ? density_.sum_of(formula_, formula_.yields) : 1;
}

double HostDensity::term(int index, const Event& event) const {
  return term_value(formula_, density_, index, event.data());
}

double HostDensity::at(const Event& event) const {
  double sum = 0;
  for (int t = 0; t < formula_.term_count; ++t) sum += term(t, event);
  return sum;
}

double HostDensity::integral_in(int index, int observable, Extent range) const {
  const kernels::Term& term = formula_.terms[index];
  const int pdf = term.pdf(observable);
  std::array<double, kernels::kMaxArguments> arguments{};
  gather_arguments(formula_, density_, formula_.pdfs[pdf], arguments.data());
  return density_.weight_of(formula_, term) / density_.integrals[pdf] *
         integrate(formula_, formula_.pdfs[pdf], arguments.data(), range.low, range.high);
}

double HostDensity::min_remainder() const {
  double lowest = 1;
  for (const kernels::Term& term : std::span(formula_.terms, formula_.term_count)) {
    for (const kernels::TermFactor& factor : std::span(term.factors, term.factor_count)) {
      if (factor.is_remainder) {
        lowest = std::min(lowest, 1 - density_.sum_of(formula_, factor.slots));
      }
    }
  }
  return lowest;
}

// This tests each PDF's sign at even steps, and the sum's where a negative term has its weight.
std::string HostDensity::density_error() const {
  constexpr int kTestPoints = 1024;
  for (int index = 0; index < formula_.pdf_count; ++index) {
    const kernels::Support support = formula_.support(formula_.pdfs[index]);
    const std::string& key = description_.pdf_keys[index];
    for (int i = 0; i <= kTestPoints; ++i) {
      const double x = std::lerp(support.low, support.high, static_cast<double>(i) / kTestPoints);
      if (pdf_value(formula_, density_, index, x) < 0) {
        return fmt::format("the PDF {} is negative at {:.6g}", key, x);
      }
    }
    if (const double integral = density_.integrals[index];
        !(integral > 0) || std::isinf(integral)) {
      return fmt::format("the PDF {} has the integral {:.3g} over its range", key, integral);
    }
  }
  if (!(total() > 0)) return fmt::format("the yields sum to {:.6g}", total());
  const auto source = std::make_unique<ToySource>();
  find_knots(*source);
  for (int t = 0; t < formula_.term_count; ++t) {
    for (int k = 0; k <= ToySource::kSteps && density_.coefficients[t] < 0; ++k) {
      Event event{};
      for (int o = 0; o < formula_.observables; ++o) {
        event[o] = source->knots[formula_.terms[t].pdf(o)][k];
      }
      if (at(event) < 0) return "a negative yield or fraction makes the density negative in places";
    }
  }
  return {};
}

Matrix HostDensity::squared_scores(const kernels::LikelihoodEvents& events) const {
  constexpr int kPieces = 64;
  const size_t size = formula_.free;
  std::vector<Matrix> pieces(kPieces, Matrix::zero(size));
  std::vector<kernels::CompiledPdf> pdfs(formula_.pdf_count);
  std::vector<kernels::CompiledTerm> terms(formula_.term_count);
  kernels::SerialTeam team;
  const auto compiled =
      kernels::CompiledFormula::of(team, formula_, density_, pdfs.data(), terms.data());
  in_parallel(kPieces, events.count * kWorkPerEvent, [&](size_t piece) {
    SingleEvent event{events, formula_.observables, static_cast<int>(piece)};
    Point score(size);
    for (; event.row < events.count; event.row += kPieces) {
      std::fill_n(event.sums.begin(), formula_.sums(), 0);
      kernels::LikelihoodPass(compiled, 0, event).add_batch();
      for (size_t i = 0; i < size; ++i) {
        score[i] = event.cell(formula_.observables) *
                   derivative_from_sums(formula_, density_, event.sums.data(), static_cast<int>(i));
        for (size_t j = 0; j <= i; ++j) pieces[piece](i, j) += score[i] * score[j];
      }
    }
  });
  Matrix sum = Matrix::zero(size);
  for (const Matrix& piece : pieces) {
    for (size_t i = 0; i < size; ++i) {
      for (size_t j = 0; j <= i; ++j) sum(j, i) = sum(i, j) += piece(i, j);
    }
  }
  return sum;
}

void HostDensity::find_knots(ToySource& source) const {
  for (int index = 0; index < formula_.pdf_count; ++index) {
    const auto [low, high, arguments] = formula_.support(formula_.pdfs[index]);
    double* knots = source.knots[index];
    knots[0] = low;
    knots[ToySource::kSteps] = high;
    for (int k = 1; k < ToySource::kSteps; ++k) {
      knots[k] = invert_pdf(formula_, density_, index, 1.0 / ToySource::kSteps, knots[k - 1], high,
                            knots[k - 1]);
    }
  }
}

std::unique_ptr<ToySource> HostDensity::source(uint64_t seed) const {
  if (const std::string found = density_error(); !found.empty()) {
    refuse("no events can be drawn: {}.", found);
  }
  auto source = std::make_unique<ToySource>();
  source->density = density_;
  source->key = kernels::make_key(seed);
  find_knots(*source);
  double sum = 0;
  for (int t = 0; t < formula_.term_count; ++t) {
    const double weight = density_.weight_of(formula_, formula_.terms[t]);
    source->has_negative_terms |= weight < 0;
    source->ends[t] = sum += std::max(weight, 0.0);
  }
  for (int t = 0; t < formula_.term_count; ++t) source->ends[t] /= sum;
  return source;
}

Table HostDensity::generate(size_t count, uint64_t seed) const {
  constexpr size_t kRowsOfPiece = 4096;
  const std::unique_ptr<ToySource> from = source(seed);
  Table table;
  for (const std::string& name : description_.observable_names()) {
    table.columns.push_back({.name = name, .numbers = std::vector<double>(count)});
  }
  in_parallel(kernels::divide_up(count, kRowsOfPiece), count * kWorkPerEvent, [&](size_t piece) {
    for (size_t row = piece * kRowsOfPiece; row < std::min(count, (piece + 1) * kRowsOfPiece);
         ++row) {
      Event event{};
      draw_toy_event(formula_, *from, 0, row, event.data());
      for (size_t o = 0; o < table.columns.size(); ++o) {
        table.columns[o].numbers.wide()[row] = event[o];
      }
    }
  });
  return table;
}

// It inverts the CDF, going outwards from the mode.
size_t poisson_count(double mean, uint64_t seed, uint32_t index) {
  if (mean > kMaxToyEvents) {
    refuse("the yields sum to {:.6g}, and a toy has at most {:.0f} events.", mean, kMaxToyEvents);
  }
  if (!(mean > 0)) return 0;
  double rest = kernels::RandomSequence(seed, kernels::Stream::kToySize, index).uniform();
  const double mode = std::floor(mean);
  double above = std::exp(mode * std::log(mean) - mean - std::lgamma(mode + 1));
  double below = above;
  for (int step = 0; above > 1e-300; ++step) {
    rest -= above;
    if (rest < 0) return static_cast<size_t>(mode + step);
    above *= mean / (mode + step + 1);
    below *= std::max(mode - step, 0.0) / mean;
    rest -= below;
    if (rest < 0) return static_cast<size_t>(mode - step - 1);
  }
  return static_cast<size_t>(mode);
}

Observed::Observed(const Description& description, const Table& table)
    : formula_(description.formula) {
  for (const std::string& name : description.observable_names()) {
    columns_.push_back(&table.column(name));
  }
}

Event Observed::row(size_t index) const {
  Event event{};
  for (size_t o = 0; o < columns_.size(); ++o) event[o] = columns_[o]->numbers[index];
  return event;
}

bool Observed::is_missing(size_t index) const {
  return std::ranges::any_of(columns_, [&](const Column* one) { return one->is_missing(index); });
}

bool Observed::is_inside(size_t index) const {
  for (size_t o = 0; o < columns_.size(); ++o) {
    const double x = columns_[o]->numbers[index];
    if (std::isnan(x) || x < formula_.low[o] || x > formula_.high[o]) return false;
  }
  return true;
}

}  // namespace lockstep::engine::likelihood
