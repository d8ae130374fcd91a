// These tests cover the types of columns: how each is inferred, and how its cells are read.
#include "io/columns/date.hpp"
#include "io/columns/quantity.hpp"
#include "io/columns/rows.hpp"
#include "io/formats/memory_table.hpp"
#include "tests/support/reading.hpp"

namespace lockstep::test {
namespace {

class ColumnTypes : public ReaderTest {
 protected:
  using Cell = std::function<std::string(int)>;

  std::string file_of(const Names& cells) {
    std::string content = "c,other\n";
    for (const std::string& cell : cells) content += fmt::format("\"{}\",0\n", cell);
    return workspace_.write("in.csv", content);
  }

  // Returns the column as `shown` gives it, without its name.
  std::string column_of(const Names& cells, const io::ReadOptions& options = {}) {
    return read(Reading{{file_of(cells)}, options, {"c"}, {"c"}})[0].substr(3);
  }

  std::string refusal_of(const Names& cells, const io::ReadOptions& options = {}) {
    return refusal([&] { column_of(cells, options); });
  }

  std::string type_of(const Names& cells, size_t max_levels = io::kMaxLevels) {
    const io::RowSource source{io::open_table({file_of(cells)}, {}, {"c"})};
    const io::ColumnRequest request{.name = "c", .omits_free_text = true, .max_levels = max_levels};
    return io::read_rows({&source, 1}, {request}, {}, workspace_.collect_warnings())
        .types.at("c")
        .text();
  }

  static Names hundred(const Cell& cell) {
    Names cells(100);
    for (int i = 0; i < 100; ++i) cells[i] = cell(i);
    return cells;
  }

