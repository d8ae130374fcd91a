// Random tables, written in random dialects and formats, must read back equal.
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/file_makers.hpp"
#include "tests/support/reading.hpp"

namespace lockstep::test {
namespace {

constexpr int kSeeds = 300;

class RoundTrips : public testing::Test {
 protected:
  void seed(int number) { random_ = kernels::RandomSequence(number, kernels::Stream::kToy); }
  bool chance(size_t one_in) { return random_.below(one_in) == 0; }
  std::string one_of(const Names& options) { return options[random_.below(options.size())]; }

  double number() {
    const double normal = random_.normal();
    switch (random_.below(4)) {
      case 0: return std::round(normal * 50) + 0.0;
      case 1: return std::round(normal * 1e4) / 100 + 0.0;
      case 2: return static_cast<float>(normal);
      default: return normal * std::pow(10, static_cast<double>(random_.below(600)) - 300);
    }
  }

  // The first column has numbers without gaps, which tell a header from a row.
  Table random_table(bool has_text) {
    Table table;
    const size_t rows = 5 + random_.below(30);
    for (size_t i = 0, width = 2 + random_.below(5); i < width; ++i) {
      Column& column = table.columns.emplace_back(
          Column{one_of({"x", "größe", "jet pt", "b-tag"}) + std::to_string(i)});
      column.is_text = has_text && i > 0 && chance(3);
      if (column.is_text) {
        column.levels = {"plain",      "two words", "a,b;c|d", "say \"é\"",
                         "two\nlines", "#red",      "it's"};
      }
      for (size_t row = 0; row < rows; ++row) {
        const bool is_gap = has_text && i > 0 && row > 0 && chance(6);
        if (column.is_text) {
          column.codes.push_back(is_gap ? Column::kMissing
                                        : static_cast<int>(random_.below(column.levels.size())));
        } else {
          column.numbers.push_back(is_gap ? NAN : number());
        }
      }
    }
    table.columns[0].numbers.wide()[0] = 0.5;  // This mark cannot be grouping thousands.
    return table;
  }

  static std::string replaced(const std::string& text, char from, const std::string& to) {
    std::string result;
    for (const char c : text) result += c == from ? to : std::string(1, c);
    return result;
  }

  struct Dialect {
    std::string delimiter, decimal, closing;
    bool pads, quotes_all;
  };

  std::string csv_cell(const Column& column, size_t row, const Dialect& dialect) {
    if (column.is_missing(row)) {
      return one_of({dialect.delimiter == " " ? "N/A" : "", "NA", "NaN", "?", "null"});
    }
    return column.is_text ? column.text(row) : replaced(column.text(row), '.', dialect.decimal);
  }

  std::string csv_line(const Names& cells, const Dialect& dialect) {
    std::string text;
    for (const std::string& cell : cells) {
      const bool needs_quotes = cell.find_first_of(";| \"\n") != std::string::npos;
      if (!text.empty()) text += dialect.delimiter;
      if (dialect.pads) text += one_of({"", " ", "   "});
      text += dialect.quotes_all || needs_quotes ? '"' + replaced(cell, '"', "\"\"") + '"' : cell;
      if (dialect.pads) text += one_of({"", " "});
    }
    return text + dialect.closing + "\n" + one_of({"", "", "", "", "\n", "# a \"note, here\n"});
  }

  std::string as_csv(const Table& table) {
    const std::string delimiter = one_of({",", ";", "\t", "|", " "});
    const Dialect dialect{.delimiter = delimiter,
                          .decimal = delimiter != "," && chance(2) ? "," : ".",
                          .closing = delimiter != " " && chance(5) ? delimiter : "",
                          .pads = chance(3),
                          .quotes_all = chance(4)};
    std::string text = one_of({"", "", "# made up\n\n", "Measurements\n", "\n"});
    text += csv_line(names_of(table.columns), dialect);
    for (size_t row = 0; row < table.rows(); ++row) {
      Names cells;
      for (const Column& column : table.columns) cells.push_back(csv_cell(column, row, dialect));
      text += csv_line(cells, dialect);
    }
    return text;
  }

  std::string as_arff(const Table& table) {
    const auto in_quotes = [](const std::string& text) {
      return "'" + replaced(replaced(text, '\'', "\\'"), '\n', "\\n") + "'";
    };
    std::string text = "% made up\n@relation r\n";
    for (const Column& column : table.columns) {
      text += fmt::format("@attribute {} {}\n", in_quotes(column.name),
                          column.is_text ? "string" : one_of({"real", "NUMERIC"}));
    }
    text += "@data\n";
    for (size_t row = 0; row < table.rows(); ++row) {
      const bool is_sparse = chance(2);
      std::string line;
      for (size_t i = 0; i < table.columns.size(); ++i) {
        const Column& column = table.columns[i];
        const std::string cell = column.is_text ? in_quotes(column.text(row)) : column.text(row);
        if (is_sparse && cell == "0") continue;
        line += (line.empty() ? "" : one_of({",", ", "})) +
                (is_sparse ? fmt::format("{} ", i) : "") + (column.is_missing(row) ? "?" : cell);
      }
      text += is_sparse ? "{" + line + "}\n" : line + "\n";
    }
    return text;
  }

