#include "io/columns/rows.hpp"

#include <utility>

#include "base/system/host_memory.hpp"
#include "base/system/parallel.hpp"
#include "base/text/byte_size.hpp"
#include "io/columns/source_reader.hpp"

namespace lockstep {
namespace {

// Threads wait for each other after each batch of blocks, and its cells are held twice until then.
constexpr size_t kMostBlocksPerThread = 32;
constexpr size_t kFewestBlocksPerThread = 2;

[[noreturn]] void refuse_size(const std::string& path, size_t columns, size_t rows) {
  refuse(
      "{}: {} of {} need more than the {} of memory that this process may use. Choose fewer "
      "with data.features or data.cut.",
      path, counted(columns, "column"), counted(rows, "row"), byte_size_text(host_memory_limit()));
}

// One reading of all sources. Only a few blocks are in memory at a time.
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
      for (const std::string& note : omissions_[source].notes(file.path())) warn(note);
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
  size_t most_rows_ = 0;  // of the sources without a cut, which could leave any share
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
