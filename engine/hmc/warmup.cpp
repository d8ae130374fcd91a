#include "engine/hmc/warmup.hpp"

#include <bit>

#include "base/system/parallel.hpp"

namespace lockstep::engine::hmc {
namespace {

constexpr double kFirstStepSize = 0.01;
constexpr double kFirstSteps = 4;
constexpr double kTuningJitter = 0.5;
constexpr double kFirstGamma = 0.05;  // Dual averaging has this gamma from a blind guess.
constexpr double kLaterGamma = 0.5;   // It has this gamma from a good guess.
constexpr double kFastRate = 0.1;
constexpr double kSlowRate = 0.04;
// At 1, short trajectories would ignore the cost of their energies. At 1/2, some run away.
constexpr double kPowerOfCost = 0.75;
constexpr double kLargestPower = 3;  // Motion in a straight line has 2.

// Each window is as long as all before it. After the last, only the steps are tuned.
constexpr int kFirstWindow = 10;
constexpr double kFractionInWindows = 0.75;
constexpr double kEndOfLengthTrials = 0.94;  // The step size then settles at the chosen length.
constexpr double kWeightOfOldScale = 3;      // in draws
constexpr size_t kWorkPerCoordinate = 64;    // It is in bytes, as in_parallel counts work.

}  // namespace

WarmupPlan WarmupPlan::of(const Settings& settings) {
  const std::optional<int> steps = settings.step_size ? std::nullopt : settings.leapfrog_steps;
  return {settings.warmup, settings.target_acceptance, steps.value_or(settings.max_leapfrog_steps),
          !steps, settings.step_size || settings.adapted_mass.value_or(true)};
}

Warmup::Warmup(const WarmupPlan& plan, kernels::Key key, int dimension, std::vector<double> starts)
    : plan_(plan),
      chains_{.count = static_cast<int>(starts.size() / dimension),
              .dimension = dimension,
              .key = key,
              .positions = std::move(starts)},
      coordinates_(chains_.positions.size()),
      step_sizes_(chains_.count, DualAveraging(kFirstStepSize, kFirstGamma)),
      steps_(plan.tunes_steps ? std::min<double>(kFirstSteps, plan.max_steps) : plan.max_steps) {
  for (size_t i = 0; i < coordinates_.size(); ++i) coordinates_[i].centre = chains_.positions[i];
  chains_.scales.resize(coordinates_.size());
  set_next(0);
}

void Warmup::tune_steps_for(Efficiency efficiency, ProbeSet probes) {
  const double transitions = (kEndOfLengthTrials - kFractionInWindows) * plan_.transitions;
  if (plan_.tunes_steps && efficiency != Efficiency::kChees &&
      transitions > 2 * LengthTrials::kLengths) {
    lengths_.emplace(efficiency, std::move(probes), chains_.count);
  }
}

void Warmup::consume(std::span<const ChainSegment> segments) {
  const int done = static_cast<int>(chains_.transitions) + 1;
  const int window_end = window_end_after(window_start_);
  const bool is_typical = !chains_.trajectory.takes_small_steps(chains_.transitions);
  std::vector<double> gradients(segments.size());
  in_parallel(segments.size(), coordinates_.size() * kWorkPerCoordinate, [&](size_t index) {
    const int chain = static_cast<int>(index);
    gradients[chain] = chees_gradient(chain, segments[chain]);
    step_sizes_[chain].update(segments[chain].transitions[0].acceptance - plan_.target_acceptance);
    update_window(chain, segments[chain], done);
    if (done == window_end) close_window(chain, done - window_start_);
  });
  if (lengths_ && done > kFractionInWindows * plan_.transitions) {
    if (is_trying_lengths(done - 1)) lengths_->add(segments);
    if (is_trying_lengths(done - 1) && !is_trying_lengths(done)) {
      steps_ = CheesAdaptation(lengths_->best(steps_.averaged()));
    }
  } else if (plan_.tunes_steps && is_typical) {
    double gradient = 0;
    for (const double one : gradients) gradient += one;
    steps_.update(gradient, done < window_end ? kFastRate : kSlowRate, plan_.max_steps);
  }
  if (done == window_end) window_start_ = done;
  if (done == window_end || (!plan_.tunes_mass && std::has_single_bit(chains_.transitions))) {
    steps_.reset_moment();
  }
  set_next(done);
}

Chains Warmup::tuned_chains(const Settings& settings) const {
  double mean_log = 0;
  for (const DualAveraging& one : step_sizes_) mean_log += std::log(one.averaged()) / chains_.count;
  const double tuned = std::exp(mean_log);
  Chains ready = chains_;
  ready.trajectory = {settings.step_size.value_or(tuned),
                      settings.leapfrog_steps ? *settings.leapfrog_steps : steps_.averaged(),
                      settings.jitter, !settings.step_size};
  const bool adapted = settings.adapted_mass.value_or(!settings.step_size);
  // A chain's own step size goes into its masses, so that one step size suits all alike.
  for (size_t i = 0; i < coordinates_.size(); ++i) {
    const double own = step_sizes_[i / chains_.dimension].averaged() / tuned;
    ready.scales[i] = adapted ? own * coordinates_[i].scale : 1;
  }
  return ready;
}

void Warmup::serialise(Archive& archive) {
  archive(chains_.transitions, chains_.positions, coordinates_, step_sizes_, steps_, window_start_,
          seconds);
  if (lengths_) lengths_->serialise(archive);
  set_next(static_cast<int>(chains_.transitions));
}

std::span<Warmup::Coordinate> Warmup::coordinates_of(int chain) {
  return {kernels::row_of(coordinates_.data(), chain, chains_.dimension),
          static_cast<size_t>(chains_.dimension)};
}

// ChEES (Hoffman, Radul and Sountsov, 2021) is the square of the change in the squared distance
// from the centre. It levels off for trajectories that are far too long, so this is the derivative
// of ChEES over a power of the steps. Each chain has its own centre.
double Warmup::chees_gradient(int chain, const ChainSegment& segment) {
  const Transition& transition = segment.transitions[0];
  if (transition.acceptance == 0) return 0;
  const int dimension = chains_.dimension;
  const double* start = kernels::row_of(chains_.positions.data(), chain, dimension);
  const double* end = kernels::row_of(segment.ends.data(), kernels::kProposal, dimension);
  const double* velocity = kernels::row_of(segment.ends.data(), kernels::kVelocity, dimension);
  double change = 0;
  double speed = 0;  // It is half the rate at which `change` grows with the steps.
  const std::span<const Coordinate> coordinates = coordinates_of(chain);
  for (int i = 0; i < dimension; ++i) {
    const double centre = coordinates[i].centre;
    const double weight = 1 / (coordinates[i].scale * coordinates[i].scale);
    change += weight * (end[i] - start[i]) * (end[i] + start[i] - 2 * centre);
    speed += weight * (end[i] - centre) * velocity[i];
  }
  if (change == 0) return 0;
  // ChEES goes as this power of the steps here. Past a quarter turn it swings ever more widely.
  const double power =
      std::clamp(4 * transition.steps * speed / change, -kLargestPower, kLargestPower);
  return transition.acceptance * change * change * (power - kPowerOfCost);
}

void Warmup::update_window(int chain, const ChainSegment& segment, int done) {
  const double* gradient =
      kernels::row_of(segment.ends.data(), kernels::kGradient, chains_.dimension);
  const double memory = 1 + done / 8.0;  // The centre must forget where the chain started.
  const std::span<Coordinate> coordinates = coordinates_of(chain);
  for (size_t i = 0; i < coordinates.size(); ++i) {
    coordinates[i].position.add(segment.draws[i], done - window_start_);
    coordinates[i].gradient.add(gradient[i], done - window_start_);
    coordinates[i].centre += (segment.draws[i] - coordinates[i].centre) / memory;
  }
}

// A scale is the fourth root of the position's variance over the gradient's. For independent normal
// coordinates that is exact after two draws, however little of the posterior they cover.
void Warmup::close_window(int chain, int count) {
  double old_force = 0;
  double new_force = 0;
  for (Coordinate& coordinate : coordinates_of(chain)) {
    const double found = std::pow(coordinate.position.squares / coordinate.gradient.squares, 0.25);
    if (found > 0 && std::isfinite(found)) {
      const double weight = window_start_ == 0 ? 1 : count / (count + kWeightOfOldScale);
      old_force += std::pow(coordinate.scale, 2) * coordinate.gradient.squares;
      coordinate.scale *= std::pow(found / coordinate.scale, weight);
      new_force += std::pow(coordinate.scale, 2) * coordinate.gradient.squares;
    }
    coordinate.position = coordinate.gradient = {};
  }
  // It keeps the momentum updates as large.
  const double factor = std::sqrt(old_force / new_force);
  const bool has_moved = factor > 0 && std::isfinite(factor);
  DualAveraging& step_size = step_sizes_[chain];
  step_size = {step_size.averaged() * (has_moved ? factor : 1),
               has_moved ? kLaterGamma : kFirstGamma};
}

// Returns 0 after the last window.
int Warmup::window_end_after(int start) const {
  const int last = static_cast<int>(kFractionInWindows * plan_.transitions);
  if (!plan_.tunes_mass || start >= last || last < kFirstWindow) return 0;
  const int64_t end = std::max<int64_t>(int64_t{2} * start, kFirstWindow);
  return end + end / 2 > last ? last : static_cast<int>(end);
}

bool Warmup::is_trying_lengths(int done) const {
  return done >= kFractionInWindows * plan_.transitions &&
         done < kEndOfLengthTrials * plan_.transitions;
}

void Warmup::set_next(int done) {
  chains_.trajectory = {1, steps_.current(), kTuningJitter, true};
  if (lengths_ && is_trying_lengths(done)) {
    chains_.trajectory = {1, lengths_->next(steps_.averaged()), kTuningJitter, false};
  }
  auto scale = chains_.scales.begin();
  for (int chain = 0; chain < chains_.count; ++chain) {
    const double step_size = step_sizes_[chain].current();
    for (const Coordinate& coordinate : coordinates_of(chain)) {
      *scale++ = step_size * coordinate.scale;
    }
  }
}

}  // namespace lockstep::engine::hmc
