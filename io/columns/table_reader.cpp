#include "io/columns/table_reader.hpp"

#include <set>
#include <utility>

#include "base/system/parallel.hpp"
#include "base/text/byte_size.hpp"
#include "io/expression/evaluation.hpp"

namespace lockstep::io {
namespace {

// Counts the rows of one source that were skipped or are in doubt, for the warnings.
struct SkipCounts {
  size_t comments = 0;
  size_t hashed_rows = 0;
  size_t undecided = 0;                     // A cut left these rows out for want of a value.
  std::map<std::string, size_t> undefined;  // It counts each expression's rows without a result.

  void add(const SkipCounts& later) {
    comments += later.comments;
    hashed_rows += later.hashed_rows;
    undecided += later.undecided;
    for (const auto& [expression, rows] : later.undefined) undefined[expression] += rows;
  }

  void report(const std::string& path, const Warn& warn) const {
    if (comments > 0) {
      warn(fmt::format("{}: left out {} among the rows, starting with \"#\".", path,
                       counted(comments, "comment line")));
    }
    if (hashed_rows > 0) {
      warn(fmt::format(
          "{}: kept {} starting with \"# \", where a text may stand. Remove any that is a comment.",
          path, counted(hashed_rows, "row")));
    }
    if (undecided > 0) {
      warn(
          fmt::format("{}: left out {} in which the cut lacks a value. To decide those, use "
                      "missing(x) or size(x) in the cut.",
                      path, counted(undecided, "row")));
    }
    for (const auto& [expression, rows] : undefined) {
      warn(fmt::format("{}: {} has no result in {}, and is missing there.", path, quote(expression),
                       counted(rows, "row")));
    }
  }
};

// Holds the requested columns of one block.
struct ParsedBlock {
  std::vector<ColumnBuilder> builders;
  std::vector<size_t> row_ids;
  SkipCounts skipped;
};

// Applies one source's cuts and expressions to its blocks.
class SourceReader {
 public:
  // `index` is the source's. Throws InputError for a request or a cut that its file cannot meet.
  SourceReader(const RowSource& source, size_t index, std::span<const ColumnTask> tasks,
               const ReadOptions& options);

  const TableFile& file() const { return *file_; }
  // Reads one block. It is thread-safe.
  ParsedBlock read(size_t index) const;

 private:
  void apply_cuts(Block& block, SkipCounts& skipped) const;

