#include "search/space/domain.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace lockstep::search {
namespace {

class Choices final : public Domain {
 public:
  explicit Choices(const std::vector<Value>& values) {
    std::set<Value> seen;
    for (const Value& value : values) {
      if (seen.insert(value).second) values_.push_back(value);
    }
    const Value& first = values_.at(0);
    if (std::holds_alternative<int64_t>(first) || std::holds_alternative<double>(first)) {
      sorted_.assign(seen.begin(), seen.end());
    }
  }

  double size() const override { return static_cast<double>(values_.size()); }
  Value at(uint64_t index) const override { return values_.at(index); }
  Value sample(Random& random) const override { return values_[random.below(values_.size())]; }

  // Numbers move along their order; anything else jumps to any other choice.
  Value neighbour(const Value& from, double step, Random& random) const override {
    if (sorted_.empty()) {
      const Value& other = values_[random.below(values_.size() - 1)];
      return other == from ? values_.back() : other;
    }
    const int64_t rank = std::ranges::lower_bound(sorted_, from) - sorted_.begin();
    const DomainPointer ranks = make_range({.low = 0, .high = size() - 1, .integer = true});
    const Value next = ranks->neighbour(rank, step, random);
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it takes `ranks` for another Choices.
    return sorted_[std::get<int64_t>(next)];
  }

  std::vector<Axis> axes() const override {
    if (values_.size() == 1) return {};
    return {{size(), !sorted_.empty()}};
  }

  Value at_point(std::span<const double> point) const override {
    const auto index = static_cast<size_t>(point.empty() ? 0 : point[0] * size());
    return along_axis()[std::min(index, values_.size() - 1)];
  }

  void locate(const Value& value, std::span<double> point) const override {
    const auto index = std::ranges::find(along_axis(), value) - along_axis().begin();
    if (!point.empty()) point[0] = (static_cast<double>(index) + 0.5) / size();
  }

  Json json() const override {
    if (values_.size() == 1) return as_json(values_[0]);
    Json list = Json::array();
    for (const Value& value : values_) list.push_back(as_json(value));
    return list;
  }

 private:
  const std::vector<Value>& along_axis() const { return sorted_.empty() ? values_ : sorted_; }

  std::vector<Value> values_;
  std::vector<Value> sorted_;  // It is empty unless the values are numbers.
};

}  // namespace

DomainPointer make_choices(const std::vector<Value>& values) {
  return std::make_shared<Choices>(values);
}

DomainPointer on_grid(const DomainPointer& domain, int points) {
  const DomainPointer discretised = domain->discretised(points);
  return discretised ? discretised : domain;
}

}  // namespace lockstep::search
