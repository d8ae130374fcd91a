// The tree-structured Parzen estimator (Bergstra et al., 2011) works here in batches, with joint
// kernels.
//
// Of a few draws near the best trials, it proposes the one with the highest ratio of the good
// density to the bad. That then counts as bad for the rest of its batch (a constant liar), which
// spreads the batch out. It remembers only the best and the latest bad trials, so a proposal's cost
// does not grow.
#include <algorithm>

#include "search/samplers/parzen.hpp"
#include "search/samplers/sobol.hpp"

namespace lockstep {
namespace {

constexpr size_t kStartupTrials = 8;  // Sobol's points serve until this many have a score.
constexpr size_t kTrialsPerGoodOne = 8;
constexpr size_t kMaxGood = 32;
constexpr size_t kMaxBad = 160;
constexpr size_t kMaxPending = 32;
constexpr int kDrawsPerProposal = 16;

class Tpe final : public Controller {
 public:
  Tpe(const Space& space, uint64_t seed) : sampler_(space), start_(space, seed), seed_(seed) {}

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
    const auto finished = std::ssize(bad);
    return fill_population(count, [&] {
      Random random(seed_, kernels::Stream::kSearch, trial++);
      std::optional<Config> config = choose(parzen, good, bad, random);
      if (bad.size() == finished + kMaxPending) bad.erase(bad.begin() + finished);
      if (config) bad.push_back(sampler_.space().locate(*config));
      return without_parent(std::move(config));
    });
  }

  void tell(std::span<const Outcome> generation) override {
    sampler_.claim_all(generation);
    told_ += generation.size();
    scored_ += std::ranges::count_if(generation, [](const Outcome& o) { return !!o.merit; });
    best_.insert(best_.end(), generation.begin(), generation.end());
    sort_best_first(best_);
    std::vector<Outcome> demoted;
    while (!best_.empty() && (best_.size() > kMaxGood || !best_.back().merit)) {
      demoted.push_back(std::move(best_.back()));
      best_.pop_back();
    }
    std::ranges::sort(demoted, {}, &Outcome::trial);
    for (const Outcome& outcome : demoted) bad_.push_back(sampler_.space().locate(outcome.config));
    if (bad_.size() > kMaxBad) bad_.erase(bad_.begin(), bad_.end() - kMaxBad);
  }

 private:
  std::optional<Config> choose(const ParzenEstimator& parzen, std::span<const Point> good,
                               std::span<const Point> bad, Random& random) {
    const Space& space = sampler_.space();
    std::vector<std::pair<double, Config>> draws(kDrawsPerProposal);
    for (auto& [ratio, config] : draws) {
      config = space.at_point(parzen.sample(good, random));
      const Point point = space.locate(config);
      ratio = parzen.density(point, good) / parzen.density(point, bad);
    }
    std::ranges::stable_sort(draws, std::greater{}, [](const auto& draw) { return draw.first; });
    for (const auto& [ratio, config] : draws) {
      if (sampler_.claim(config)) return config;
    }
    return sampler_.next_at_random(random);
  }

  UniqueSampler sampler_;
  SobolPoints start_;
  uint64_t seed_;
  uint32_t told_ = 0;
  size_t scored_ = 0;
  std::vector<Outcome> best_;  // The best comes first.
  std::vector<Point> bad_;     // The oldest comes first.
};

}  // namespace

std::unique_ptr<Controller> make_tpe(const Space& space, const SearchSettings& settings) {
  return std::make_unique<Tpe>(space, settings.seed);
}

}  // namespace lockstep
