// The domain of networks given by a depth and a width for each layer.
#include <cmath>
#include <nlohmann/json.hpp>

#include "search/domain.hpp"

namespace lockstep {
namespace {

int whole(const Value& value) { return static_cast<int>(std::get<int64_t>(value)); }

class Architecture final : public Domain {
 public:
  Architecture(DomainPointer depths, DomainPointer widths)
      : depths_(std::move(depths)), widths_(std::move(widths)) {}

  double size() const override {
    double total = 0;
    for (int i = 0; i < depths_->size(); ++i) total += networks_of_depth(whole(depths_->at(i)));
    return total;
  }

  Value at(uint64_t index) const override {
    int choice = 0;
    while (static_cast<double>(index) >= networks_of_depth(whole(depths_->at(choice)))) {
      index -= static_cast<uint64_t>(networks_of_depth(whole(depths_->at(choice++))));
    }
    Layers layers(whole(depths_->at(choice)));
    const auto base = static_cast<uint64_t>(widths_->size());
    for (auto width = layers.rbegin(); width != layers.rend(); ++width, index /= base) {
      *width = whole(widths_->at(index % base));
    }
    return layers;
  }

  DomainPointer thinned(int points) const override {
    return make_architecture(on_grid(depths_, points), on_grid(widths_, points));
  }

  // Each depth is as likely as any other, however many networks have it.
  Value sample(Random& random) const override {
    Layers layers(whole(depths_->sample(random)));
    for (int& width : layers) width = whole(widths_->sample(random));
    return layers;
  }

  Value neighbour(const Value& from, double step, Random& random) const override {
    constexpr double kResizeShare = 0.6;
    Layers layers = std::get<Layers>(from);
    const bool can_resize = !layers.empty() && widths_->size() > 1;
    if (can_resize && (depths_->size() == 1 || random.uniform() < kResizeShare)) {
      int& width = layers[random.below(layers.size())];
      width = whole(widths_->neighbour(int64_t{width}, step, random));
      return layers;
    }
    const size_t depth = whole(depths_->neighbour(std::ssize(layers), step, random));
    const auto anywhere = [&](size_t places) {
      return layers.begin() + static_cast<std::ptrdiff_t>(random.below(places));
    };
    while (layers.size() > depth) layers.erase(anywhere(layers.size()));
    while (layers.size() < depth) {
      const int width = whole(widths_->sample(random));
      layers.insert(anywhere(layers.size() + 1), width);
    }
    return layers;
  }

  Json json() const override { return {{"layers", depths_->json()}, {"width", widths_->json()}}; }

 private:
  double networks_of_depth(int depth) const { return std::pow(widths_->size(), depth); }

  DomainPointer depths_, widths_;
};

}  // namespace

DomainPointer make_architecture(DomainPointer depths, DomainPointer widths) {
  return std::make_shared<Architecture>(std::move(depths), std::move(widths));
}

}  // namespace lockstep
