#include "engine/families/likelihood/definition/host_density.hpp"

#include "base/system/parallel.hpp"
#include "kernels/common/hmc/single_thread.hpp"
#include "kernels/common/random/random_sequence.hpp"

namespace lockstep::engine::likelihood {
namespace {

using kernels::ToySource;

constexpr size_t kWorkPerEvent = 1024;  // It is in bytes, as in_parallel counts work.
constexpr double kMaxToyEvents = 1e8;
constexpr int kConditions = 256;  // A conditional PDF is averaged over so many quantiles.

// The kernels' pass reads this as a batch of one event of weight 1.
struct SingleEvent {
  using Lanes = double;
  using Math = kernels::ScalarMath;
  static constexpr int kSize = 1;

  int weight_column;
  Event event{};
  std::array<double, kernels::kMaxPdfs> values{};
  std::array<double, kernels::kMaxSums> sums{};

  double load(int column, int /*i*/) const { return column == weight_column ? 1 : event[column]; }
  double& value(int pdf, int /*i*/) { return values[pdf]; }
  void add(int index, double term) { sums[index] += term; }
};

// A tabulated PDF's value stops at 0, so its sign is that of its masses, beyond their rounding.
bool has_negative_mass(const kernels::Support& support, double x) {
  if (support.cells == 0) return false;
  const int cell = kernels::cell_at(
      (x - support.low) / (support.high - support.low) * support.cells, support.cells);
  return support.masses[cell] < 0 &&
         support.masses[cell] < -1e-6 * std::ranges::max(std::span(support.masses, support.cells));
}

}  // namespace

HostDensity::HostDensity(const Description& description, std::span<const double> point)
    : description_(description),
      formula_(description.formula),
      tables_(std::make_shared<std::vector<double>>(formula_.table_size)) {
  kernels::SerialTeam team;
  set_density(team, formula_, point.data(), density_, tables_->data());
  for (int t = 0; t < formula_.term_count; ++t) {
    for (int o = 0; o < formula_.observables; ++o) {
      const int index = formula_.terms[t].pdf(o);
      if (!formula_.is_conditional(index)) continue;
      const int of_condition = formula_.terms[t].pdf(formula_.conditions[index].observable);
      if (!quantiles_.contains(of_condition)) {
        quantiles_[of_condition] = quantiles_of(of_condition, 2 * kConditions);
      }
    }
  }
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

// A term's last factor is its yield.
std::vector<double> HostDensity::species_at(const Event& event) const {
  std::vector<double> densities(description_.species.size());
  for (int t = 0; t < formula_.term_count; ++t) {
    const kernels::Term& term = formula_.terms[t];
    densities[description_.species_of_term[t]] +=
        density_.weight_of(formula_, term, term.factor_count - 1) * shape_of(t, event);
  }
  return densities;
}

double HostDensity::shape_of(int index, const Event& event) const {
  return term_shape(formula_, density_, index, event.data());
}

kernels::EventPdf HostDensity::pdf_given(int index, double condition) const {
  Event event{};
  event.fill(condition);
  return {formula_, density_, index, event.data()};
}

// `level` runs from 0 to 1 over the range of any condition.
kernels::EventPdf HostDensity::pdf_within_range(int index, double level) const {
  const int condition = formula_.conditions[index].observable;
  return pdf_given(index, std::lerp(formula_.low[condition], formula_.high[condition], level));
}

double HostDensity::fraction_in(int term, int observable, Extent range, bool includes_gaps) const {
  const int index = formula_.terms[term].pdf(observable);
  const auto given = [&](double condition) {
    const kernels::EventPdf pdf = pdf_given(index, condition);
    return includes_gaps ? pdf.fraction_with_gaps(range.low, range.high)
                         : pdf.fraction_in(range.low, range.high);
  };
  if (!formula_.is_conditional(index)) return given(0);
  const std::vector<double>& conditions =
      quantiles_.at(formula_.terms[term].pdf(formula_.conditions[index].observable));
  double sum = 0;
  for (size_t k = 1; k < conditions.size(); k += 2) sum += given(conditions[k]);
  return sum / kConditions;
}

double HostDensity::integral_in(int index, int observable, Extent range, bool includes_gaps) const {
  return density_.weight_of(formula_, formula_.terms[index]) *
         fraction_in(index, observable, range, includes_gaps);
}

double HostDensity::integral_with_gaps(int index) const {
  double integral = density_.weight_of(formula_, formula_.terms[index]);
  for (int o = 0; o < formula_.observables; ++o) {
    integral *= fraction_in(index, o, {formula_.low[o], formula_.high[o]}, true);
  }
  return integral;
}

Point HostDensity::gradient_of(int index) const {
  Point gradient(formula_.free);
  for (int i = 0; i < formula_.free; ++i) {
    gradient[i] = kernels::Tangents(formula_, density_, i).of(index);
  }
  return gradient;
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
    const kernels::Support support = formula_.support(index, density_.tables);
    const std::string& key = description_.pdf_keys[index];
    if (const double integral = density_.integrals[index];
        !(integral > 0) || std::isinf(integral)) {
      return fmt::format("the PDF {} has the integral {:.3g} over its range", key, integral);
    }
    for (int i = 0; i <= kTestPoints; ++i) {
      const double x = std::lerp(support.low, support.high, static_cast<double>(i) / kTestPoints);
      const kernels::EventPdf pdf = pdf_within_range(index, std::fmod((i + 1) * M_SQRT2, 1));
      if (pdf.at(x) < 0 || has_negative_mass(support, x)) {
        return fmt::format("the PDF {} is negative at {:.6g}", key, x);
      }
    }
  }
  if (!(total() > 0)) return fmt::format("the yields sum to {:.6g}", total());
  const auto source = std::make_unique<ToySource>();
  source->density = density_;
  find_knots(*source);
  for (int t = 0; t < formula_.term_count; ++t) {
    for (int k = 0; k <= ToySource::kSteps && density_.coefficients[t] < 0; ++k) {
      Event event{};
      event.fill(std::clamp(1.0 * k / ToySource::kSteps, 1e-9, 1 - 1e-9));
      levels_to_event(formula_, *source, t, event.data());
      if (at(event) < 0) return "a negative yield or fraction makes the density negative in places";
    }
  }
  return {};
}

// A Gaussian passes if its standard deviation is over four cells.
Names HostDensity::unresolved_pdfs() const {
  constexpr double kLargestCurvature = 1.0 / 16;
  Names keys;
  for (int index = 0; index < formula_.pdf_count; ++index) {
    const kernels::Support support = formula_.support(index, density_.tables);
    if (!support.is_smooth) continue;
    const std::span masses(support.masses, support.cells);
    double curvature = 0;
    for (size_t i = 2; i < masses.size(); ++i) {
      curvature = std::max(curvature, std::abs(masses[i] - 2 * masses[i - 1] + masses[i - 2]));
    }
    if (curvature > kLargestCurvature * std::ranges::max(masses)) {
      keys.push_back(description_.pdf_keys[index]);
    }
  }
  return keys;
}

Matrix HostDensity::squared_scores(const EventColumns& events) const {
  constexpr int kPieces = 64;
  const size_t size = formula_.free;
  std::vector<Matrix> pieces(kPieces, Matrix::zero(size));
  std::vector<kernels::CompiledPdf> pdfs(formula_.pdf_count);
  std::vector<kernels::CompiledTerm> terms(formula_.term_count);
  kernels::SerialTeam team;
  const auto compiled =
      kernels::CompiledFormula::of(team, formula_, density_, pdfs.data(), terms.data());
  std::vector<kernels::Tangents> tangents;
  tangents.reserve(size);
  for (int i = 0; i < formula_.free; ++i) tangents.emplace_back(formula_, density_, i);
  in_parallel(kPieces, events.count * kWorkPerEvent, [&](size_t piece) {
    SingleEvent one{formula_.observables};
    Point score(size);
    for (auto row = static_cast<int>(piece); row < events.count; row += kPieces) {
      one.event = events.event(row);
      std::fill_n(one.sums.begin(), formula_.sums(), 0);
      kernels::LikelihoodPass(compiled, 0, one).add_batch();
      for (size_t i = 0; i < size; ++i) {
        score[i] = events.weight(row) *
                   derivative_from_sums(formula_, density_, one.sums.data(), tangents[i]);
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

std::vector<double> HostDensity::quantiles_of(int index, int steps) const {
  const kernels::Support support = formula_.support(index, density_.tables);
  const kernels::EventPdf pdf = pdf_within_range(index, 0.5);
  std::vector<double> quantiles(steps + 1, support.high);
  quantiles[0] = support.low;
  for (int k = 1; k < steps; ++k) {
    quantiles[k] = pdf.invert(1.0 / steps, quantiles[k - 1], support.high, quantiles[k - 1]);
  }
  return quantiles;
}

void HostDensity::find_knots(ToySource& source) const {
  for (int index = 0; index < formula_.pdf_count; ++index) {
    std::ranges::copy(quantiles_of(index, ToySource::kSteps), source.knots[index]);
  }
}

std::shared_ptr<const ToySource> HostDensity::source(uint64_t seed) const {
  if (const std::string found = density_error(); !found.empty()) {
    refuse("no events can be drawn: {}.", found);
  }
  const auto owner = std::make_shared<std::pair<ToySource, decltype(tables_)>>();
  owner->second = tables_;
  ToySource* source = &owner->first;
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
  return {owner, source};
}

Table HostDensity::generate(size_t count, uint64_t seed) const {
  constexpr size_t kRowsOfPiece = 4096;
  const std::shared_ptr<const ToySource> from = source(seed);
  Table table;
  for (const Node& feature : description_.features()) {
    table.columns.push_back({.name = feature.text, .numbers = std::vector<double>(count)});
  }
  const size_t observables = description_.observables.size();
  in_parallel(kernels::divide_up(count, kRowsOfPiece), count * kWorkPerEvent, [&](size_t piece) {
    for (size_t row = piece * kRowsOfPiece; row < std::min(count, (piece + 1) * kRowsOfPiece);
         ++row) {
      Event event{};
      draw_toy_event(formula_, *from, 0, row, event.data());
      for (size_t o = 0; o < observables; ++o) table.columns[o].numbers.wide()[row] = event[o];
      if (description_.channels.empty()) continue;
      table.columns[observables + static_cast<size_t>(event[observables])].numbers.wide()[row] = 1;
    }
  });
  return table;
}

// Each term gives points at its own quantiles, so a peak is resolved even where its yield is 0. The
// first observable takes even steps, and the others irrational ones.
EventColumns HostDensity::expected_events(double scale) const {
  constexpr std::array<double, kernels::kMaxObservables> kPrimes{0, 2, 3, 5, 7, 11, 13, 17};
  const int each = description_.observables.size() == 1 ? 2048 : 16384;
  const std::shared_ptr<const ToySource> from = source(0);
  if (description_.bin_count() > 0) return expected_in_bins(scale);
  EventColumns events(formula_, each * formula_.term_count);
  in_parallel(formula_.term_count, events.count * kWorkPerEvent, [&](size_t term) {
    for (int i = 0; i < each; ++i) {
      Event event{};
      for (int o = 0; o < formula_.observables; ++o) {
        event[o] = std::fmod((i + 0.5) * (o == 0 ? 1.0 / each : std::sqrt(kPrimes.at(o))), 1);
      }
      levels_to_event(formula_, *from, static_cast<int>(term), event.data());
      double points = 0;
      for (int t = 0; t < formula_.term_count; ++t) points += each * shape_of(t, event);
      events.set(static_cast<int>(term) * each + i, event,
                 points > 0 ? scale * at(event) / points : 0);
    }
  });
  return events;
}

EventColumns HostDensity::expected_in_bins(double scale) const {
  const JointBins bins(description_);
  EventColumns events(formula_, description_.bin_count());
  for (int bin = 0; bin < events.count; ++bin) {
    const Event centre = bins.centre_of(bin);
    events.set(bin, centre, scale * at(centre) * bins.volume());
  }
  return events;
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

}  // namespace lockstep::engine::likelihood
