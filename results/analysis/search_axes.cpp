#include "results/analysis/search_axes.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::results {
namespace {

constexpr size_t kMaxListedNetworks = 24;
constexpr double kRatioForLogScale = 16;

bool varies(const Column& column) {
  if (column.is_text) return column.levels.size() > 1;
  const Extent extent = extent_of(column.numbers);
  return extent.low < extent.high;
}

SearchAxis axis_along(const Column& column, const Json& domain) {
  if (column.is_text) return {&column};
  const auto [low, high] = extent_of(column.numbers);
  const bool is_log =
      domain.is_object() ? domain.value("log", false) : high >= kRatioForLogScale * low;
  return {&column, is_log && low > 0};
}

}  // namespace

Names searched_parameters(const StudyRecord& study, const TrialTable& trials) {
  const Json space = Json::parse(study.definition).value("space", Json::object());
  Names names;
  for (const auto& [name, domain] : space.items()) {
    if (domain.is_primitive() || trials.parameter(name) == nullptr) continue;
    const bool is_one_network = trials.parameter(name + TrialTable::kLayers) != nullptr &&
                                domain.is_array() && (domain.empty() || domain[0].is_number());
    if (!is_one_network) names.push_back(name);
  }
  return names;
}

std::vector<SearchAxis> search_axes(const StudyRecord& study, const TrialTable& trials) {
  const Json definition = Json::parse(study.definition);
  std::vector<SearchAxis> axes;
  for (const std::string& name : searched_parameters(study, trials)) {
    const Json& domain = definition.at("space").at(name);
    const Column& column = *trials.parameter(name);
    const Column* layers = trials.parameter(name + TrialTable::kLayers);
    if (layers == nullptr || (domain.is_array() && column.levels.size() <= kMaxListedNetworks)) {
      axes.push_back(axis_along(column, domain));
      continue;
    }
    axes.push_back({layers});
    axes.push_back(axis_along(*trials.parameter(name + TrialTable::kWidth),
                              domain.is_object() ? domain.at("width") : domain));
  }
  std::erase_if(axes, [](const SearchAxis& axis) { return !varies(*axis.column); });
  return axes;
}

Extent without_outliers(std::vector<double> values, engine::Direction direction) {
  constexpr double kRounding = 1e-6;  // Fits that reach one minimum differ by this much.
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return extent_of(values);
  for (double& value : values) value = -engine::oriented_score(direction, value);
  std::ranges::sort(values);
  const double best = values.front();
  double fence =
      std::max(best + 4 * (values[values.size() * 3 / 4] - best), values[values.size() * 9 / 10]);
  if (fence - best <= kRounding * std::abs(best)) fence = values.back();
  const double worst = *(std::ranges::upper_bound(values, fence) - 1);
  return extent_of(std::array{-engine::oriented_score(direction, best),
                              -engine::oriented_score(direction, worst)});
}

}  // namespace lockstep::results
