// The tree-structured Parzen estimator (Bergstra et al., 2011), with joint kernels and in batches.
//
// A proposal is the likeliest of a few draws near the best trials to be good and not poor. It then
// counts as poor for the rest of its batch, which spreads the batch out. Only the very best and the
// latest poor trials are remembered, so a proposal costs the same however many went before.
#include <algorithm>

#include "search/samplers/parzen.hpp"
#include "search/samplers/sobol.hpp"

namespace lockstep {
namespace {

constexpr size_t kFewestToModel = 8;  // scored trials; until then, Sobol's points
constexpr size_t kTrialsPerGoodOne = 8;
constexpr size_t kMostGood = 32;
constexpr size_t kMostPoor = 160;
constexpr size_t kMostPending = 32;
constexpr int kDrawsPerProposal = 16;

class Tpe final : public Controller {
 public:
  Tpe(const Space& space, uint64_t seed) : sampler_(space), start_(space, seed), seed_(seed) {}

  std::vector<Proposal> ask(int count) override {
    uint32_t trial = told_;
    if (scored_ < kFewestToModel) {
      return fill_population(count, [&] { return start_.propose(trial++, sampler_); });
    }
    const size_t wanted = std::max<size_t>(2, scored_ / kTrialsPerGoodOne);
    std::vector<Point> good;
    std::vector<Point> poor = poor_;
    for (const Outcome& outcome : leaders_) {
      (good.size() < wanted ? good : poor).push_back(sampler_.space().locate(outcome.config));
    }
    const Parzen parzen(sampler_.space().axes(), good);
    const auto settled = std::ssize(poor);
    return fill_population(count, [&] {
      Random random(seed_, kernels::Stream::kSearch, trial++);
      std::optional<Config> config = choose(parzen, good, poor, random);
      if (poor.size() == settled + kMostPending) poor.erase(poor.begin() + settled);
      if (config) poor.push_back(sampler_.space().locate(*config));
      return without_parent(std::move(config));
    });
  }

  void tell(std::span<const Outcome> generation) override {
    sampler_.claim_all(generation);
    told_ += generation.size();
    scored_ += std::ranges::count_if(generation, [](const Outcome& o) { return !!o.merit; });
    leaders_.insert(leaders_.end(), generation.begin(), generation.end());
    sort_best_first(leaders_);
    std::vector<Outcome> fallen;
    while (!leaders_.empty() && (leaders_.size() > kMostGood || !leaders_.back().merit)) {
      fallen.push_back(std::move(leaders_.back()));
      leaders_.pop_back();
    }
    std::ranges::sort(fallen, {}, &Outcome::trial);
    for (const Outcome& outcome : fallen) poor_.push_back(sampler_.space().locate(outcome.config));
    if (poor_.size() > kMostPoor) poor_.erase(poor_.begin(), poor_.end() - kMostPoor);
  }

 private:
  std::optional<Config> choose(const Parzen& parzen, std::span<const Point> good,
                               std::span<const Point> poor, Random& random) {
    const Space& space = sampler_.space();
    std::vector<std::pair<double, Config>> draws(kDrawsPerProposal);
    for (auto& [odds, config] : draws) {
      config = space.at_point(parzen.sample(good, random));
      const Point point = space.locate(config);
      odds = parzen.density(point, good) / parzen.density(point, poor);
    }
    std::ranges::stable_sort(draws, std::greater{}, [](const auto& draw) { return draw.first; });
    for (const auto& [odds, config] : draws) {
      if (sampler_.claim(config)) return config;
    }
    return sampler_.next_at_random(random);
  }

  Sampler sampler_;
  SobolPoints start_;
  uint64_t seed_;
  uint32_t told_ = 0;
  size_t scored_ = 0;
  std::vector<Outcome> leaders_;  // best first
  std::vector<Point> poor_;       // oldest first
};

}  // namespace

std::unique_ptr<Controller> make_tpe(const Space& space, const SearchSettings& settings) {
  return std::make_unique<Tpe>(space, settings.seed);
}

}  // namespace lockstep
