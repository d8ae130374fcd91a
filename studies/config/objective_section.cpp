#include "studies/config/objective_section.hpp"

#include "studies/config/space_section.hpp"

namespace lockstep::studies {
namespace {

Names objectives_of(const engine::Family& family, engine::Task task) {
  Names names;
  for (const engine::MetricInfo& metric : family.spec().of(task).metrics) {
    if (metric.direction != engine::Direction::kNone) names.push_back(metric.name);
  }
  return names;
}

std::vector<Node> objective_nodes(const Node& root) {
  const Node* node = root.find("objective");
  if (node == nullptr) return {};
  if (node->items().empty()) node->expected("a metric, or a list of them");
  return node->items();
}

}  // namespace

std::optional<engine::Task> task_implied_by_objective(const Node& root,
                                                      const engine::Family& family) {
  const Names classification = objectives_of(family, engine::Task::kClassification);
  const Names regression = objectives_of(family, engine::Task::kRegression);
  Names all = classification;
  std::ranges::copy_if(regression, std::back_inserter(all),
                       [&](const std::string& name) { return !contains(classification, name); });
  const std::vector<Node> nodes = objective_nodes(root);
  for (const Node& node : nodes) node.one_of(all);
  if (nodes.empty()) return std::nullopt;
  const bool regresses = contains(regression, nodes[0].text);
  if (contains(classification, nodes[0].text) == regresses) return std::nullopt;
  return regresses ? engine::Task::kRegression : engine::Task::kClassification;
}

engine::Objectives read_objectives(const Node& root, const engine::Family& family,
                                   const engine::Events& events, const Names& varying) {
  const engine::Target& target = events.target;
  const Names allowed = objectives_of(family, target.task);
  const std::vector<engine::MetricInfo>& metrics = family.spec().of(target.task).metrics;
  const std::string default_name = family.default_objective(events, varying);
  engine::Objectives objectives;
  for (const Node& node : objective_nodes(root)) {
    if (!contains(allowed, node.text)) {
      node.fail("{} does not measure {}. Choose from: {}; or set data.task.", node.text,
                to_text(target.task), join(allowed));
    }
    if (contains(names_of(objectives), node.text)) node.fail("{} is given twice.", node.text);
    const engine::MetricInfo& metric = *find_named(metrics, node.text);
    if (metric.is_cost && objectives.empty()) {
      node.fail("{0} can only be a further objective, as in [{1}, {0}].", node.text, default_name);
    }
    if (metric.needs_cuts && !target.is_binary()) {
      node.fail("{} needs a signal and a background, and there are {} classes.", node.text,
                target.classes.size());
    }
    objectives.push_back(metric);
  }
  if (objectives.empty()) objectives.push_back(*find_named(metrics, default_name));
  return objectives;
}

kernels::CutSettings read_physics(const Node& root, const engine::Objectives& objectives,
                                  const engine::Target& target, const engine::Sample& all) {
  const bool is_wanted = root.find("physics") != nullptr ||
                         std::ranges::any_of(objectives, &engine::MetricInfo::needs_cuts);
  if (!is_wanted && !target.is_binary()) return {};
  const Node physics = root.section("physics");
  if (!target.is_binary()) physics.fail("this needs two classes: a signal and a background.");
  const auto number = [&](std::string_view key, const search::Limits& limits,
                          double default_value) {
    const Node* node = physics.find(key);
    if (node == nullptr) return default_value;
    return std::get<double>(read_value(*node, {.default_value = default_value, .limits = limits}));
  };
  const search::Limits fraction{.high = 1, .low_excluded = true, .high_excluded = true};
  const search::Limits yield{.high = 1e100, .low_excluded = true};
  const std::vector<double> sums = all.class_weights(2);
  return {.enabled = is_wanted,
          .background_efficiency = number("background_efficiency", fraction, 0.01),
          .signal_efficiency = number("signal_efficiency", fraction, 0.5),
          .signal_yield = number("signal_yield", yield, sums[target.signal]),
          .background_yield = number("background_yield", yield, sums[1 - target.signal]),
          .ams_regulariser = number("ams_regulariser", {.high = yield.high}, 10)};
}

Json physics_json(const kernels::CutSettings& cuts) {
  return {{"background_efficiency", cuts.background_efficiency},
          {"signal_efficiency", cuts.signal_efficiency},
          {"signal_yield", cuts.signal_yield},
          {"background_yield", cuts.background_yield},
          {"ams_regulariser", cuts.ams_regulariser}};
}

}  // namespace lockstep::studies
