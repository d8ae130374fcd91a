#include "studies/csv/rows.hpp"

namespace lockstep {
namespace {

RowOrigins fill(std::span<ColumnBuilder> builders, std::span<const CsvFile> files,
                std::span<const ColumnRequest> requests, Names& notes) {
  RowOrigins origins;
  for (const CsvFile& file : files) {
    std::vector<size_t> positions;
    for (const ColumnRequest& request : requests) {
      positions.push_back(file.position_of(request.name));
    }
    const size_t comments =
        file.for_each_row([&](const std::vector<std::string_view>& cells, size_t line) {
          for (size_t i = 0; i < builders.size(); ++i) builders[i].add(cells[positions[i]]);
          origins.lines.push_back(line);
        });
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
