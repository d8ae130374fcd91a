#include "search/samplers/unique_sampler.hpp"

namespace lockstep {
namespace {

// Each trial has its own random stream, so the trials do not depend on the population's size.
class RandomSearch final : public Controller {
 public:
  RandomSearch(const Space& space, const SearchSettings& settings)
      : sampler_(space), settings_(settings) {}

  std::vector<Proposal> ask(int count) override {
    uint32_t trial = told_;
    return fill_population(count, [&] {
      Random random(settings_.seed, kernels::Stream::kSearch, trial++);
      return without_parent(sampler_.next_at_random(random));
    });
  }

  void tell(std::span<const Outcome> generation) override {
    sampler_.claim_all(generation);
    told_ += generation.size();
  }

 private:
  Sampler sampler_;
  SearchSettings settings_;
  uint32_t told_ = 0;
};

}  // namespace

std::unique_ptr<Controller> make_random(const Space& space, const SearchSettings& settings) {
  return std::make_unique<RandomSearch>(space, settings);
}

}  // namespace lockstep
