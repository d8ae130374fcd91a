#include "engine/families/likelihood/definition/description.hpp"

#include <nlohmann/json.hpp>

namespace lockstep::engine::likelihood {
namespace {

constexpr const char* kHistogramsKey = "histograms";  // Only a stored model has it.

const Node& filled_map(const Node& root, std::string_view key, size_t max_count,
                       std::string_view example) {
  const Node& section = root.get(key);
  if (!section.is_map() || section.children.empty()) section.expected(example);
  if (section.children.size() > max_count) {
    section.fail("there are {}, and the maximum is {}.", section.children.size(), max_count);
  }
  return section;
}

Extent read_range(const Node& node, const Node& from, const Node& to) {
  const Extent range{from.number(), to.number()};
  if (range.low >= range.high) {
    node.fail("the range is empty: min, {}, is not below max, {}.", range.low, range.high);
  }
  return range;
}

// Returns an observable's ranges, in rising order.
std::vector<Extent> read_ranges(const Node& node) {
  const Node* list = node.find("ranges");
  node.allow_only({"min", "max", "ranges", "bins"});
  if (list == nullptr) return {read_range(node, node.get("min"), node.get("max"))};
  if (node.find("min") != nullptr || node.find("max") != nullptr) {
    node.fail("give either min and max, or ranges.");
  }
  const auto is_pair = [](const Node& one) { return one.is_list() && one.children.size() == 2; };
  if (!list->is_list() || list->children.empty() || !std::ranges::all_of(list->children, is_pair)) {
    list->expected("a list of pairs, such as [[0, 4], [6, 10]]");
  }
  if (list->children.size() > kernels::kMaxGaps + 1) {
    list->fail("there are {}, and the maximum is {}.", list->children.size(),
               kernels::kMaxGaps + 1);
  }
  std::vector<Extent> ranges;
  ranges.reserve(list->children.size());
  for (const Node& pair : list->children) {
    ranges.push_back(read_range(pair, pair.children[0], pair.children[1]));
  }
  std::ranges::sort(ranges, {}, &Extent::low);
  for (size_t i = 1; i < ranges.size(); ++i) {
    if (ranges[i].low < ranges[i - 1].high) list->fail("two ranges overlap at {}.", ranges[i].low);
  }
  return ranges;
}

int read_bins(const Node& observable, std::span<const Extent> ranges) {
  const Node* node = observable.find("bins");
  if (node == nullptr) return 0;
  const auto bins = static_cast<int>(node->integer(1, kMaxCells));
  const double width = (ranges.back().high - ranges.front().low) / bins;
  for (const auto& [low, high] : ranges) {
    for (const double end : {low, high}) {
      if (std::abs(std::remainder(end - ranges.front().low, width)) < 1e-6 * width) continue;
      node->fail("a range ends at {}, inside a bin of width {:.6g}. Move it to an edge.", end,
                 width);
    }
  }
  return bins;
}

void read_observables(const Node& root, Description& description) {
  kernels::Formula& formula = description.formula;
  const Node& section = filled_map(root, "observables", kernels::kMaxObservables,
                                   "columns with ranges, such as {mass: {min: 0, max: 10}}");
  for (const Node& node : section.children) {
    const std::vector<Extent> ranges = read_ranges(node);
    kernels::Gaps& gaps = formula.gaps[formula.observables];
    for (; gaps.count + 1 < std::ssize(ranges); ++gaps.count) {
      gaps.low[gaps.count] = ranges[gaps.count].high;
      gaps.high[gaps.count] = ranges[gaps.count + 1].low;
    }
    const double low = formula.low[formula.observables] = ranges.front().low;
    const double high = formula.high[formula.observables++] = ranges.back().high;
    if (std::isinf(high - low)) node.fail("the range is too wide to compute with.");
    description.bins.push_back(read_bins(node, ranges));
    description.observables.push_back({.kind = Node::Kind::kScalar,
                                       .text = node.name,
                                       .name = node.name,
                                       .key = node.key,
                                       .origin = node.origin});
  }
}

void read_channels(const Node& root, Description& description) {
  kernels::Formula& formula = description.formula;
  const Node& section =
      filled_map(root, "channels", kernels::kMaxPdfs / 2, "names, each with a cut and species");
  if (formula.observables == kernels::kMaxObservables) {
    section.fail("a model with channels has at most {} observables.", kernels::kMaxObservables - 1);
  }
  for (const Node& node : section.children) {
    node.allow_only({"cut", "species"});
    const Node& cut = node.get("cut");
    for (const Node& earlier : description.features()) {
      if (earlier.text == cut.scalar()) cut.fail("this is the same as {}.", earlier.key);
    }
    description.channels.push_back({node.name, cut});
  }
  formula.high[formula.observables++] = static_cast<double>(description.channels.size());
}

void check_name(const Node& node) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c > 127; };
  if (!node.name.empty() && std::ranges::all_of(node.name, is_plain) && !parse_number(node.name)) {
    return;
  }
  node.fail("a parameter's name has letters, digits and underscores, and is no number.");
}

