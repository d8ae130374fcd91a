#include "io/columns/source_reader.hpp"

#include <cmath>
#include <set>

#include "io/expression/evaluation.hpp"

namespace lockstep {

void Omissions::add(const Omissions& later) {
  comments += later.comments;
  undecided += later.undecided;
  for (const auto& [expression, rows] : later.undefined) undefined[expression] += rows;
}

Names Omissions::notes(const std::string& path) const {
  Names found;
  if (comments > 0) {
    found.push_back(fmt::format("{}: left out {} among the rows, starting with \"#\".", path,
                                counted(comments, "comment line")));
  }
  if (undecided > 0) {
    found.push_back(
        fmt::format("{}: left out {} in which the cut lacks a value. To decide those, use "
                    "missing(x) or size(x) in the cut.",
                    path, counted(undecided, "row")));
  }
  for (const auto& [expression, rows] : undefined) {
    found.push_back(fmt::format("{}: {} has no result in {}, and is missing there.", path,
                                quote(expression), counted(rows, "row")));
  }
  return found;
}

SourceReader::SourceReader(const RowSource& source, size_t index,
                           std::span<const ColumnRequest> requests, const ReadOptions& options)
    : file_(source.file.get()), requests_(requests), options_(&options) {
  for (const std::string& cut : source.cuts) cuts_.push_back(Expression::parse(cut, *file_));
  for (const ColumnRequest& request : requests) {
    const bool is_own = !request.by_source.empty();
    if (is_own && request.by_source[index].empty()) {
      expressions_.push_back({"1", {{.kind = Step::Kind::kNumber, .number = 1}}});
    } else {
      expressions_.push_back(
          Expression::parse(is_own ? request.by_source[index] : request.name, *file_));
    }
  }
  std::set<size_t> used;
  for (const auto* expressions : {&cuts_, &expressions_}) {
    for (const Expression& expression : *expressions) {
      std::ranges::copy(expression.positions(), std::inserter(used, used.end()));
    }
  }
  positions_.assign(used.begin(), used.end());
}

Stretch SourceReader::read(size_t index) const {
  Block block = file_->read(index, positions_);
  Stretch stretch{.omissions = {.comments = block.comments}};
  apply_cuts(block, stretch.omissions);
  const BlockEvaluator evaluator(*file_, *options_, positions_, block);
  stretch.builders.reserve(requests_.size());
  for (const Expression& expression : expressions_) {
    ColumnBuilder& builder =
        stretch.builders.emplace_back(requests_[stretch.builders.size()], *options_);
    if (const std::optional<size_t> position = expression.position()) {
      const bool is_text = file_->columns()[*position].kind == FileColumn::Kind::kCategories;
      builder.fill(evaluator.cells_at(*position),
                   {file_->decimal(), is_text, is_text && file_->hints().is_literal});
      continue;
    }
    Evaluated result = evaluator.evaluate(expression);
    if (result.undefined > 0) stretch.omissions.undefined[expression.text] = result.undefined;
    builder.fill({.numbers = std::move(result.numbers)}, {});
  }
  stretch.places = std::move(block.places);
  return stretch;
}

void SourceReader::apply_cuts(Block& block, Omissions& omissions) const {
  for (const Expression& cut : cuts_) {
    const std::vector<double> holds =
        BlockEvaluator(*file_, *options_, positions_, block).evaluate(cut).numbers;
    std::vector<size_t> kept;
    for (size_t row = 0; row < holds.size(); ++row) {
      if (std::isnan(holds[row])) {
        ++omissions.undecided;
      } else if (holds[row] != 0) {
        kept.push_back(row);
      }
    }
    block.keep(kept);
  }
}

}  // namespace lockstep
