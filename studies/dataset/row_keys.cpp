#include "studies/dataset/row_keys.hpp"

#include <charconv>

#include "base/hash.hpp"

namespace lockstep::studies {
namespace {

// This keeps all 64 bits, which a double would not.
std::optional<uint64_t> parse_event_number(std::string_view cell) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), number);
  if (error == std::errc() && end == cell.data() + cell.size()) return number;
  const int64_t other_form = parse_integer(cell).value_or(-1);
  return other_form < 0 ? std::nullopt : std::optional<uint64_t>(other_form);
}

}  // namespace

std::vector<uint64_t> read_row_keys(std::span<const io::RowSource> sources,
                                    const std::string& column, SplitBy by,
                                    const io::ReadOptions& options,
                                    std::span<const size_t> skipped) {
  using enum io::ColumnRequest::Type;
  io::ColumnRequest request{column, by == SplitBy::kTime ? kNumbers : kText};
  request.max_levels = INT32_MAX;
  if (by == SplitBy::kEventNumber) request.type = kVerbatim;
  const auto [table, origins, types] =
      io::read_rows(sources, {request}, options, [](const std::string&) {});
  const Column& cells = table.columns.front();
  std::vector<uint64_t> keys;
  std::vector<double> times;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (std::ranges::binary_search(skipped, row)) continue;
    if (cells.is_missing(row)) {
      refuse("{}: the events are split by this column, and the cell is missing. Fill it in.",
             origins.location(row, column));
    }
    if (by == SplitBy::kGroup) keys.push_back(cells.codes[row]);
    if (by == SplitBy::kTime) times.push_back(cells.numbers[row]);
    if (by != SplitBy::kEventNumber) continue;
    const std::optional<uint64_t> number = parse_event_number(cells.text(row));
    if (!number) {
      refuse("{}: {} is not an event number, which is whole and not negative.",
             origins.location(row, column), quote(cells.text(row)));
    }
    keys.push_back(*number);
  }
  return by == SplitBy::kTime ? ranks_of(times) : keys;
}

std::vector<uint64_t> fingerprint_rows(std::span<const Column> features) {
  std::vector<Hash> rows(features.empty() ? 0 : features.front().size());
  for (const Column& column : features) {
    for (size_t row = 0; row < rows.size(); ++row) {
      if (column.is_text || column.is_missing(row)) {
        rows[row].add(column.text(row));
      } else {
        rows[row].add(column.numbers[row]);
      }
    }
  }
  std::vector<uint64_t> fingerprints(rows.size());
  std::ranges::transform(rows, fingerprints.begin(), &Hash::value);
  return fingerprints;
}

}  // namespace lockstep::studies
