#include "studies/csv/rows.hpp"

#include "base/parallel.hpp"

namespace lockstep {
namespace {

constexpr size_t kBlocksPerThread = 2;

// Consecutive rows of the requested columns.
struct Stretch {
  std::vector<ColumnBuilder> builders;
  std::vector<size_t> lines;
  size_t comments = 0;
};

size_t bytes_of(std::span<const CsvBlock> blocks) {
  size_t bytes = 0;
  for (const CsvBlock& block : blocks) bytes += block.text.size();
  return bytes;
}

// `blank` has the builders, without rows.
std::vector<Stretch> parse(const CsvFile& file, std::span<const CsvBlock> blocks,
                           std::span<const size_t> positions, const Stretch& blank) {
  std::vector<Stretch> stretches(blocks.size());
  in_parallel(blocks.size(), bytes_of(blocks), [&](size_t b) {
    Stretch stretch = blank;
    stretch.comments =
        file.for_each_row(blocks[b], [&](const std::vector<std::string_view>& cells, size_t line) {
          for (size_t i = 0; i < positions.size(); ++i) {
            stretch.builders[i].add(cells[positions[i]]);
          }
          stretch.lines.push_back(line);
        });
    stretches[b] = std::move(stretch);
  });
  return stretches;
}

// The builders come without rows. Only a few blocks of text are in memory at a time.
RowOrigins fill(std::span<ColumnBuilder> builders, std::span<const CsvFile> files,
                std::span<const ColumnRequest> requests, Names& notes) {
  const Stretch blank{{builders.begin(), builders.end()}};
  size_t most_rows = 0;
  for (const CsvFile& file : files) most_rows += file.most_rows();
  RowOrigins origins;
  origins.lines.reserve(most_rows);
  for (const CsvFile& file : files) {
    std::vector<size_t> positions;
    for (const ColumnRequest& request : requests) {
      positions.push_back(file.position_of(request.name));
    }
    size_t comments = 0;
    CsvBlocks blocks = file.blocks();
    while (true) {
      const std::vector<CsvBlock> batch = blocks.take(kBlocksPerThread * host_threads());
      if (batch.empty()) break;
      const std::vector<Stretch> stretches = parse(file, batch, positions, blank);
      in_parallel(builders.size(), bytes_of(batch), [&](size_t i) {
        for (const Stretch& stretch : stretches) builders[i].append(stretch.builders[i], most_rows);
      });
      for (const Stretch& stretch : stretches) {
        origins.lines.insert(origins.lines.end(), stretch.lines.begin(), stretch.lines.end());
        comments += stretch.comments;
      }
    }
    if (comments > 0) {
      notes.push_back(fmt::format("{}: left out {} among the rows, starting with \"#\".",
                                  file.path(), counted(comments, "comment line")));
    }
    origins.files.push_back(file.path());
    origins.file_ends.push_back(origins.lines.size());
  }
  return origins;
}

}  // namespace

std::string RowOrigins::place(size_t row, std::string_view column) const {
  const size_t file = std::ranges::upper_bound(file_ends, row) - file_ends.begin();
  return fmt::format("{}, line {}, column {}", files[file], lines[row], quote(column));
}

Rows read_rows(std::span<const CsvFile> files, std::vector<ColumnRequest> requests,
               const CsvOptions& options, const Warn& warn) {
  while (true) {
    std::vector<ColumnBuilder> builders;
    builders.reserve(requests.size());
    for (const ColumnRequest& request : requests) builders.emplace_back(request, options);
    Names notes;
    Rows rows{.origins = fill(builders, files, requests, notes)};

    bool again = false;
    for (size_t i = 0; i < builders.size(); ++i) {
      ColumnRequest& request = requests[i];
      if (const auto fault = builders[i].fault()) {
        refuse("{}: {}", rows.origins.place(fault->row, request.name), fault->message);
      }
      if (builders[i].is_text_with_numbers()) {
        warn(
            fmt::format("column {} holds mostly text and some numbers, and all are read as text. "
                        "To confirm that, {}.",
                        quote(request.name), request.if_text));
        request.type = ColumnRequest::Type::kText;
        again = true;
      }
      rows.table.columns.push_back(builders[i].take());
    }
    if (again) continue;
    for (const std::string& note : notes) warn(note);
    return rows;
  }
}

}  // namespace lockstep