  static io::ReadOptions typed(const std::string& type) {
    return {.types = {{"c", io::ColumnSchema::parse(type).value_or(io::ColumnSchema())}}};
  }
};

TEST(Dates, AreDaysFromTheStartOf1970) {
  EXPECT_EQ(io::parse_date("1970-01-01"), 0);
  EXPECT_EQ(io::parse_date("1969-12-31 18:00"), -0.25);
  EXPECT_EQ(io::parse_date("2000-03-01T12:00:00.000+06:00"), 11017.25);
  EXPECT_EQ(io::date_text(11017), "2000-03-01");
  EXPECT_EQ(io::date_text(-0.25), "1969-12-31T18:00:00");
  EXPECT_EQ(io::date_text(0.25 / 86400), "1970-01-01T00:00:00.250000");
}

TEST(Dates, HaveManySpellings) {
  for (const char* date :
       {"2000/03/01", "2000.3.1", "2000-3-1", "1 Mar 2000", "01-MAR-00", "March 1st, 2000",
        "Wed, 01 Mar 2000", "2000-03", "03/2000", "Mar 2000", "2000/03/01 12:00 AM"}) {
    EXPECT_EQ(io::parse_date(date), 11017) << date;
  }
  for (const char* time : {"18:00", "6:00 PM", "06:00:00.000pm", "18:00:00 UTC", "19:30:00 +0130",
                           "13:00 -05:00", "20:00 GMT+02"}) {
    EXPECT_EQ(io::parse_date(fmt::format("3/1/2000 {}", time), "mdy"), 11017.75) << time;
  }
  EXPECT_EQ(io::parse_date("Mar-00", "my"), 11017);
  EXPECT_EQ(io::parse_date("01.01.55", "dmy"), io::parse_date("1955-01-01"));
  for (const char* other : {"", "May", "1-2-3", "1.2.10", "10/20", "555-12-3456", "3 red 2024",
                            "2023-02-29", "2024-13-01", "2024-01-01x", "1 2 2024", "12:30",
                            "2024/03/01 25:00", "2024/03/01 10:00 EST"}) {
    EXPECT_FALSE(io::is_date(other)) << other;
  }
}

TEST_F(ColumnTypes, TheOrderOfADateFollowsFromAllItsRowsOrIsAskedFor) {
  EXPECT_EQ(column_of({"01/02/1970", "", "01/13/1970"}), "1 _ 12");
  EXPECT_EQ(column_of({"01/02/1970", "n/a", "13.01.1970", "1970-01-03"}), "31 _ 12 2");
  EXPECT_EQ(column_of({"31/01/70", "01/02/70"}), "30 31");
  EXPECT_EQ(type_of({"31/01/24", "01/02/24"}), "date dmy");
  const Names unclear{"01/02/1970", "01/03/1970"};
  EXPECT_THAT(refusal_of(unclear), says({"01/02/1970", "date dmy", "date mdy", "data.types"}));
  EXPECT_EQ(column_of(unclear, typed("date dmy")), "31 59");
  EXPECT_THAT(refusal_of({"24/01/31", "24/02/01"}), says({"dmy or ymd"}));
  EXPECT_THAT(refusal_of({"13/01/1970", "14/01/1970", "01/15/1970"}),
              says({"line 4", "not a date in the order dmy"}));
}

TEST_F(ColumnTypes, ANumberIsNoDateUnlessItSpellsOneInAColumnOfThatType) {
  EXPECT_THAT(refusal_of({"1970-01-01", "1970-01-02", "45292"}), says({"line 4", "not a date"}));
  EXPECT_THAT(refusal_of({"45292"}, typed("date")), says({"line 2", "not a date"}));
  EXPECT_EQ(column_of({"19700103"}, typed("date")), "2");
}

TEST(Quantities, HaveTheirValueAsWritten) {
  const auto read = [](const char* cell, char decimal = '.') {
    const std::optional<io::Quantity> found = io::parse_quantity(cell, decimal);
    return found ? shortest(found->value) + "|" + found->unit : "none";
  };
  for (const char* debit : {"-$1,352.08", "$-1,352.08", "($1,352.08)", "$(1,352.08)", "$1352.08-",
                            "\u22121'352.08 $"}) {
    EXPECT_EQ(read(debit), "-1352.08|$") << debit;
  }
  EXPECT_EQ(read("1.352,08\u00A0€", ','), "1352.08|€");
  EXPECT_EQ(read("12,34,567"), "1234567|");
  EXPECT_EQ(read("1.5e3 eV"), "1500|eV");
  EXPECT_EQ(read("10.6%"), "10.6|%");
  for (const char* other :
       {"1,23", "0,123", "1234,567", "10-19", "3+", "A7", "1.2.3", "1/2", "--1", "$"}) {
    EXPECT_EQ(read(other), "none") << other;
  }
}

TEST_F(ColumnTypes, OneUnitMakesNumbersAndAnotherIsAnError) {
  EXPECT_EQ(column_of({"$1,352.08", "0", "NA", "$5"}), "1352.08 0 _ 5");
  EXPECT_EQ(column_of({"1 day", "2 days"}), "1 2");
  EXPECT_EQ(column_of({"950", "1,200"}), "950 1200");
  EXPECT_EQ(type_of({"20.13 kg", "19kg"}), "number kg");
  EXPECT_THAT(refusal_of({"$1", "$2", "€3"}), says({"line 4", "not a number in $"}));
  EXPECT_THAT(refusal_of({"10%", "20%", "0.3"}), says({"line 4", "could be a fraction"}));
  EXPECT_THAT(
      refusal_of(hundred([](int i) { return fmt::format("{} {}", i, i % 3 == 2 ? "g" : "kg"); })),
      says({"line 4", "not a number in kg"}));
  EXPECT_EQ(type_of(hundred([](int i) { return fmt::format("{}{:c}", i, 'A' + i % 6); })),
            "category");
}

TEST_F(ColumnTypes, CodesKeepTheirSpelling) {
  EXPECT_EQ(column_of({"02134", "2134", "90210"}), "'02134' '2134' '90210'");
  EXPECT_EQ(column_of({"3.1", "3.10", " AA ", "aa"}, typed("category")), "'3.1' '3.10' 'AA' 'aa'");
  EXPECT_EQ(column_of({"cafe\u0301", "caf\u00E9\u00A0"}), "'caf\u00E9' 'caf\u00E9'");
  EXPECT_EQ(column_of({"012.5", "0", "0.5"}), "12.5 0 0.5");
  EXPECT_EQ(column_of({"007"}, typed("number")), "7");
  EXPECT_EQ(column_of({"03", "3.0", "a", "b", "c"}, {.has_first_edition_cells = true}),
            "'3' '3' 'a' 'b' 'c'");
}

TEST_F(ColumnTypes, RepeatedOrFrequentTextMakesCategoriesAndAStrayCellDoesNot) {
  EXPECT_EQ(type_of(hundred([](int i) { return i % 10 == 0 ? "3+" : std::to_string(i % 3); })),
            "category");
  EXPECT_EQ(type_of(hundred([](int i) { return fmt::format("{}{}", i % 4 == 0 ? "PC " : "", i); })),
            "category");
  EXPECT_THAT(refusal_of(hundred([](int i) { return i == 7 ? "l" : std::to_string(i % 3); })),
              says({"line 9", "\"l\" is not a number"}));
  EXPECT_THAT(
      refusal_of(hundred([](int i) { return i % 10 == 7 ? "unknown" : std::to_string(i); })),
      says({"line 9", "data.missing"}));
}

TEST_F(ColumnTypes, BooleansAndFreeTextAreTold) {
  EXPECT_EQ(type_of({"True", "", "FALSE"}), "boolean");
  EXPECT_EQ(column_of({"Yes", "n", "1"}, typed("boolean")), "1 0 1");
  EXPECT_EQ(type_of(hundred([](int i) {
              return i % 2 == 0 ? "no comment" : fmt::format("came {} days late", i);
            })),
            "text");
  EXPECT_EQ(type_of(hundred([](int i) { return fmt::format("the {} th shop", i % 30); })),
            "category");
}

TEST_F(ColumnTypes, OnlyCategoriesAreBoundByTheLimitOnTexts) {
  EXPECT_EQ(type_of(hundred([](int i) { return fmt::format("${}", i); }), 50), "number $");
  EXPECT_EQ(type_of(hundred([](int i) { return fmt::format("came {} days late", i); }), 50),
            "text");
  EXPECT_THAT(refusal([&] { type_of(hundred([](int i) { return fmt::format("n{}", i); }), 50); }),
              says({"line 52", "more than 50"}));
}

TEST_F(ColumnTypes, AnExpressionReadsItsColumnsByTheirTypes) {
  const std::string path = workspace_.write(
      "in.csv", "price,day,zip\n$5,01/02/1970,01\n$7,01/13/1970,1.0\n$9,01/14/1970,01\n");
  EXPECT_THAT(read(Reading{.address = {path},
                           .columns = {"2 * price", "zip == '01'"},
                           .cuts = {"day > '1970-01-05'"}}),
              ElementsAre("2 * price: 14 18", "zip == '01': 0 1"));
}

TEST_F(ColumnTypes, AProgramsTextIsCodesUnlessItIsDatesOrMeasurements) {
  const auto type_of_texts = [](const Names& texts) {
    io::MemoryColumn column{{"c", io::FileColumn::Kind::kText},
                            [&](io::Block&, size_t first, size_t count) {
                              return io::Cells{.texts = {&texts[first], &texts[first] + count}};
                            }};
    const io::RowSource source{
        std::make_shared<io::MemoryFile>("memory", io::MemoryColumns{texts.size(), {column}})};
    return io::read_rows({&source, 1}, {{"c"}}, {}, [](const std::string&) {}).types.at("c").text();
  };
  EXPECT_EQ(type_of_texts(hundred([](int i) { return std::to_string(90000 + i); })), "category");
  EXPECT_EQ(type_of_texts({"250.1", "250.10"}), "category");
  EXPECT_EQ(type_of_texts(hundred([](int i) { return fmt::format("{}.5", i); })), "number");
  EXPECT_EQ(type_of_texts({"2024-03-01", "NaT"}), "date");
  EXPECT_EQ(type_of_texts({"$5", "$6"}), "number $");
}

TEST_F(ColumnTypes, BlanksSplitTheNumbersBeforeATab) {
  EXPECT_THAT(read("1.5  2\t\"a b\"\n3    4\t\"a b\"\n"),
              ElementsAre("column_0: 1.5 3", "column_1: 2 4", "column_2: 'a b' 'a b'"));
  EXPECT_THAT(read("x\ty\n1 200\t2\n3 400\t4\n"), ElementsAre("x: 1200 3400", "y: 2 4"));
}

}  // namespace
}  // namespace lockstep::test
