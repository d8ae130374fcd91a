#include "search/growth.hpp"

#include "search/controller.hpp"

namespace lockstep::search {
namespace {

class GrowingController final : public Controller {
 public:
  GrowingController(std::unique_ptr<Controller> inner, const Space& space, Growth growth)
      : inner_(std::move(inner)), growth_(std::move(growth)) {
    for (const Dimension& dimension : space.dimensions()) {
      limits_[dimension.parameter.name] = dimension.parameter.limits.high;
    }
  }

  std::vector<Proposal> ask(int count) override {
    std::vector<Proposal> proposals = inner_->ask(count);
    for (Proposal& proposal : proposals) rescale(proposal.config, true);
    return proposals;
  }

  void tell(std::span<const Outcome> generation) override {
    std::vector<Outcome> outcomes(generation.begin(), generation.end());
    for (Outcome& outcome : outcomes) rescale(outcome.config, false);
    inner_->tell(outcomes);
    ++generation_;
  }

  bool reads_scores() const override { return inner_->reads_scores(); }

 private:
  void rescale(Config& config, bool grows) const {
    for (const GrowingParameter& parameter : growth_) {
      const Value* found = config.find(parameter.name);
      if (found == nullptr) continue;
      const double factor = parameter.factors[std::min(generation_, parameter.factors.size() - 1)];
      const auto scale = [&]<class Number>(Number& number) {
        const auto before = static_cast<double>(number);
        number = static_cast<Number>(grows ? std::min(before * factor, limits_.at(parameter.name))
                                           : before / factor);
      };
      Value value = *found;
      if (Layers* widths = std::get_if<Layers>(&value)) {
        std::ranges::for_each(*widths, scale);
      } else {
        scale(std::get<int64_t>(value));
      }
      config.set(parameter.name, std::move(value));
    }
  }

  std::unique_ptr<Controller> inner_;
  Growth growth_;
  std::map<std::string, double> limits_;
  size_t generation_ = 0;
};

}  // namespace

std::unique_ptr<Controller> with_growth(std::unique_ptr<Controller> inner, const Space& space,
                                        Growth growth) {
  if (growth.empty()) return inner;
  return std::make_unique<GrowingController>(std::move(inner), space, std::move(growth));
}

}  // namespace lockstep::search
