// The tree-structured Parzen estimator (Bergstra et al., 2011) works here in batches, with joint
// kernels.
//
// Of a few draws near the best trials, it proposes the one with the highest ratio of the good
// density to the bad. That then counts as bad for the rest of its batch (a constant liar), which
// spreads the batch out. It remembers only the best and the latest bad trials, so a proposal's cost
// does not grow.
#include <cmath>

#include "base/system/parallel.hpp"
#include "search/samplers/sobol.hpp"

namespace lockstep::search {
namespace {

constexpr size_t kStartupTrials = 8;  // Sobol's points serve until this many have a score.
constexpr size_t kTrialsPerGoodOne = 8;
constexpr size_t kMaxGood = 32;
constexpr size_t kMaxBad = 160;
constexpr size_t kMaxPending = 32;
constexpr int kDrawsPerProposal = 16;
constexpr uint32_t kProposalsAhead = 1024;
constexpr size_t kWorkPerProposal = size_t{1} << 16;  // The unit is that of in_parallel.

// Bandwidths are fractions of an axis.
constexpr double kMinBandwidth = 0.05;
constexpr double kMaxBandwidth = 0.25;

constexpr double kRedrawProbability = 0.25;  // It applies to choices without an order.
constexpr double kNormalPeak = 0.3989422804014327;

using Point = std::vector<double>;

double stddev_along(size_t axis, std::span<const Point> points) {
  double count = 0;
  double sum = 0;
  double squares = 0;
  for (const Point& point : points) {
    if (std::isnan(point[axis])) continue;
    count += 1;
    sum += point[axis];
    squares += point[axis] * point[axis];
  }
  if (count < 2) return HUGE_VAL;
  return std::sqrt(std::max(squares - sum * sum / count, 0.0) / (count - 1));
}

// A Parzen estimator is a density over a space's axes, with a kernel around each of some points and
// one uniform kernel. A point is NaN along axes that do not apply, and its kernel is uniform there.
class ParzenEstimator {
 public:
  // The bandwidths follow from Scott's rule and the standard deviations of `points`.
  ParzenEstimator(std::vector<Axis> axes, std::span<const Point> points) : axes_(std::move(axes)) {
    const double scott = std::pow(points.size(), -1 / (static_cast<double>(axes_.size()) + 4));
    for (size_t a = 0; a < axes_.size(); ++a) {
      const double min_bandwidth = std::max(kMinBandwidth, 0.4 / axes_[a].values);
      inverse_bandwidths_.push_back(
          1 / std::clamp(scott * stddev_along(a, points), min_bandwidth, kMaxBandwidth));
    }
  }

  // All kernels have the same weight, and the uniform one starts a sum at 1.
  double add_kernels(double sum, const Point& at, std::span<const Point> centres) const {
    for (const Point& centre : centres) sum += kernel(at, centre);
    return sum;
  }

  Point sample(std::span<const Point> centres, Random& random) const {
    const size_t chosen = random.below(centres.size() + 1);
    Point point = chosen < centres.size() ? centres[chosen] : Point(axes_.size(), NAN);
    for (size_t a = 0; a < axes_.size(); ++a) {
      if (std::isnan(point[a]) || (!axes_[a].ordered && random.uniform() < kRedrawProbability)) {
        point[a] = random.uniform();
      } else if (axes_[a].ordered) {
        point[a] = reflected(point[a] + random.normal() / inverse_bandwidths_[a]);
      }
    }
    return point;
  }

 private:
  double kernel(const Point& at, const Point& centre) const {
    double factor = 1;
    double squares = 0;
    for (size_t a = 0; a < axes_.size(); ++a) {
      const double gap = at[a] - centre[a];
      if (std::isnan(gap)) continue;
      if (axes_[a].ordered) {
        factor *= kNormalPeak * inverse_bandwidths_[a];
        squares += gap * gap * inverse_bandwidths_[a] * inverse_bandwidths_[a];
      } else {
        factor *= kRedrawProbability + (gap == 0 ? (1 - kRedrawProbability) * axes_[a].values : 0);
      }
    }
    return factor * std::exp(-squares / 2);
  }

  std::vector<Axis> axes_;
  std::vector<double> inverse_bandwidths_;  // [axis]
};

class Tpe final : public Controller {
 public:
  Tpe(const Space& space, const SearchSettings& settings)
      : sampler_(space),
        start_(space, settings.seed),
        seed_(settings.seed),
        random_fraction_(settings.random_fraction) {}

