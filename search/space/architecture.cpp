// This domain holds networks, each of which has a depth and a width for each layer.
#include <cmath>
#include <nlohmann/json.hpp>

#include "search/space/domain.hpp"

namespace lockstep::search {
namespace {

int as_int(const Value& value) { return static_cast<int>(std::get<int64_t>(value)); }

class Architecture final : public Domain {
 public:
  Architecture(DomainPointer depths, DomainPointer widths)
      : depths_(std::move(depths)),
        widths_(std::move(widths)),
        depth_axes_(depths_->axes().size()),
        width_axes_(widths_->axes().size()) {}

  double size() const override {
    double total = 0;
    for (int i = 0; i < depths_->size(); ++i) total += networks_of_depth(as_int(depths_->at(i)));
    return total;
  }

  Value at(uint64_t index) const override {
    int choice = 0;
    while (static_cast<double>(index) >= networks_of_depth(as_int(depths_->at(choice)))) {
      index -= static_cast<uint64_t>(networks_of_depth(as_int(depths_->at(choice++))));
    }
    Layers layers(as_int(depths_->at(choice)));
    const auto base = static_cast<uint64_t>(widths_->size());
    for (auto width = layers.rbegin(); width != layers.rend(); ++width, index /= base) {
      *width = as_int(widths_->at(index % base));
    }
    return layers;
  }

  DomainPointer discretised(int points) const override {
    return make_architecture(on_grid(depths_, points), on_grid(widths_, points));
  }

  // Each depth is as likely as any other, however many networks have it.
  Value sample(Random& random) const override {
    Layers layers(as_int(depths_->sample(random)));
    for (int& width : layers) width = as_int(widths_->sample(random));
    return layers;
  }

  Value neighbour(const Value& from, double step, Random& random) const override {
    constexpr double kResizeProbability = 0.6;
    Layers layers = std::get<Layers>(from);
    const bool can_resize = !layers.empty() && widths_->size() > 1;
    if (can_resize && (depths_->size() == 1 || random.uniform() < kResizeProbability)) {
      int& width = layers[random.below(layers.size())];
      width = as_int(widths_->neighbour(int64_t{width}, step, random));
      return layers;
    }
    const size_t depth = as_int(depths_->neighbour(std::ssize(layers), step, random));
    const auto anywhere = [&](size_t positions) {
      return layers.begin() + static_cast<std::ptrdiff_t>(random.below(positions));
    };
    while (layers.size() > depth) layers.erase(anywhere(layers.size()));
    while (layers.size() < depth) {
      const int width = as_int(widths_->sample(random));
      layers.insert(anywhere(layers.size() + 1), width);
    }
    return layers;
  }

  // The first axis is the depth, and each layer's width has another.
  std::vector<Axis> axes() const override {
    std::vector<Axis> all = depths_->axes();
    int deepest = 0;
    for (int i = 0; i < depths_->size(); ++i) deepest = std::max(deepest, as_int(depths_->at(i)));
    for (const Axis& axis : widths_->axes()) all.insert(all.end(), deepest, axis);
    return all;
  }

  Value at_point(std::span<const double> point) const override {
    Layers layers(as_int(depths_->at_point(point.first(depth_axes_))));
    for (size_t l = 0; l < layers.size(); ++l) {
      layers[l] = as_int(widths_->at_point(of_layer(point, l)));
    }
    return layers;
  }

  void locate(const Value& value, std::span<double> point) const override {
    const auto& layers = std::get<Layers>(value);
    depths_->locate(std::ssize(layers), point.first(depth_axes_));
    for (size_t l = 0; l < layers.size(); ++l) {
      widths_->locate(int64_t{layers[l]}, of_layer(point, l));
    }
  }

  Json json() const override { return {{"layers", depths_->json()}, {"width", widths_->json()}}; }

 private:
  double networks_of_depth(int depth) const { return std::pow(widths_->size(), depth); }

  template <class T>
  std::span<T> of_layer(std::span<T> point, size_t layer) const {
    return point.subspan(depth_axes_ + layer * width_axes_, width_axes_);
  }

  DomainPointer depths_, widths_;
  size_t depth_axes_, width_axes_;
};

}  // namespace

DomainPointer make_architecture(DomainPointer depths, DomainPointer widths) {
  return std::make_shared<Architecture>(std::move(depths), std::move(widths));
}

}  // namespace lockstep::search
