#include "studies/dataset/observable_cuts.hpp"

#include "io/expression/expression.hpp"

namespace lockstep::studies {
namespace {

constexpr int kGridPoints = 1000;
constexpr double kEndMargin = 1e-9;  // The grid stops this fraction short of a range's ends.

bool is_same_step(const io::Expression& one, size_t i, const io::Expression& other, size_t j) {
  const io::Step& a = one.steps[i];
  const io::Step& b = other.steps[j];
  return std::tie(a.kind, a.number, a.position, a.text, a.operation, a.reduction) ==
             std::tie(b.kind, b.number, b.position, b.text, b.operation, b.reduction) &&
         std::ranges::equal(a.operands, b.operands,
                            [&](size_t x, size_t y) { return is_same_step(one, x, other, y); });
}

bool is_comparison(const io::Step& step) {
  return step.operation != nullptr &&
         contains({"<", "<=", ">", ">=", "==", "!=", "||", "!"}, step.operation->name);
}

// This class evaluates a cut as a function of the observables alone.
class CutOnObservables {
 public:
  CutOnObservables(const Node& cut, Selection kind, const DataSpec& spec, const io::TableFile& file)
      : cut_(io::Expression::parse(cut.text, file)),
        kind_(kind),
        ranges_(spec.ranges),
        observable_at_(cut_.steps.size()) {
    for (size_t k = 0; k < ranges_.size(); ++k) {
      const io::Expression observable = io::Expression::parse(spec.features[k].text, file);
      const size_t root = observable.steps.size() - 1;
      columns_.push_back(observable.positions());
      for (size_t step = 0; step < cut_.steps.size(); ++step) {
        if (is_same_step(cut_, step, observable, root)) observable_at_[step] = k;
      }
    }
  }

  std::optional<size_t> limited_observable() const { return limited_by(cut_.steps.size() - 1); }

 private:
  std::optional<size_t> limited_by(size_t step) const {
    const io::Step& own = cut_.steps[step];
    if (own.operation != nullptr &&
        (own.operation->name == "&&" || (own.operation->name == "*" && !observable_at_[step]))) {
      const std::optional<size_t> first = limited_by(own.operands[0]);
      return first ? first : limited_by(own.operands[1]);
    }
    for (size_t k = 0; k < ranges_.size(); ++k) {
      if (reads(step, k) && !holds_along(step, k)) return k;
    }
    return std::nullopt;
  }

  bool reads(size_t step, size_t observable) const {
    const io::Step& own = cut_.steps[step];
    const bool is_its_only_column = own.kind == io::Step::Kind::kColumn && !own.is_array &&
                                    columns_[observable] == std::vector{own.position};
    return observable_at_[step] == observable || is_its_only_column ||
           std::ranges::any_of(cut_.steps[step].operands,
                               [&](size_t operand) { return reads(operand, observable); });
  }

  // The test runs on a grid, and at the cut's own constants, around which a narrow veto would lie.
  bool holds_along(size_t step, size_t observable) const {
    const auto [low, high] = ranges_[observable];
    std::vector<double> values;
    for (int i = 0; i <= kGridPoints; ++i) {
      values.push_back(
          std::lerp(low, high, std::clamp(1.0 * i / kGridPoints, kEndMargin, 1 - kEndMargin)));
    }
    for (const io::Step& one : cut_.steps) {
      for (const double number : {one.number, -one.number}) {
        if (one.kind == io::Step::Kind::kNumber && number > low && number < high) {
          values.push_back(number);
        }
      }
    }
    for (const double fraction : {kEndMargin, 0.5, 1 - kEndMargin}) {
      std::vector<double> point;
      for (const auto& [from, to] : ranges_) point.push_back(std::lerp(from, to, fraction));
      for (const double value : values) {
        point[observable] = value;
        const double kept = value_at(step, point);
        const bool is_condition = kind_ == Selection::kCut || is_comparison(cut_.steps[step]);
        if (is_condition && !(std::abs(kept) > 0)) return false;
      }
    }
    return true;
  }

  // Returns NaN where the value depends on other columns.
  double value_at(size_t step, std::span<const double> point) const {
    if (const std::optional<size_t> observable = observable_at_[step]) return point[*observable];
    const io::Step& own = cut_.steps[step];
    if (own.kind == io::Step::Kind::kNumber) return own.number;
    if (own.kind != io::Step::Kind::kApply) return NAN;
    std::vector<double> operands;
    operands.reserve(own.operands.size());
    for (const size_t operand : own.operands) operands.push_back(value_at(operand, point));
    const bool is_unknown =
        std::ranges::any_of(operands, [](double one) { return std::isnan(one); });
    return is_unknown && own.operation->name != "||" ? NAN : own.operation->apply(operands.data());
  }

  io::Expression cut_;
  Selection kind_;
  std::span<const Extent> ranges_;
  std::vector<std::optional<size_t>> observable_at_;  // This is the observable that each step is.
  std::vector<std::vector<size_t>> columns_;          // These are each observable's columns.
};

}  // namespace

std::optional<std::string> observable_under(const Node& key, Selection kind, const DataSpec& spec,
                                            const io::TableFile& file) {
  if (spec.ranges.empty()) return std::nullopt;
  const std::optional<size_t> found = CutOnObservables(key, kind, spec, file).limited_observable();
  return found ? std::optional(spec.features[*found].text) : std::nullopt;
}

}  // namespace lockstep::studies
