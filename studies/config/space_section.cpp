#include "studies/config/space_section.hpp"

#include <fmt/ranges.h>

namespace lockstep::studies {
namespace {

constexpr double kMaxSteps = 1e12;  // Past this, rounding errors exceed a step.

search::Parameter whole_number(search::Limits limits) {
  return {.default_value = int64_t{0}, .limits = limits};
}

double read_number(const Node& node, const search::Parameter& parameter) {
  const double value = parse_number(node.text).value_or(NAN);
  if (!parameter.limits.admit(value) || (parameter.is<int64_t>() && value != std::floor(value))) {
    node.expected(parameter.accepts());
  }
  return value + 0.0;  // Adding 0 turns -0 into 0.
}

search::Layers read_layers(const Node& node, const search::Parameter& parameter) {
  if (!node.is_list()) node.expected("a list of widths, such as [64, 32]");
  if (std::ssize(node.children) > parameter.max_layers) {
    node.fail(
        "this network has {} hidden layers, and the maximum is {}. For a choice of networks, "
        "write a list of lists, such as [[16], [32]].",
        node.children.size(), parameter.max_layers);
  }
  search::Layers layers;
  for (const Node& width : node.children) {
    layers.push_back(static_cast<int>(read_number(width, whole_number(parameter.limits))));
  }
  return layers;
}

search::DomainPointer read_range(const Node& node, const search::Parameter& parameter) {
  node.allow_only({"min", "max", "log", "step"});
  search::Range range{.low = read_number(node.get("min"), parameter),
                      .high = read_number(node.get("max"), parameter),
                      .integer = parameter.is<int64_t>()};
  if (range.low > range.high) node.fail("min, {}, is above max, {}.", range.low, range.high);
  if (const Node* log = node.find("log")) range.log = log->boolean();
  if (range.log && range.low <= 0) {
    node.fail("a log range cannot reach 0. Raise min, or give a list of values.");
  }
  if (const Node* step = node.find("step")) {
    range.step = read_number(*step, {.default_value = parameter.default_value,
                                     .limits = {.high = kMaxSteps, .low_excluded = true}});
    const double span = range.high - range.low;
    if (span > 0 && range.step > span * (1 + 1e-9)) {
      step->fail("{} is wider than the range from {} to {}.", range.step, range.low, range.high);
    }
    if (std::max(range.high, -range.low) / range.step > kMaxSteps) {
      step->fail("this step is too small. Leave it out.");
    }
  }
  return search::make_range(range);
}

search::DomainPointer read_domain(const Node& node, const search::Parameter& parameter) {
  const bool is_network = parameter.is<search::Layers>();
  if (node.is_map() && is_network) {
    node.allow_only({"layers", "width"});
    const search::Limits depths{0, static_cast<double>(parameter.max_layers)};
    return search::make_architecture(
        read_domain(node.get("layers"), whole_number(depths)),
        read_domain(node.get("width"), whole_number(parameter.limits)));
  }
  if (node.is_map() && !parameter.is<std::string>()) return read_range(node, parameter);
  const bool gives_choices =
      node.is_list() && (!is_network || std::ranges::any_of(node.children, &Node::is_list));
  if (!gives_choices) return search::make_choices({read_value(node, parameter)});
  if (node.children.empty()) node.expected("at least one choice");
  std::vector<search::Value> values;
  values.reserve(node.children.size());
  for (const Node& child : node.children) values.push_back(read_value(child, parameter));
  return search::make_choices(values);
}

}  // namespace

search::Value read_value(const Node& node, const search::Parameter& parameter) {
  if (parameter.is<search::Layers>()) return read_layers(node, parameter);
  if (parameter.is<double>()) return read_number(node, parameter);
  if (parameter.is<int64_t>()) return static_cast<int64_t>(read_number(node, parameter));
  if (node.kind != Node::Kind::kScalar) node.expected(parameter.accepts());
  const auto alias = parameter.aliases.find(node.text);
  return alias == parameter.aliases.end() ? node.one_of(parameter.choices) : alias->second;
}

search::Space read_space(const Node& section, const std::vector<search::Parameter>& parameters,
                         const Warn& warn) {
  std::vector<search::Parameter> present = parameters;
  std::erase_if(present, [&](const search::Parameter& parameter) {
    const Node* node = section.find(parameter.name);
    return parameter.is_optional() && (node == nullptr || node->text == "auto");
  });
  search::Space space(present);
  for (const search::Parameter& parameter : present) {
    const Node* node = section.find(parameter.name);
    if (parameter.is_searched) {
      space.set(parameter.name, search::make_range({parameter.limits.low, parameter.limits.high}));
    }
    if (node == nullptr) continue;
    space.set(parameter.name, read_domain(*node, parameter));
    if (parameter.only_if && !space.can_be_active(parameter)) {
      warn(fmt::format("{}: this has no effect {} {} is {}.", node->location(),
                       parameter.only_if->is_negated ? "while" : "unless",
                       parameter.only_if->parameter, fmt::join(parameter.only_if->values, " or ")));
    }
  }
  return space;
}

}  // namespace lockstep::studies