  static std::string as_json(const Table& table) {
    Json json;
    for (const Column& column : table.columns) {
      for (size_t row = 0; row < column.size(); ++row) {
        const Json cell = column.is_text ? Json(column.text(row)) : Json(column.numbers[row]);
        json[column.name].push_back(column.is_missing(row) ? Json() : cell);
      }
    }
    return json.dump(1);
  }

  std::string as_stored(std::string text) {
    text = replaced(text, '\n', one_of({"\n", "\r\n", "\r"}));
    const std::string encoding = one_of({"UTF-8", "UTF-8", "UTF-16LE", "UTF-16BE", "ISO-8859-1"});
    const bool has_mark = encoding.starts_with("UTF") && chance(2);
    if (!has_mark && encoding != "UTF-8") encoding_ = encoding;
    text = encoded(has_mark ? "\uFEFF" + text : text, encoding.c_str());
    return chance(4) ? gzip_file(text) : text;
  }

  void expect_read_back(const Table& table, const std::string& bytes) {
    const Reading reading{
        {workspace_.write("table", bytes)},
        {.encoding = std::exchange(encoding_, {}), .block_bytes = 1 + random_.below(300)}};
    Names found;
    EXPECT_EQ(refusal([&] { found = reading.read(workspace_.collect_warnings()); }),
              refusal([] {}));
    EXPECT_EQ(found, shown(table));
  }

  kernels::RandomSequence random_{0, kernels::Stream::kToy};
  std::optional<std::string> encoding_;  // The next reading names it.
  Workspace workspace_;
};

TEST_F(RoundTrips, DelimitedTextArffAndJsonReadBackEqual) {
  for (int number = 0; number < kSeeds && !HasFailure(); ++number) {
    seed(number);
    const Table table = random_table(true);
    for (const std::string& text : {as_csv(table), as_csv(table), as_arff(table), as_json(table)}) {
      SCOPED_TRACE(fmt::format("seed {}:\n{}", number, text));
      expect_read_back(table, as_stored(text));
    }
  }
}

TEST_F(RoundTrips, NumpyAndFannReadBackEqual) {
  for (int number = 0; number < kSeeds && !HasFailure(); ++number) {
    SCOPED_TRACE(number);
    seed(number);
    Table table = random_table(false);
    const size_t width = table.columns.size();
    const bool is_big_endian = chance(2);
    const std::string type = is_big_endian ? "'>f8'" : "'<f8'";
    std::vector<std::pair<std::string, std::string>> members;
    members.reserve(width);
    for (const Column& column : table.columns) {
      members.emplace_back(column.name + ".npy",
                           npy_file(type, fmt::format("({},)", table.rows()),
                                    bytes_of(column.numbers.doubles(), is_big_endian)));
    }
    expect_read_back(table, zip_file(members, chance(2)));

    std::string fann = fmt::format("{} {} 1\n", table.rows(), width - 1);
    for (size_t row = 0; row < table.rows(); ++row) {
      for (size_t i = 0; i < width; ++i) {
        fann += table.columns[i].text(row) + (i + 2 < width ? " " : "\n");
      }
    }
    for (size_t i = 0; i < width; ++i) {
      table.columns[i].name = i + 1 < width ? fmt::format("input_{}", i) : "output_0";
    }
    expect_read_back(table, as_stored(fann));
  }
}

TEST_F(RoundTrips, PackedNumbersKeepEveryBit) {
  for (int round = 0; round < 20000; ++round) {
    const double value =
        round % 8 == 0 ? std::bit_cast<double>(random_.below(SIZE_MAX) >> 2) : number();
    Numbers numbers = Numbers::packed({1.25});
    numbers.pad_to(2);
    numbers.append(Numbers::packed({value}), 3);
    ASSERT_EQ(std::bit_cast<uint64_t>(numbers[2]), std::bit_cast<uint64_t>(value)) << value;
    ASSERT_TRUE(numbers[0] == 1.25 && std::isnan(numbers[1]));
  }
}

TEST_F(RoundTrips, FloatsAndDecimalsOfTenDigitsTakeFiveBytes) {
  std::vector<double> values{0, NAN};
  for (int round = 0; round < 20000; ++round) {
    values.push_back(
        std::stod(fmt::format("-{}e-{}", random_.below(10'000'000'000), random_.below(23))));
    values.push_back(static_cast<float>(random_.normal() * 1e30));
  }
  EXPECT_EQ(Numbers::packed(values).bytes(), 5 * values.size());
  values.push_back(M_PI);
  EXPECT_EQ(Numbers::packed(values).bytes(), 8 * values.size());
}

}  // namespace
}  // namespace lockstep::test
