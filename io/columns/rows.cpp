#include "io/columns/rows.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "base/system/host_memory.hpp"
#include "base/system/parallel.hpp"
#include "base/text/byte_size.hpp"
#include "io/expression/evaluation.hpp"

namespace lockstep {
namespace {

// Counts what was skipped in one source, for the warnings.
struct Omissions {
  size_t comments = 0;
  size_t undecided = 0;                     // A cut left these rows out for want of a value.
  std::map<std::string, size_t> undefined;  // It counts each expression's rows without a result.

  void add(const Omissions& later) {
    comments += later.comments;
    undecided += later.undecided;
    for (const auto& [expression, rows] : later.undefined) undefined[expression] += rows;
  }

  void report(const std::string& path, const Warn& warn) const {
    if (comments > 0) {
      warn(fmt::format("{}: left out {} among the rows, starting with \"#\".", path,
                       counted(comments, "comment line")));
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
struct Stretch {
  std::vector<ColumnBuilder> builders;
  std::vector<size_t> places;
  Omissions omissions;
};

// Applies one source's cuts and expressions to its blocks.
class SourceReader {
 public:
  // `index` is the source's. Throws InputError for a request or a cut that its file cannot meet.
  SourceReader(const RowSource& source, size_t index, std::span<const ColumnRequest> requests,
               const ReadOptions& options);

  const TableFile& file() const { return *file_; }
  // Reads one block. It is thread-safe.
  Stretch read(size_t index) const;

 private:
  void apply_cuts(Block& block, Omissions& omissions) const;

  const TableFile* file_;
  std::span<const ColumnRequest> requests_;
  const ReadOptions* options_;
  std::vector<Expression> cuts_;
  std::vector<Expression> expressions_;  // There is one for each request.
  std::vector<size_t> positions_;        // These columns are read, in ascending order.
};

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

// Threads wait for each other after each batch of blocks, and its cells are held twice until then.
constexpr size_t kMostBlocksPerThread = 32;
constexpr size_t kFewestBlocksPerThread = 2;

[[noreturn]] void refuse_size(const std::string& path, size_t columns, size_t rows) {
  refuse(
      "{}: {} of {} need more than the {} of memory that this process may use. Choose fewer "
      "with data.features or data.cut.",
      path, counted(columns, "column"), counted(rows, "row"), byte_size_text(host_memory_limit()));
}

// Makes one pass over all sources. Only a few blocks are in memory at a time.
class Gathering {
 public:
  Gathering(std::span<const RowSource> sources, std::span<const ColumnRequest> requests,
            const ReadOptions& options)
      : requests_(requests), block_bytes_(options.block_bytes), omissions_(sources.size()) {
    for (const RowSource& source : sources) {
      readers_.emplace_back(source, readers_.size(), requests, options);
      if (source.cuts.empty()) most_rows_ += source.file->most_rows();
      if (most_rows_ > host_memory_limit() / sizeof(float) / std::max<size_t>(requests.size(), 1)) {
        refuse_size(source.file->path(), requests.size(), most_rows_);
      }
    }
    builders.reserve(requests.size());
    for (const ColumnRequest& request : requests) builders.emplace_back(request, options);
  }

  void read_all() {
    const size_t threads = host_threads();
    std::vector<BlockPlace> batch;
    size_t cells = 0;
    for (size_t source = 0; source < readers_.size(); ++source) {
      const TableFile& file = readers_[source].file();
      for (size_t block = 0; block < file.block_count(); ++block) {
        batch.push_back({source, block});
        cells += file.most_rows() / file.block_count() * requests_.size();
        const size_t enough =
            cells < threads * kCellsOfBlock ? kMostBlocksPerThread : kFewestBlocksPerThread;
        if (batch.size() < enough * threads) continue;
        read_batch(std::exchange(batch, {}));
        cells = 0;
      }
    }
    if (!batch.empty()) read_batch(batch);
    start_files_before(readers_.size());
  }

  void refuse_fault(size_t column, const std::optional<ColumnBuilder::Fault>& fault) const {
    if (!fault) return;
    const ColumnRequest& request = requests_[column];
    size_t source = 0;
    while (origins.first_row(source + 1) <= fault->row) ++source;
    refuse("{}: {}",
           origins.place(fault->row,
                         request.by_source.empty() ? request.name : request.by_source[source]),
           fault->message);
  }

  void report(const Warn& warn) const {
    for (size_t source = 0; source < readers_.size(); ++source) {
      const TableFile& file = readers_[source].file();
      for (const std::string& note : file.notes()) warn(note);
      omissions_[source].report(file.path(), warn);
    }
  }

  std::vector<ColumnBuilder> builders;
  RowOrigins origins;

 private:
  struct BlockPlace {
    size_t source, block;
  };

  void read_batch(const std::vector<BlockPlace>& batch) {
    std::vector<Stretch> stretches(batch.size());
    const size_t bytes = batch.size() * block_bytes_;
    in_parallel(batch.size(), bytes,
                [&](size_t i) { stretches[i] = readers_[batch[i].source].read(batch[i].block); });
    in_parallel(builders.size(), bytes, [&](size_t i) {
      for (const Stretch& stretch : stretches) builders[i].append(stretch.builders[i], most_rows_);
    });
    for (size_t i = 0; i < batch.size(); ++i) {
      start_files_before(batch[i].source + 1);
      origins.add_rows(stretches[i].places);
      omissions_[batch[i].source].add(stretches[i].omissions);
    }
    size_t held = 0;
    for (size_t i = 0; i < builders.size(); ++i) {
      refuse_fault(i, builders[i].excess());
      held += builders[i].bytes();
    }
    if (held > host_memory_limit()) {
      refuse_size(readers_[batch.back().source].file().path(), builders.size(), origins.size());
    }
  }

  void start_files_before(size_t end) {
    for (; started_ < end; ++started_) {
      origins.add_file(readers_[started_].file().path(), readers_[started_].file().row_noun());
    }
  }

  std::span<const ColumnRequest> requests_;
  size_t block_bytes_;
  std::vector<SourceReader> readers_;
  std::vector<Omissions> omissions_;
  size_t most_rows_ = 0;  // It leaves out sources with a cut, which may keep any fraction.
  size_t started_ = 0;
};

void adopt_declared_text(std::span<const RowSource> sources, ColumnRequest& request) {
  for (const auto& [file, cuts] : sources) {
    if (request.type != ColumnRequest::Type::kEither || !file->has(request.name)) continue;
    if (file->columns()[file->position_of(request.name)].kind == FileColumn::Kind::kCategories) {
      request.type = ColumnRequest::Type::kText;
    }
  }
}

}  // namespace

Rows read_rows(std::span<const RowSource> sources, std::vector<ColumnRequest> requests,
               const ReadOptions& options, const Warn& warn) {
  for (ColumnRequest& request : requests) adopt_declared_text(sources, request);
  while (true) {
    Gathering gathering(sources, requests, options);
    gathering.read_all();
    Table table;
    bool again = false;
    for (size_t i = 0; i < requests.size(); ++i) {
      ColumnBuilder& builder = gathering.builders[i];
      gathering.refuse_fault(i, builder.fault());
      if (builder.is_text_with_numbers()) {
        const std::string& way = requests[i].if_text;
        warn(fmt::format(
            "column {} holds mostly text and some numbers, and all are read as text.{}",
            quote(requests[i].name), way.empty() ? "" : " To confirm that, " + way + "."));
        requests[i].type = ColumnRequest::Type::kText;
        again = true;
      }
      table.columns.push_back(builder.take());
    }
    if (again) continue;
    gathering.report(warn);
    return {std::move(table), std::move(gathering.origins)};
  }
}

}  // namespace lockstep
