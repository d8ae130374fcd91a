#include "engine/families/likelihood/definition/description.hpp"

#include <nlohmann/json.hpp>
#include <numeric>

namespace lockstep::engine::likelihood {
namespace {

const Node& filled_map(const Node& root, std::string_view key, size_t max_count,
                       std::string_view example) {
  const Node& section = root.get(key);
  if (!section.is_map() || section.children.empty()) section.expected(example);
  if (section.children.size() > max_count) {
    section.fail("there are {}, and the maximum is {}.", section.children.size(), max_count);
  }
  return section;
}

void read_observables(const Node& root, Description& description) {
  kernels::Formula& formula = description.formula;
  const Node& section = filled_map(root, "observables", kernels::kMaxObservables,
                                   "columns with ranges, such as {mass: {min: 0, max: 10}}");
  for (const Node& node : section.children) {
    node.allow_only({"min", "max"});
    const double low = formula.low[formula.observables] = node.get("min").number();
    const double high = formula.high[formula.observables++] = node.get("max").number();
    if (low >= high) node.fail("the range is empty: min, {}, is not below max, {}.", low, high);
    if (std::isinf(high - low)) node.fail("the range is too wide to compute with.");
    description.observables.push_back({.kind = Node::Kind::kScalar,
                                       .text = node.name,
                                       .name = node.name,
                                       .key = node.key,
                                       .origin = node.origin});
  }
}

void check_name(const Node& node) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c > 127; };
  if (!node.name.empty() && std::ranges::all_of(node.name, is_plain) && !parse_number(node.name)) {
    return;
  }
  node.fail("a parameter's name has letters, digits and underscores, and is no number.");
}

FitParameter read_parameter(const Node& node) {
  check_name(node);
  if (node.kind == Node::Kind::kScalar) {
    return {.node = node, .value = node.number(), .is_fixed = true};
  }
  node.allow_only({"value", "min", "max", "fixed", "constraint"});
  FitParameter parameter{node};
  if (const Node* value = node.find("value")) parameter.value = value->number();
  if (const Node* low = node.find("min")) parameter.low = low->number();
  if (const Node* high = node.find("max")) parameter.high = high->number();
  if (const Node* fixed = node.find("fixed")) parameter.is_fixed = fixed->boolean();
  if (const Node* constraint = node.find("constraint")) {
    constraint->allow_only({"mean", "sigma"});
    const Node& sigma = constraint->get("sigma");
    if (!(sigma.number() > 1e-150)) sigma.expected("a number above 0");
    parameter.constraint = {constraint->get("mean").number(), sigma.number()};
  }
  if (parameter.low >= parameter.high) {
    node.fail(
        "the range is empty: min, {}, is not below max, {}. To fix it, give the number alone.",
        parameter.low, parameter.high);
  }
  if (parameter.is_fixed && !parameter.value) node.fail("a fixed parameter needs a value.");
  return parameter;
}

// This runs once the parameter's uses have added their limits.
void check_parameter(const FitParameter& parameter) {
  const Node& node = parameter.node;
  if (!parameter.is_used) node.fail("no PDF or yield uses this parameter. Use it, or remove it.");
  if (!parameter.value && !parameter.constraint && !parameter.is_bounded()) {
    node.fail("a fit needs somewhere to start. Give a value, or both min and max.");
  }
  if (const auto value = parameter.value;
      value && (*value < parameter.low || *value > parameter.high)) {
    node.fail("the value, {}, is outside the range from {} to {}.", *value, parameter.low,
              parameter.high);
  }
}

// Node::json takes an observable called 01 or 1e3 for a number, which is then written otherwise.
void keep_names(const Node& node, const Names& observables, Json& json) {
  if (node.name == "x" && contains(observables, node.text) &&
      Node::from_json(json, "").text != node.text) {
    json = node.text;
  }
  for (size_t i = 0; i < node.children.size(); ++i) {
    const Node& child = node.children[i];
    keep_names(child, observables, node.is_list() ? json.at(i) : json.at(child.name));
  }
}

constexpr int kMaxScanPoints = 10000;
constexpr int kMaxToys = 10000000;
constexpr int kDefaultToys = 1000;

