#include "tests/support/reading.hpp"

#include "io/columns/rows.hpp"

namespace lockstep::test {

Names shown(const Table& table) {
  Names columns;
  for (const Column& column : table.columns) {
    std::string& line = columns.emplace_back(column.name + ":");
    for (size_t row = 0; row < column.size(); ++row) {
      const std::string text = column.is_text ? "'" + column.text(row) + "'" : column.text(row);
      line += " " + (column.is_missing(row) ? "_" : text);
    }
  }
  return columns;
}

Names Reading::read(const Warn& warn) const {
  const io::RowSource source{io::open_table(address, options, expected), cuts};
  std::vector<io::ColumnRequest> requests;
  for (const std::string& name : columns.empty() ? source.file->names() : columns) {
    requests.push_back({.name = name});
  }
  return shown(io::read_rows({&source, 1}, requests, options, warn).table);
}

Names ReaderTest::read(const Reading& reading) {
  const auto outcome = [&](size_t block_bytes) {
    Reading cut = reading;
    cut.options.block_bytes = block_bytes;
    Names said;
    Names columns;
    const Warn note = [&](const std::string& warning) { said.push_back(warning); };
    said.push_back(refusal([&] { columns = cut.read(note); }));
    return std::pair(columns, said);
  };
  const auto whole = outcome(reading.options.block_bytes);
  for (const size_t bytes : {1, 3, 5, 7, 100}) {
    EXPECT_EQ(outcome(bytes), whole) << "in blocks of " << bytes << " bytes";
  }
  return reading.read(workspace_.collect_warnings());
}

Names ReaderTest::read(const std::string& content, const io::ReadOptions& options,
                       const Names& expected) {
  return read(Reading{{workspace_.write("in.csv", content)}, options, expected});
}

std::string ReaderTest::refused(const std::string& content, const io::ReadOptions& options) {
  return refusal([&] { read(content, options); });
}

}  // namespace lockstep::test
