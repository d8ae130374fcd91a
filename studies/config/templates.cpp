#include "studies/config/templates.hpp"

#include <nlohmann/json.hpp>

#include "io/columns/rows.hpp"
#include "io/open.hpp"
#include "kernels/common/likelihood/formula.hpp"
#include "studies/config/data_section.hpp"
#include "studies/config/study_file.hpp"

namespace lockstep::studies {
namespace {

Extent range_of_observable(const Node& observable) {
  const Node* ranges = observable.find("ranges");
  if (ranges == nullptr) return {observable.get("min").number(), observable.get("max").number()};
  Extent whole{HUGE_VAL, -HUGE_VAL};
  for (const Node& pair : ranges->items()) {
    for (const Node& end : pair.items()) {
      whole = {std::min(whole.low, end.number()), std::max(whole.high, end.number())};
    }
  }
  return whole;
}

// `cuts` are those that select the data which the template describes.
void fill_template(Node& node, const Node& observables, Names cuts, const io::ReadOptions& options,
                   const Warn& warn) {
  using enum io::ColumnRequest::Type;
  node.allow_only({"x", "path", "weight", "cut", "bins"});
  const Node x = node.get("x");
  const Node& observable = observables.get(x.scalar());
  const Node* given = node.find("bins") != nullptr ? node.find("bins") : observable.find("bins");
  if (given == nullptr) node.fail("give the template its number of bins.");
  const auto bins = static_cast<int>(given->integer(1, kernels::kMaxCounts));
  if (const Node* cut = node.find("cut")) cuts = {cut->scalar()};
  std::vector<io::ColumnRequest> requests{{x.text, kNumbers}};
  if (const Node* weight = node.find("weight")) requests.push_back({weight->scalar(), kNumbers});
  const Node& path = node.get("path");
  Table table;
  try {
    const io::RowSource source{
        io::open_table(io::TableAddress::parse(path.scalar(), path.folder), options, {x.text}),
        cuts};
    table = io::read_rows({&source, 1}, requests, options, warn).table;
  } catch (const InputError& error) {
    path.fail("{}", error.what());
  }
  const auto [low, high] = range_of_observable(observable);
  std::vector<double> counts(bins);
  for (size_t row = 0; row < table.rows() && low < high; ++row) {
    const double value = table.columns.front().numbers[row];
    if (std::isnan(value) || value < low || value > high) continue;
    const double weight = requests.size() > 1 ? table.columns.back().numbers[row] : 1;
    if (!std::isfinite(weight)) node.get("weight").fail("an event of {} has no weight.", path.text);
    counts[kernels::cell_at((value - low) * (bins / (high - low)), bins)] += weight;
  }
  Node list = Node::from_json(counts, node.origin);
  list.name = "counts";
  list.key = node.key + ".counts";
  node.children = {x, std::move(list)};
}

void fill_templates_under(Node& node, const Node& observables, Names cuts,
                          const io::ReadOptions& options, const Warn& warn) {
  if (node.name == "template" && node.is_map() && node.find("path") != nullptr) {
    fill_template(node, observables, std::move(cuts), options, warn);
    return;
  }
  if (const Node* cut =
          node.is_map() && node.find("species") != nullptr ? node.find("cut") : nullptr) {
    cuts.push_back(cut->scalar());
  }
  for (Node& child : node.children) fill_templates_under(child, observables, cuts, options, warn);
}

}  // namespace

void fill_templates(Node& root, const Warn& warn) {
  const Node* observables = root.find("observables");
  if (observables == nullptr) return;
  const DataSpec data = read_data_section(root.get("data"), family_of(root)->spec().data);
  const io::ReadOptions options{.decimal = data.reading.decimal,
                                .missing = data.reading.missing,
                                .encoding = data.reading.encoding};
  Names cuts;
  if (data.cut) cuts.push_back(data.cut->scalar());
  for (Node& section : root.children) {
    if (contains({"species", "channels", "pdf"}, section.name)) {
      fill_templates_under(section, *observables, cuts, options, warn);
    }
  }
}

}  // namespace lockstep::studies
