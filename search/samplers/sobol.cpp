#include "search/samplers/sobol.hpp"

#include <boost/random/sobol.hpp>

namespace lockstep::search {
namespace {

constexpr int kIndexBits = 31;
constexpr double kPointScale = 0x1p32;

}  // namespace

// Boost holds Joe and Kuo's direction numbers. Its points come in the order of a Gray code and
// leave out the origin, so its point 2^(b+1) - 2 is direction b alone.
SobolPoints::SobolPoints(const Space& space, uint64_t seed)
    : seed_(seed), shifts_(space.axes().size()), directions_(kIndexBits) {
  if (shifts_.empty()) return;
  Random random(seed, kernels::Stream::kSearch, UINT32_MAX);
  for (uint32_t& shift : shifts_) shift = static_cast<uint32_t>(random.uniform() * kPointScale);
  boost::random::sobol_engine<uint32_t, 32> engine(shifts_.size());
  for (int bit = 0; bit < kIndexBits; ++bit) {
    engine.seed((uint32_t{2} << bit) - 2);
    directions_[bit].resize(shifts_.size());
    for (uint32_t& direction : directions_[bit]) direction = engine();
  }
}

std::vector<double> SobolPoints::point(uint32_t index) const {
  std::vector<double> coordinates;
  for (size_t axis = 0; axis < shifts_.size(); ++axis) {
    uint32_t digits = shifts_[axis];
    for (int bit = 0; bit < kIndexBits; ++bit) {
      if ((index >> bit & 1) != 0) digits ^= directions_[bit][axis];
    }
    coordinates.push_back(digits / kPointScale);
  }
  return coordinates;
}

std::optional<Proposal> SobolPoints::propose(uint32_t index, UnseenConfigs& sampler) const {
  if (Config config = sampler.space().at_point(point(index)); sampler.claim(config)) {
    return Proposal{std::move(config)};
  }
  Random random(seed_, kernels::Stream::kSearch, index);
  return sampler.next_at_random(random);
}

}  // namespace lockstep::search