  const TableFile* file_;
  std::span<const ColumnTask> tasks_;
  const ReadOptions* options_;
  std::vector<Expression> cuts_;
  std::vector<Expression> expressions_;  // There is one for each request.
  std::vector<size_t> positions_;        // These columns are read, in ascending order.
};

SourceReader::SourceReader(const RowSource& source, size_t index, std::span<const ColumnTask> tasks,
                           const ReadOptions& options)
    : file_(source.file.get()), tasks_(tasks), options_(&options) {
  for (const std::string& cut : source.cuts) cuts_.push_back(Expression::parse(cut, *file_));
  for (const ColumnTask& task : tasks) {
    const ColumnRequest& request = *task.request;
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

ParsedBlock SourceReader::read(size_t index) const {
  Block block = file_->read(index, positions_);
  ParsedBlock parsed{.skipped = {.comments = block.comments, .hashed_rows = block.hashed_rows}};
  apply_cuts(block, parsed.skipped);
  const BlockEvaluator evaluator(*file_, *options_, positions_, block);
  parsed.builders.reserve(tasks_.size());
  for (const Expression& expression : expressions_) {
    const auto& [request, schema] = tasks_[parsed.builders.size()];
    ColumnBuilder& builder = parsed.builders.emplace_back(*request, *options_, schema);
    if (const std::optional<size_t> position = expression.position()) {
      const FileColumn& column = file_->columns()[*position];
      builder.fill(evaluator.cells_at(*position),
                   {file_->number_format(), column.kind,
                    column.is_declared_text() && file_->hints().is_literal});
      continue;
    }
    Evaluated result = evaluator.evaluate(expression);
    if (result.undefined > 0) parsed.skipped.undefined[expression.text] = result.undefined;
    builder.fill({.numbers = std::move(result.numbers)}, {});
  }
  parsed.row_ids = std::move(block.row_ids);
  return parsed;
}

void SourceReader::apply_cuts(Block& block, SkipCounts& skipped) const {
  for (const Expression& cut : cuts_) {
    const std::vector<double> holds =
        BlockEvaluator(*file_, *options_, positions_, block).evaluate(cut).numbers;
    std::vector<size_t> kept;
    for (size_t row = 0; row < holds.size(); ++row) {
      if (std::isnan(holds[row])) {
        ++skipped.undecided;
      } else if (holds[row] != 0) {
        kept.push_back(row);
      }
    }
    block.keep(kept);
  }
}

// Threads wait for each other after each batch of blocks, and its cells are held twice until then.
constexpr size_t kMaxBlocksPerThread = 32;
constexpr size_t kMinBlocksPerThread = 2;

[[noreturn]] void refuse_size(const std::string& path, size_t columns, size_t rows) {
  refuse(
      "{}: {} of {} need more than the {} of memory that this process may use. Choose fewer "
      "with data.features or data.cut.",
      path, counted(columns, "column"), counted(rows, "row"), byte_size_text(host_memory_limit()));
}

class TableReader {
 public:
  TableReader(std::span<const RowSource> sources, std::span<const ColumnTask> tasks,
              const ReadOptions& options)
      : tasks_(tasks), block_bytes_(options.block_bytes), skipped_(sources.size()) {
    for (const RowSource& source : sources) {
      readers_.emplace_back(source, readers_.size(), tasks, options);
      if (source.cuts.empty()) max_rows_ += source.file->max_rows();
      if (max_rows_ > host_memory_limit() / sizeof(float) / std::max<size_t>(tasks.size(), 1)) {
        refuse_size(source.file->path(), tasks.size(), max_rows_);
      }
    }
    pass_.builders.reserve(tasks.size());
    for (const auto& [request, schema] : tasks) {
      pass_.builders.emplace_back(*request, options, schema);
    }
  }

  TablePass read_all() && {
    const size_t threads = host_threads();
    std::vector<BlockIndex> batch;
    size_t cells = 0;
    for (size_t source = 0; source < readers_.size(); ++source) {
      const TableFile& file = readers_[source].file();
      for (size_t block = 0; block < file.block_count(); ++block) {
        batch.push_back({source, block});
        cells += file.max_rows() / file.block_count() * tasks_.size();
        const size_t enough =
            cells < threads * kCellsPerBlock ? kMaxBlocksPerThread : kMinBlocksPerThread;
        if (batch.size() < enough * threads) continue;
        read_batch(std::exchange(batch, {}));
        cells = 0;
      }
    }
    if (!batch.empty()) read_batch(batch);
    start_files_before(readers_.size());
    for (size_t source = 0; source < readers_.size(); ++source) {
      const TableFile& file = readers_[source].file();
      std::ranges::copy(file.warnings(), std::back_inserter(pass_.warnings));
      skipped_[source].report(
          file.path(), [&](const std::string& warning) { pass_.warnings.push_back(warning); });
    }
    return std::move(pass_);
  }

 private:
  struct BlockIndex {
    size_t source, block;
  };

  void read_batch(const std::vector<BlockIndex>& batch) {
    std::vector<ParsedBlock> parsed_blocks(batch.size());
    const size_t bytes = batch.size() * block_bytes_;
    in_parallel(batch.size(), bytes, [&](size_t i) {
      parsed_blocks[i] = readers_[batch[i].source].read(batch[i].block);
    });
    in_parallel(pass_.builders.size(), bytes, [&](size_t i) {
      for (const ParsedBlock& parsed : parsed_blocks) {
        pass_.builders[i].append(parsed.builders[i], max_rows_);
      }
    });
    for (size_t i = 0; i < batch.size(); ++i) {
      start_files_before(batch[i].source + 1);
      pass_.origins.add_rows(parsed_blocks[i].row_ids);
      skipped_[batch[i].source].add(parsed_blocks[i].skipped);
    }
    size_t held = 0;
    for (size_t i = 0; i < pass_.builders.size(); ++i) {
      pass_.refuse_cell(*tasks_[i].request, pass_.builders[i].limit_error());
      held += pass_.builders[i].bytes();
    }
    if (held > host_memory_limit()) {
      refuse_size(readers_[batch.back().source].file().path(), pass_.builders.size(),
                  pass_.origins.size());
    }
  }

  void start_files_before(size_t end) {
    for (; started_ < end; ++started_) {
      pass_.origins.add_file(readers_[started_].file().path(),
                             readers_[started_].file().row_noun());
    }
  }

  std::span<const ColumnTask> tasks_;
  size_t block_bytes_;
  std::vector<SourceReader> readers_;
  std::vector<SkipCounts> skipped_;
  size_t max_rows_ = 0;  // It leaves out sources with a cut, which may keep any fraction.
  size_t started_ = 0;
  TablePass pass_;
};

}  // namespace

void TablePass::refuse_cell(const ColumnRequest& request,
                            const std::optional<ColumnBuilder::CellError>& error) const {
  if (!error) return;
  size_t source = 0;
  while (origins.first_row(source + 1) <= error->row) ++source;
  refuse("{}: {}",
         origins.location(error->row,
                          request.by_source.empty() ? request.name : request.by_source[source]),
         error->message);
}

TablePass read_pass(std::span<const RowSource> sources, std::span<const ColumnTask> tasks,
                    const ReadOptions& options) {
  return TableReader(sources, tasks, options).read_all();
}

}  // namespace lockstep::io