  std::vector<Proposal> ask(int count) override {
    uint32_t trial = told_;
    if (scored_ < kStartupTrials) {
      return fill_population(count, [&] { return start_.propose(trial++, sampler_); });
    }
    const size_t wanted = std::max<size_t>(2, scored_ / kTrialsPerGoodOne);
    std::vector<Point> good;
    std::vector<Point> bad = bad_;
    for (const Outcome& outcome : best_) {
      (good.size() < wanted ? good : bad).push_back(sampler_.space().locate(outcome.config));
    }
    const ParzenEstimator parzen(sampler_.space().axes(), good);
    // The draws do not depend on the batch's earlier proposals, so threads make them ahead.
    std::vector<Draws> ahead;
    size_t next = 0;
    std::vector<Point> pending;
    return fill_population(count, [&] {
      if (next == ahead.size()) {
        ahead.assign(std::min(kProposalsAhead, told_ + count - trial), {});
        in_parallel(ahead.size(), ahead.size() * kWorkPerProposal,
                    [&](size_t i) { ahead[i] = draw(parzen, good, bad, trial + i); });
        next = 0;
      }
      ++trial;
      const Draws& draws = ahead[next++];
      if (draws.all.empty()) return sampler_.next_at_random(*draws.random);
      std::optional<Proposal> chosen = choose(parzen, draws, bad.size(), pending);
      if (pending.size() == kMaxPending) pending.erase(pending.begin());
      if (chosen) pending.push_back(sampler_.space().locate(chosen->config));
      return chosen;
    });
  }

  void tell(std::span<const Outcome> generation) override {
    sampler_.claim_all(generation);
    told_ += generation.size();
    scored_ +=
        std::ranges::count_if(generation, [](const Outcome& o) { return !!o.oriented_score; });
    best_.insert(best_.end(), generation.begin(), generation.end());
    sort_best_first(best_);
    std::vector<Outcome> demoted;
    while (!best_.empty() && (best_.size() > kMaxGood || !best_.back().oriented_score)) {
      demoted.push_back(std::move(best_.back()));
      best_.pop_back();
    }
    std::ranges::sort(demoted, {}, &Outcome::trial);
    for (const Outcome& outcome : demoted) bad_.push_back(sampler_.space().locate(outcome.config));
    if (bad_.size() > kMaxBad) bad_.erase(bad_.begin(), bad_.end() - kMaxBad);
  }

 private:
  struct Draw {
    Config config;
    Point point;
    double good_density, bad_kernels;
  };

  struct Draws {
    std::shared_ptr<Random> random;
    std::vector<Draw> all;  // There are none for a trial that is drawn at random.
  };

  Draws draw(const ParzenEstimator& parzen, std::span<const Point> good, std::span<const Point> bad,
             uint32_t trial) const {
    const Space& space = sampler_.space();
    Draws draws{std::make_shared<Random>(seed_, kernels::Stream::kSearch, trial)};
    // The random trials are spread evenly among the others.
    if (std::floor((trial + 1) * random_fraction_) > std::floor(trial * random_fraction_)) {
      return draws;
    }
    draws.all.resize(kDrawsPerProposal);
    for (auto& [config, point, good_density, bad_kernels] : draws.all) {
      config = space.at_point(parzen.sample(good, *draws.random));
      point = space.locate(config);
      good_density = parzen.add_kernels(1, point, good) / static_cast<double>(good.size() + 1);
      bad_kernels = parzen.add_kernels(1, point, bad);
    }
    return draws;
  }

  std::optional<Proposal> choose(const ParzenEstimator& parzen, const Draws& draws, size_t bad,
                                 std::span<const Point> pending) {
    std::vector<std::pair<double, const Config*>> ratios;
    ratios.reserve(draws.all.size());
    for (const Draw& one : draws.all) {
      const double bad_density = parzen.add_kernels(one.bad_kernels, one.point, pending) /
                                 static_cast<double>(bad + pending.size() + 1);
      ratios.emplace_back(one.good_density / bad_density, &one.config);
    }
    std::ranges::stable_sort(ratios, std::greater{}, [](const auto& one) { return one.first; });
    for (const auto& [ratio, config] : ratios) {
      if (sampler_.claim(*config)) return Proposal{*config};
    }
    return sampler_.next_at_random(*draws.random);
  }

  UnseenConfigs sampler_;
  SobolPoints start_;
  uint64_t seed_;
  double random_fraction_;
  uint32_t told_ = 0;
  size_t scored_ = 0;
  std::vector<Outcome> best_;  // The best comes first.
  std::vector<Point> bad_;     // The oldest comes first.
};

}  // namespace

std::unique_ptr<Controller> make_tpe(const Space& space, const SearchSettings& settings) {
  return std::make_unique<Tpe>(space, settings);
}

}  // namespace lockstep::search
