#include "studies/config/objective_section.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

#include "engine/evaluation/supervised_metrics.hpp"
#include "studies/config/space_section.hpp"
#include "studies/dataset/targets.hpp"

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

// Returns the losses that the objectives and then the space ask for.
std::vector<kernels::LossKind> losses_named(const Node& root) {
  std::vector<kernels::LossKind> losses;
  for (const Node& node : objective_nodes(root)) losses.push_back(engine::loss_for(node.text));
  if (losses.empty()) {
    const bool has_quantile = root.section("regression").find("quantile") != nullptr;
    losses.push_back(has_quantile ? kernels::LossKind::kQuantile
                                  : kernels::LossKind::kSquaredError);
  }
  const Node space = root.section("space");
  if (space.find("loss") == nullptr) return losses;
  const Names names = engine::loss_names();
  for (const Node& node : space.get("loss").items()) {
    const auto index = std::ranges::find(names, node.text) - names.begin();
    if (index < std::ssize(names)) losses.push_back(static_cast<kernels::LossKind>(index));
  }
  return losses;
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
  if (!root.section("regression").children.empty()) return engine::Task::kRegression;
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
    objectives.push_back(metric);
  }
  if (objectives.empty()) objectives.push_back(*find_named(metrics, default_name));
  return objectives;
}

void read_physics(const Node& root, const Study& study, RawDataset& raw) {
  engine::Target& target = raw.target;
  const Node physics = root.section("physics");
  const bool is_wanted = root.find("physics") != nullptr ||
                         std::ranges::any_of(study.objectives, &engine::MetricInfo::needs_cuts);
  if (is_wanted) {
    require_signal(physics, study.data, target);
  } else if (target.has_backgrounds && !study.data.independent_of &&
             study.data.parameters.empty()) {
    study.data.signal.value_or(physics).fail(
        "a signal needs two classes, or a physics section. There are {}: {}.",
        target.classes.size(), join(target.classes));
  }
  if (!target.has_signal()) return;
  const auto number = [&](std::string_view key, const search::Limits& limits,
                          double default_value) {
    const Node* node = physics.find(key);
    if (node == nullptr) return default_value;
    return std::get<double>(read_value(*node, {.default_value = default_value, .limits = limits}));
  };
  const search::Limits fraction{.high = 1, .low_excluded = true, .high_excluded = true};
  const search::Limits yield{.high = 1e100, .low_excluded = true};
  // Normalised samples for the validation or the test would count the same yield again.
  const size_t rows =
      study.data.has_cross_sections() ? raw.split_keys.strata.size() : raw.all.size();
  target.yields.resize(target.classes.size());
  for (size_t e = 0; e < rows; ++e) {
    target.yields[static_cast<size_t>(raw.all.targets[e])] += raw.all.weights[e];
  }
  const double signal = std::exchange(target.yields[target.signal], 0);
  const double background = std::accumulate(target.yields.begin(), target.yields.end(), 0.0);
  target.cuts = {.enabled = is_wanted,
                 .background_efficiency = number("background_efficiency", fraction, 0.01),
                 .signal_efficiency = number("signal_efficiency", fraction, 0.5),
                 .signal_yield = number("signal_yield", yield, signal),
                 .background_yield = number("background_yield", yield, background),
                 .ams_regulariser = number("ams_regulariser", {.high = yield.high}, 10)};
  for (double& own : target.yields) own *= target.cuts.background_yield / background;
  target.yields[target.signal] = target.cuts.signal_yield;
  if (!is_wanted) target.yields.clear();
}

engine::RegressionGoal read_regression(const Node& root, const Study& study) {
  const engine::Target& target = study.events.target;
  const Node section = root.section("regression");
  const std::string& quantile_loss = engine::name_of(kernels::kQuantileLoss);
  const bool has_losses = contains(objectives_of(*study.family, target.task), quantile_loss);
  const bool has_link = target.task == engine::Task::kRegression && study.spec().can.positive;
  for (const Node& key : section.children) {
    if (key.name == "positive" ? has_link : has_losses) continue;
    key.fail("this needs a regression with model: mlp{}.", key.name == "positive" ? " or bnn" : "");
  }
  if (!has_link) return {};
  engine::RegressionGoal goal;
  const std::vector<kernels::LossKind> losses =
      has_losses ? losses_named(root) : std::vector{goal.loss};
  if (study.data.edition != engine::Edition::kFirst) goal.loss = losses.front();
  const bool has_pinball = std::ranges::count(losses, kernels::LossKind::kQuantile) > 0;
  if (const Node* node = section.find("quantile")) {
    const search::Limits fraction{.high = 1, .low_excluded = true, .high_excluded = true};
    goal.quantile = std::get<double>(read_value(*node, {.default_value = 0.5, .limits = fraction}));
    if (!has_pinball) node->fail("only the objective {} predicts a quantile.", quantile_loss);
  } else if (has_pinball) {
    refuse("which quantile is wanted? Give it as regression.quantile, or with tune's --quantile.");
  }
  const bool has_deviance = std::ranges::max(losses) >= kernels::LossKind::kPoisson;
  const Node* positive = section.find("positive");
  goal.is_positive = positive != nullptr ? positive->boolean() : has_deviance;
  if (positive != nullptr && has_deviance && !goal.is_positive) {
    positive->fail("the Poisson and Tweedie losses need positive predictions.");
  }
  if (goal.is_positive && study.events.has_negative_target()) {
    refuse("{} needs a target that is never negative, and {} has negative values.",
           has_deviance ? "a Poisson or Tweedie loss" : "regression.positive",
           join(target.columns));
  }
  return goal;
}

Json regression_json(const engine::RegressionGoal& goal) {
  Json json = Json::object();
  if (goal.is_positive) json["positive"] = true;
  if (goal.quantile) json["quantile"] = *goal.quantile;
  return json;
}

Json physics_json(const kernels::CutSettings& cuts) {
  return {{"background_efficiency", cuts.background_efficiency},
          {"signal_efficiency", cuts.signal_efficiency},
          {"signal_yield", cuts.signal_yield},
          {"background_yield", cuts.background_yield},
          {"ams_regulariser", cuts.ams_regulariser}};
}

}  // namespace lockstep::studies
