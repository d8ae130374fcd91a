// These controllers ignore scores: grid search, random search and Sobol's sequence.
#include <functional>

#include "search/samplers/sobol.hpp"

namespace lockstep::search {
namespace {

// A proposal depends only on its trial's number and on the configurations that are already taken,
// so the trials do not depend on the population's size.
class NonAdaptive final : public Controller {
 public:
  using Propose = std::function<std::optional<Proposal>(uint32_t trial, UnseenConfigs&)>;

  NonAdaptive(const Space& space, Propose propose)
      : sampler_(space), propose_(std::move(propose)) {}

  std::vector<Proposal> ask(int count) override {
    uint32_t trial = told_;
    return fill_population(count, [&] { return propose_(trial++, sampler_); });
  }

  void tell(std::span<const Outcome> generation) override {
    sampler_.claim_all(generation);
    told_ += generation.size();
  }

  bool reads_scores() const override { return false; }

 private:
  UnseenConfigs sampler_;
  Propose propose_;
  uint32_t told_ = 0;
};

}  // namespace

std::unique_ptr<Controller> make_grid(const Space& space, const SearchSettings& settings) {
  const auto propose = [](uint32_t /*trial*/, UnseenConfigs& sampler) {
    return sampler.next_in_order();
  };
  return std::make_unique<NonAdaptive>(space.on_grid(settings.points), propose);
}

std::unique_ptr<Controller> make_random(const Space& space, const SearchSettings& settings) {
  const auto propose = [seed = settings.seed](uint32_t trial, UnseenConfigs& sampler) {
    Random random(seed, kernels::Stream::kSearch, trial);
    return sampler.next_at_random(random);
  };
  return std::make_unique<NonAdaptive>(space, propose);
}

std::unique_ptr<Controller> make_sobol(const Space& space, const SearchSettings& settings) {
  return std::make_unique<NonAdaptive>(
      space, std::bind_front(&SobolPoints::propose, SobolPoints(space, settings.seed)));
}

}  // namespace lockstep::search
