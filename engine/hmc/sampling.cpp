#include "engine/hmc/sampling.hpp"

#include "base/system/parallel.hpp"

namespace lockstep::engine::hmc {
namespace {

constexpr int64_t kMaxTraced = int64_t{1} << 23;  // The trace holds up to so many numbers.
constexpr int64_t kMaxKept = int64_t{1} << 25;    // The kept draws hold up to so many numbers.
constexpr int64_t kMinTraced = 64;                // Each chain has room for so many draws.
constexpr int kMovesOfStuckChain = 20;  // A stuck chain has more than so many draws for each move.
constexpr size_t kWorkPerDraw = 512;    // Work is in bytes, as in_parallel counts it.
constexpr size_t kWorkPerWorker = size_t{1} << 20;

template <class Pick>
double worst(const Mixing& mixing, double Diagnostics::*field, Pick pick) {
  double value = mixing.log_density.*field;
  for (const Diagnostics& probe : mixing.probes) value = pick(value, probe.*field);
  return value;
}

// Returns the first `taken` of each chain's `held` items.
template <class T>
std::vector<T> first_of_each(const std::vector<T>& items, size_t chains, size_t taken,
                             size_t held) {
  std::vector<T> chosen;
  const size_t stride = items.size() / chains;
  for (size_t chain = 0; chain < chains; ++chain) {
    std::copy_n(items.begin() + chain * stride, stride / held * taken, std::back_inserter(chosen));
  }
  return chosen;
}

}  // namespace

double Mixing::r_hat() const { return worst(*this, &Diagnostics::r_hat, std::ranges::max); }
double Mixing::nested_r_hat() const {
  return worst(*this, &Diagnostics::nested_r_hat, std::ranges::max);
}
double Mixing::ess_bulk() const { return worst(*this, &Diagnostics::ess_bulk, std::ranges::min); }
double Mixing::ess_tail() const { return worst(*this, &Diagnostics::ess_tail, std::ranges::min); }

Sampling::Sizes Sampling::Sizes::of(int chains, int dimension, const SamplingPlan& plan,
                                    size_t probes) {
  const int64_t capacity = std::max<int64_t>(kMaxTraced / chains / (probes + 1), kMinTraced);
  const auto thinning = static_cast<int>(kernels::divide_up<int64_t>(plan.draws, capacity));
  const int64_t keep = std::min<int64_t>(plan.keep, kMaxKept / (dimension + probes));
  return {thinning, plan.draws / thinning,
          static_cast<int>(std::clamp<int64_t>(keep / chains, 1, plan.draws))};
}

Sampling::Sampling(Chains chains, const SamplingPlan& plan, ProbeSet probes)
    : chains_(std::move(chains)),
      plan_(plan),
      probes_(std::move(probes)),
      sizes_(Sizes::of(chains_.count, chains_.dimension, plan, probes_.count)),
      first_draw_(chains_.transitions + plan.discarded),
      goal_(plan.draws),
      totals_(chains_.count),
      trace_(totals_.size() * sizes_.traced * (probes_.count + 1)),
      kept_{totals_.size()} {
  kept_.transitions.resize(kept_.chains * sizes_.kept);
  kept_.positions.resize(kept_.size() * chains_.dimension);
  kept_.probes.resize(kept_.size() * probes_.count);
}

size_t Sampling::bytes(int chains, int dimension, const SamplingPlan& plan, size_t probes) {
  const Sizes sizes = Sizes::of(chains, dimension, plan, probes);
  const size_t numbers = sizes.traced * (probes + 1) + (sizes.kept + 2) * (dimension + probes);
  return chains * (numbers * sizeof(double) + sizes.kept * sizeof(Transition) + sizeof(Totals));
}

void Sampling::consume(std::span<const ChainSegment> segments) {
  const size_t count = segments[0].transitions.size();
  const size_t dimension = chains_.dimension;
  const size_t work = segments.size() * count * (kWorkPerDraw + 16 * dimension);
  const size_t workers = std::min({segments.size(), host_threads(), 1 + work / kWorkPerWorker});
  in_parallel(workers, work, [&](size_t worker) {
    const ProbeSet::Measure measure = probes_.make_measure();
    for (size_t chain = worker; chain < segments.size(); chain += workers) {
      for (size_t i = 0; i < count; ++i) {
        const int draw = drawn() + static_cast<int>(i);
        if (draw < 0) continue;
        record(chain, draw, segments[chain].transitions[i],
               segments[chain].draws.subspan(i * dimension, dimension), measure);
      }
    }
  });
}

void Sampling::record(size_t chain, int draw, const Transition& transition,
                      std::span<const double> position, const ProbeSet::Measure& measure) {
  Totals& totals = totals_[chain];
  totals.gradients += transition.steps;
  totals.divergences += static_cast<int>(transition.divergent);
  totals.moves += static_cast<int>(transition.accepted && transition.jump > 0);
  totals.acceptance += transition.acceptance;
  totals.jumps += transition.jump;
  CurvePoint& point = totals.curve.at(parts_in(draw, curve_points()));
  point.log_density += transition.log_density;
  point.acceptance += transition.acceptance;

  const size_t width = probes_.count;
  std::span<double> measured;
  if ((draw + 1) % sizes_.thinning == 0) {
    const size_t row = chain * sizes_.traced + draw / sizes_.thinning;
    measured = std::span(trace_).subspan(row * (width + 1), width);
    measure(position, measured);
    trace_[row * (width + 1) + width] = transition.log_density;
  }
  const int64_t index = parts_in(draw, sizes_.kept);
  if (parts_in(draw + 1, sizes_.kept) == index) return;
  const size_t row = chain * sizes_.kept + index;
  kept_.transitions[row] = transition;
  std::ranges::copy(position, &kept_.positions[row * position.size()]);
  const std::span<double> probes = std::span(kept_.probes).subspan(row * width, width);
  if (measured.empty()) {
    measure(position, probes);
  } else {
    std::ranges::copy(measured, probes.begin());
  }
}

int Sampling::min_draws_to_diagnose() const {
  return std::max(kMinDraws * sizes_.thinning, kernels::divide_up(plan_.draws, sizes_.kept));
}

Mixing Sampling::mixing() const {
  Mixing mixing{.draws = int64_t{drawn()} * chains_.count};
  for (const Totals& totals : totals_) {
    mixing.gradients += totals.gradients;
    mixing.divergences += totals.divergences;
    mixing.acceptance += totals.acceptance / static_cast<double>(mixing.draws);
    mixing.jumps += totals.jumps;
    mixing.stuck_chains += static_cast<int>(totals.moves * kMovesOfStuckChain < drawn());
  }
  const size_t width = probes_.count + 1;
  const size_t length = drawn() / sizes_.thinning;
  mixing.probes.resize(width);
  in_parallel(width, width * totals_.size() * length * kWorkPerDraw, [&](size_t probe) {
    std::vector<double> series;
    series.reserve(totals_.size() * length);
    for (size_t chain = 0; chain < totals_.size(); ++chain) {
      for (size_t i = 0; i < length; ++i) {
        series.push_back(trace_[(chain * sizes_.traced + i) * width + probe]);
      }
    }
    mixing.probes[probe] = diagnose(series, totals_.size());
  });
  mixing.log_density = mixing.probes.back();
  mixing.probes.pop_back();
  return mixing;
}

Draws Sampling::kept() const {
  const auto so_far = [&](const auto& items) {
    return first_of_each(items, kept_.chains, parts_in(drawn(), sizes_.kept), sizes_.kept);
  };
  return {kept_.chains, so_far(kept_.positions), so_far(kept_.probes), so_far(kept_.transitions)};
}

std::vector<Sampling::CurvePoint> Sampling::curve() const {
  const int64_t count = curve_points();
  const auto start_of = [&](int64_t point) {
    return kernels::divide_up(point * plan_.draws, count);
  };
  std::vector<CurvePoint> means(parts_in(std::max(drawn(), 0), curve_points()));
  for (int64_t i = 0; i < std::ssize(means); ++i) {
    const auto draws = static_cast<double>((start_of(i + 1) - start_of(i)) * chains_.count);
    for (const Totals& totals : totals_) {
      means[i].log_density += totals.curve.at(i).log_density / draws;
      means[i].acceptance += totals.curve.at(i).acceptance / draws;
    }
  }
  return means;
}

void Sampling::serialise(Archive& archive) {
  archive(chains_.transitions, chains_.positions, chains_.scales, chains_.trajectory, first_draw_,
          totals_, trace_, kept_.positions, kept_.probes, kept_.transitions, seconds);
}

}  // namespace lockstep::engine::hmc