FitParameter read_parameter(const Node& node) {
  if (node.kind == Node::Kind::kScalar) {
    return {.node = node, .value = node.number(), .is_fixed = true};
  }
  node.allow_only({"value", "min", "max", "fixed", "constraint", "formula"});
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
  for (const char* key : {"observables", "parameters", "species", "channels", "pdf"}) {
    if (const Node* section = root.find(key)) description.sections.children.push_back(*section);
  }
  read_observables(root, description);
  if (root.find("channels") != nullptr) read_channels(root, description);
  const Node& section = filled_map(root, "parameters", kernels::kMaxValues,
                                   "names with ranges, such as {mean: {min: 0, max: 10}}");
  std::vector<FitParameter>& parameters = description.parameters;
  for (const Node& node : section.children) {
    check_name(node);
    const Node* text = node.is_map() ? node.find("formula") : nullptr;
    if (text == nullptr) {
      parameters.push_back(read_parameter(node));
      continue;
    }
    if (node.children.size() > 1) {
      node.fail("a formula has no other key. Give limits to the parameters in it.");
    }
    description.derived.push_back({node.name, *text});
  }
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
  if (const Node* counts = root.find(kHistogramsKey)) {
    description.fill_histograms(counts->json().get<std::vector<double>>());
  }
  return description;
}

void Description::fill_histograms(std::span<const double> counts) {
  Node& stored = sections.children.emplace_back(
      Node::from_json(Json(std::vector(counts.begin(), counts.end())), ""));
  stored.name = kHistogramsKey;
  for (const ConditionHistogram& histogram : histograms) {
    if (std::ssize(counts) < histogram.counts.count) refuse("the stored model is damaged.");
    std::copy_n(counts.begin(), histogram.counts.count, formula.counts + histogram.counts.first);
    counts = counts.subspan(histogram.counts.count);
  }
}

Json Description::json() const {
  Json json = sections.json();
  keep_names(sections, observable_names(), json);
  return json;
}

std::vector<Node> Description::features() const {
  std::vector<Node> all = observables;
  all.reserve(all.size() + channels.size());
  for (const Channel& channel : channels) all.push_back(channel.cut);
  return all;
}

int Description::bin_count() const {
  constexpr double kMaxBins = 1 << 22;
  double count = channel_count();
  for (const int one : bins) count *= one;
  return count <= kMaxBins ? static_cast<int>(count) : 0;
}

int Description::steps_of(int observable) const {
  for (int index = 0; index < formula.pdf_count; ++index) {
    const kernels::TablePlan& plan = formula.tables[index];
    if (formula.pdfs[index].observable == observable && plan.cells > 0 && !plan.is_smooth) {
      return plan.cells;
    }
  }
  return 0;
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

}  // namespace lockstep::engine::likelihood
