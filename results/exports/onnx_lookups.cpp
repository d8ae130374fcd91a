#include "results/exports/onnx_lookups.hpp"

#include <cfloat>

namespace lockstep::results {
namespace {

using Tensor = OnnxGraph::Tensor;

bool is_whole_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos &&
         (text.size() == 1 || text[0] != '0');
}

// ONNX cannot parse text as a file's reader does, so the usual other spellings are listed too: 03,
// 3.0, or a blank on one side. A text's own id comes before that of any such spelling.
std::vector<std::pair<std::string, int64_t>> spellings_of(const Names& texts) {
  constexpr size_t kLongestCode = 8;
  std::vector<std::pair<std::string, int64_t>> spellings;
  spellings.reserve(3 * texts.size());
  for (const std::string& text : texts) spellings.emplace_back(text, spellings.size());
  for (size_t id = 0; id < texts.size(); ++id) {
    const std::string& text = texts[id];
    spellings.emplace_back(" " + text, id);
    spellings.emplace_back(text + " ", id);
    if (!is_whole_number(text)) continue;
    spellings.emplace_back(text + ".0", id);
    for (size_t width = text.size() + 1; width <= kLongestCode && text[0] != '-'; ++width) {
      spellings.emplace_back(std::string(width - text.size(), '0') + text, id);
    }
  }
  constexpr auto kText = &std::pair<std::string, int64_t>::first;
  std::ranges::stable_sort(spellings, {}, kText);
  spellings.erase(std::ranges::unique(spellings, {}, kText).begin(), spellings.end());
  return spellings;
}

Tensor add_ids(OnnxGraph& graph, const Vocabulary& vocabulary, const Tensor& cells) {
  Names keys;
  std::vector<int64_t> ids;
  for (auto& [text, id] : spellings_of(vocabulary.texts())) {
    keys.push_back(std::move(text));
    ids.push_back(id);
  }
  OnnxGraph::Attributes attributes{{"default_int64", std::ssize(vocabulary.texts())}};
  attributes.emplace("keys_strings", std::move(keys));
  attributes.emplace("values_int64s", std::move(ids));
  return graph.apply("LabelEncoder", {cells}, attributes);
}

// Returns each value's position among the keys, or their number if it is not there.
template <class T>
Tensor add_positions(OnnxGraph& graph, const std::vector<T>& keys, const Tensor& values) {
  return graph.apply("LabelEncoder", {values},
                     {{std::is_same_v<T, float> ? "keys_floats" : "keys_int64s", keys},
                      {"values_int64s", counting_from(0, keys.size())},
                      {"default_int64", std::ssize(keys)}});
}

}  // namespace

OnnxLookups::OnnxLookups(OnnxGraph& graph, const SharedInputs& shared, Tensor numbers,
                         const Tensor& categories)
    : graph_(graph), shared_(shared), numbers_(std::move(numbers)) {
  for (const Vocabulary& vocabulary : shared.vocabularies) {
    ids_.push_back(add_ids(graph, vocabulary, graph.columns_of(categories, {std::ssize(ids_)})));
  }
}

Tensor OnnxLookups::level_codes(size_t feature, const engine::Levels& levels) {
  const size_t column = shared_.columns[feature];
  const Tensor codes = graph_.constant(shared_.vocabularies[column].codes(levels));
  return graph_.cast(graph_.apply("Gather", {codes, ids_[column]}), OnnxGraph::kInt64);
}

Tensor OnnxLookups::key_codes(const engine::KeyColumn& column) {
  if (shared_.is_text(column.feature)) return level_codes(column.feature, column.levels);
  const Tensor cells =
      graph_.columns_of(numbers_, {static_cast<int64_t>(shared_.columns[column.feature])});
  // This is engine::as_key. A LabelEncoder may compare bits, by which -0 is not 0.
  const Tensor rounded = graph_.cast(graph_.clip(cells, -FLT_MAX, FLT_MAX), OnnxGraph::kFloat);
  const Tensor zero = graph_.constant(std::vector{0.0F});
  const Tensor key = graph_.apply("Where", {graph_.apply("Equal", {rounded, zero}), zero, rounded});
  return graph_.apply("Where", {graph_.is_nan(cells), graph_.integer(column.missing_code()),
                                add_positions(graph_, column.numbers, key)});
}

Tensor OnnxLookups::statistics(const engine::TargetStatistics& all, const engine::KeyTable& table) {
  Tensor key;
  for (const size_t index : table.columns) {
    const engine::KeyColumn& column = all.columns[index];
    Tensor& codes = key_codes_[&column];
    if (codes.empty()) codes = key_codes(column);
    if (key.empty()) {
      key = codes;
    } else {
      const Tensor shifted = graph_.apply("Mul", {key, graph_.integer(column.radix())});
      key = graph_.apply("Add", {shifted, codes});
    }
  }
  return graph_.rows_of(table.inputs, all.inputs_per_table(),
                        add_positions(graph_, table.keys, key));
}

}  // namespace lockstep::results
