#include "search/samplers/unique_sampler.hpp"

namespace lockstep {
namespace {

class Grid final : public Controller {
 public:
  Grid(const Space& space, const SearchSettings& settings)
      : sampler_(space.on_grid(settings.points)) {}

  std::vector<Proposal> ask(int count) override {
    return fill_population(count, [&] { return without_parent(sampler_.next_in_order()); });
  }

  void tell(std::span<const Outcome> generation) override { sampler_.claim_all(generation); }

 private:
  Sampler sampler_;
};

}  // namespace

std::unique_ptr<Controller> make_grid(const Space& space, const SearchSettings& settings) {
  return std::make_unique<Grid>(space, settings);
}

}  // namespace lockstep