std::vector<size_t> read_chosen(const Node* node, bool takes_all, const Description& description) {
  std::vector<size_t> chosen;
  if (node == nullptr ? takes_all : node->text == "all") {
    chosen.resize(description.dimension());
    std::iota(chosen.begin(), chosen.end(), 0);
    return chosen;
  }
  if (node == nullptr || node->text == "none") return chosen;
  Names names;
  for (const FitParameter& parameter : description.free()) names.push_back(parameter.name());
  for (const Node& item : node->items()) {
    const size_t index = std::ranges::find(names, item.scalar()) - names.begin();
    if (index == names.size()) {
      item.fail("{} is not all, none or a free parameter. {}", quote(item.text),
                suggest(item.text, names));
    }
    if (std::ranges::count(chosen, index) == 0) chosen.push_back(index);
  }
  return chosen;
}

Json chosen_json(std::span<const size_t> chosen, const Description& description) {
  if (chosen.empty()) return "none";
  if (chosen.size() == description.dimension()) return "all";
  Json names;
  for (const size_t index : chosen) names.push_back(description.parameters[index].name());
  return names;
}

}  // namespace

double FitParameter::start() const {
  if (value) return *value;
  return constraint ? std::clamp(constraint->mean, low, high) : low / 2 + high / 2;
}

double FitParameter::scale() const {
  if (is_bounded()) return high - low;
  if (constraint) return 10 * constraint->sigma;
  return start() == 0 ? 1 : std::abs(start());
}

Description Description::read(const Node& root) {
  Description description{.sections = {.kind = Node::Kind::kMap}};
  for (const char* key : {"observables", "parameters", "species", "pdf"}) {
    if (const Node* section = root.find(key)) description.sections.children.push_back(*section);
  }
  read_observables(root, description);
  const Node& section = filled_map(root, "parameters", kernels::kMaxValues,
                                   "names with ranges, such as {mean: {min: 0, max: 10}}");
  std::vector<FitParameter>& parameters = description.parameters;
  for (const Node& node : section.children) parameters.push_back(read_parameter(node));
  const auto fixed =
      std::ranges::stable_partition(parameters, std::not_fn(&FitParameter::is_fixed));
  kernels::Formula& formula = description.formula;
  formula.free = static_cast<int>(parameters.size() - fixed.size());
  if (formula.free == 0) section.fail("every parameter is fixed, so there is nothing to fit.");
  if (formula.free > kernels::kMaxFree) {
    section.fail("{} are free, and the maximum is {}.", formula.free, kernels::kMaxFree);
  }
  read_pdf_tree(root, description);
  for (size_t i = 0; i < parameters.size(); ++i) {
    check_parameter(parameters[i]);
    formula.values[i] = parameters[i].start();
    if (const auto constraint = parameters[i].constraint; constraint && !parameters[i].is_fixed) {
      formula.precisions[i] = 1 / kernels::square(constraint->sigma);
    }
  }
  return description;
}

Json Description::json() const {
  Json json = sections.json();
  keep_names(sections, observable_names(), json);
  return json;
}

Point Description::centres() const {
  Point means;
  for (const FitParameter& one : free()) means.push_back(one.constraint ? one.constraint->mean : 0);
  return means;
}

Point Description::given_values(std::string_view purpose) const {
  Point values;
  for (const FitParameter& parameter : free()) {
    if (!parameter.value) parameter.node.fail("{} needs a value for each parameter.", purpose);
    values.push_back(parameter.start());
  }
  return values;
}

Requests Requests::read(const Node& root, const Description& description) {
  const Node fit = root.section("fit");
  Requests requests{read_chosen(fit.find("intervals"), true, description),
                    read_chosen(fit.find("scan"), false, description)};
  if (const Node* node = fit.find("scan_points")) {
    requests.scan_points = static_cast<int>(node->integer(2, kMaxScanPoints));
  }
  if (const Node* node = fit.find("scan_width")) {
    requests.scan_width = node->number();
    if (requests.scan_width <= 0) node->expected("a number above 0");
  }
  if (const Node* toys = root.find("toys")) {
    const Node* count = toys->find("count");
    requests.toys = count == nullptr ? kDefaultToys : static_cast<int>(count->integer(2, kMaxToys));
    const Node* truth = toys->find("truth");
    if (truth != nullptr && truth->one_of({"fit", "values"}) == "values") {
      requests.truth = description.given_values("toys.truth: values");
    }
  }
  return requests;
}

Json Requests::json(const Description& description) const {
  Json json{{"fit",
             {{"intervals", chosen_json(intervals, description)},
              {"scan", chosen_json(scans, description)},
              {"scan_points", scan_points},
              {"scan_width", scan_width}}}};
  if (toys > 0) json["toys"] = {{"count", toys}, {"truth", truth ? "values" : "fit"}};
  return json;
}

}  // namespace lockstep::engine::likelihood
