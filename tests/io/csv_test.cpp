#include <unistd.h>

#include <numeric>

#include "base/system/parallel.hpp"
#include "io/columns/cell.hpp"
#include "io/columns/rows.hpp"
#include "io/text_file.hpp"
#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/file_makers.hpp"
#include "tests/support/reading.hpp"

namespace lockstep::test {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

using Csv = ReaderTest;

std::string numeric_rows(int count) {
  std::string rows;
  for (int i = 0; i < count; ++i) rows += fmt::format("{},{}\n", i, i % 2);
  return rows;
}

TEST_F(Csv, EveryDialectGivesTheSameTable) {
  for (const std::string& content : Names{
           "label,x\na,1.5\nb,2\n",
           "\xEF\xBB\xBF\"label\",x\r\na,1.5\r\nb,2\r\n",
           "label,x\ra,1.5\rb,2",
           "label;x\na;1.5\nb;2\n",
           "label\tx\na\t1.5\nb\t2\n",
           "label|x\na|1.5\nb|2\n",
           "label   x\n a  1.5 \nb\t2\n",
           "label , x\n \"a\" , +1.5\n\n  \nb,\"2e0\"\n\n",
           "# by hand, with a \" in it\n#note\n#label,x\na,1.5\n# a, b\nb,2\n",
           "\xFF\xFEl\0a\0b\0e\0l\0,\0x\0\n\0a\0,\0\x31\0.\0\x35\0\n\0b\0,\0\x32\0"s,
       }) {
    EXPECT_THAT(read(content), ElementsAre("label: 'a' 'b'", "x: 1.5 2")) << content;
  }
}

TEST_F(Csv, QuotesHoldDelimitersQuotesAndLineEnds) {
  EXPECT_THAT(read("c,x\n\"a,\"\"b\"\"\r\nc\",1\n#ff0000,2\ncafé,3\n"),
              ElementsAre("c: 'a,\"b\"\nc' '#ff0000' 'café'", "x: 1 2 3"));
  EXPECT_THAT(refused("c,x\n\"two\nlines\",1\nb,inf\n"), says({"line 4"}));
}

TEST_F(Csv, MissingCellsHaveTheirUsualSpellingsAndSentinels) {
  EXPECT_THAT(read("x,c\n1,a\n,NA\nNaN,?\n-999.0,-999\nnone,None\n", {.missing = {"-999", "none"}}),
              ElementsAre("x: 1 _ _ _ _", "c: 'a' _ _ _ 'None'"));
  EXPECT_THAT(read("x,y\n1,2\ninf,3\n", {.missing = {"inf"}}), ElementsAre("x: 1 _", "y: 2 3"));
}

TEST_F(Csv, TellsAHeaderFromData) {
  EXPECT_THAT(read("1,g\n2,h\n"), ElementsAre("column_0: 1 2", "column_1: 'g' 'h'"));
  EXPECT_THAT(read("a,u\na,v\n"), ElementsAre("column_0: 'a' 'a'", "column_1: 'u' 'v'"));
  EXPECT_THAT(read(",x\n0,5\n"), ElementsAre("column_0: 0", "x: 5"));
  EXPECT_THAT(read("y,2019\na,1\n", {}, {"y"}), ElementsAre("y: 'a'", "2019: 1"));
  EXPECT_THAT(refused("0,1,2\n5,6,7\n"), says({"line 1", "data.header"}));
  EXPECT_THAT(read("0,1,2\n5,6,7\n", {.header = true}), ElementsAre("0: 5", "1: 6", "2: 7"));
}

TEST_F(Csv, NumberedColumnsAreNeverTakenForARow) {
  for (const char* content :
       {",0,1,2\n0,5,6,7\n", "0,1,label\n0.5,1.5,a\n2,3,a\n", "country,2019,2020\nDE,1.5,2.5\n"}) {
    EXPECT_THAT(refused(content), says({"line 1", "data.header"})) << content;
  }
  EXPECT_THAT(read("1.5,2\n3,4\n", {.header = true}), ElementsAre("1.5: 3", "2: 4"));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"line 1 holds only numbers"})));
}

TEST_F(Csv, TheHeadersOfSavetxtAndWriteTableAreFound) {
  EXPECT_THAT(read("# x y\n1 2\n", {.header = true}), ElementsAre("x: 1", "y: 2"));
  EXPECT_THAT(read("# x,y\n1,2\n"), ElementsAre("x: 1", "y: 2"));
  EXPECT_THAT(read("# my data\n1 2\n"), ElementsAre("column_0: 1", "column_1: 2"));
  EXPECT_THAT(read("\"x\" \"y\"\n\"1\" 1.5 \"u v\"\n\"2\" 3 \"w\"\n"),
              ElementsAre("column_0: 1 2", "x: 1.5 3", "y: 'u v' 'w'"));
}

TEST_F(Csv, BooleansAndFortransDoublesAreNumbers) {
  EXPECT_THAT(read("a,b,c\nTrue,true,-2.5D-01\nFALSE,maybe,1.0D+02\n,false,3\n"),
              ElementsAre("a: 1 0 _", "b: 'true' 'maybe' 'false'", "c: -0.25 100 3"));
}

TEST_F(Csv, ABadNumberIsNeverHalfReadOrTakenForACategory) {
  EXPECT_THAT(refused("pt,y\n" + numeric_rows(100) + "9a,1\n"),
              says({"in.csv, line 102, column \"pt\"", "\"9a\" is not a number", "data.missing"}));
  EXPECT_THAT(refused("pt,y\n9a,1\n" + numeric_rows(100)), says({"line 2, column \"pt\"", "9a"}));
  EXPECT_THAT(refused("9a,1,1,1\n1,2,3,4\n2,3,4,5\n"), says({"line 1, column \"column_0\"", "9a"}));
  for (const char* cell : {"inf", "-Infinity", "1e999"}) {
    EXPECT_THAT(refused(fmt::format("x,pt\n1,2\n3,{}\n", cell)),
                says({"line 3, column \"pt\"", cell, "not finite"}));
  }
}

TEST_F(Csv, NumbersAmongMostlyTextAreTextWithAWarning) {
  EXPECT_THAT(read("c,x\n7.0,1\na,2\nb,3\n"), ElementsAre("c: '7.0' 'a' 'b'", "x: 1 2 3"));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"column \"c\"", "read as categories"})));
}

TEST_F(Csv, DecimalCommasAreFoundUnlessTheyCouldBeSomethingElse) {
  for (const char* content :
       {"x;y\n1,5;2\n2,125;3\n", "x\ty\n1,5\t2\n2,125\t3\n", "x y\n1,5 2\n2,125 3\n"}) {
    EXPECT_THAT(read(content), ElementsAre("x: 1.5 2.125", "y: 2 3")) << content;
  }
  EXPECT_THAT(read("1,5 2,5\n3,5 4,5\n"), ElementsAre("column_0: 1.5 3.5", "column_1: 2.5 4.5"));
  for (const char* content :
       {"x;y\n1,500;2\n2,125;3\n", "x;y\n1,5;2.5\n", "x,y\n\"1,5\",2\n", "x\n1,5\n2,5\n"}) {
    EXPECT_THAT(refused(content), says({"line 2", "data.decimal"})) << content;
  }
  EXPECT_THAT(read("x\n1,5\n2,500\n", {.decimal = ','}), ElementsAre("x: 1.5 2.5"));
  EXPECT_THAT(read("x,y\n\"1,5\",2\n", {.decimal = ','}), ElementsAre("x: 1.5", "y: 2"));
  EXPECT_EQ(read("x;y\n1.500;2\n2,5;3\n", {.decimal = ','})[0], "x: 1500 2.5");
  EXPECT_THAT(refused("x;y\n1.50;2\n2,5;3\n", {.decimal = ','}), says({"line 2", "1.50"}));
}

TEST_F(Csv, PointsThatCouldGroupThousandsNeedTheKey) {
  EXPECT_THAT(refused("x;y\n950;2\n1.500;3\n"), says({"line 3", "1.500", "data.decimal"}));
  EXPECT_THAT(read("x;y\n950;2\n1.500;3\n", {.decimal = '.'})[0], "x: 950 1.5");
  EXPECT_THAT(read("x;y\n950;0.250\n1.500;3\n")[0], "x: 950 1.5");
  for (const char* content : {"x;y\n854 kg;2\n2.968 kg;3\n", "x,y\n€854,2\n€2.968,3\n"}) {
    EXPECT_THAT(refused(content), says({"line 3", "data.decimal"})) << content;
    EXPECT_EQ(read(content, {.delimiter = content[1], .decimal = ','})[0], "x: 854 2968");
  }
}

TEST_F(Csv, AMultiplierIsNoUnitThatACellMayLeaveOut) {
  EXPECT_THAT(refused("x,y\n4.8K,1\n804,0\n1.2K,1\n"), says({"line 3", "\"804\"", "in K"}));
  EXPECT_EQ(read("x,y\n4.8K,1\n0,0\n1.2K,1\n")[0], "x: 4.8 0 1.2");
}

TEST_F(Csv, TitlesAreLeftOutWithAWarning) {
  for (const char* title : {"Results\n", "Run 7, by hand, in May, indoors\n\n", "Results,,\n,,\n",
                            "\"Quoted\" words\n", "% made by a script\n% twice\n"}) {
    EXPECT_THAT(read(title + "a,b,c\n1,2,3\n4,5,6\n7,8,9\n"s),
                ElementsAre("a: 1 4 7", "b: 2 5 8", "c: 3 6 9"))
        << title;
    EXPECT_THAT(workspace_.warnings().back(), says({"title line", "data.skip_lines"}));
  }
  EXPECT_THAT(read("My own data\n1,2\n3,4\n"), ElementsAre("column_0: 1 3", "column_1: 2 4"));
  EXPECT_THAT(read("2,class_0\n1,2,3,4\n5,6,7,8\n"), testing::Contains("column_3: 4 8"));
  EXPECT_THAT(read("My data\nx y\n1 2\n", {}, {"y"}), ElementsAre("x: 1", "y: 2"));
}

TEST_F(Csv, ALineThatMayBeAHeaderOrARowIsNeverTakenForATitle) {
  for (const char* first : {"a,b", "a,b,c,d,e", "1,2", "7"}) {
    const std::string content = first + "\n1,2,3\n4,5,6\n"s;
    EXPECT_THAT(refused(content), says({"line 2", "data.skip_lines"})) << first;
    EXPECT_THAT(read(content, {.skip_lines = 1}), testing::Contains("column_2: 3 6"));
  }
  EXPECT_THAT(read("u,\nv,1\nv,2\nu,3\n"),
              ElementsAre("column_0: 'u' 'v' 'v' 'u'", "column_1: _ 1 2 3"));
  EXPECT_THAT(workspace_.warnings(), testing::IsEmpty());
  EXPECT_THAT(refused("a\n1\n", {.skip_lines = 2}), says({"empty below data.skip_lines"}));
}

TEST_F(Csv, ADelimiterMayEndEveryRow) {
  for (const char* content : {"x,y,\n1,2,\n3,4,\n", "x,y\n1,2,\n3,4,\n", "x,y,\n1,2\n3,4\n",
                              "sep=;\nx;y;\n1;2;\n3;4;\n\x1a"}) {
    EXPECT_THAT(read(content), ElementsAre("x: 1 3", "y: 2 4")) << content;
  }
  EXPECT_THAT(read("x,y\n1,\n3,\n"), ElementsAre("x: 1 3", "y: _ _"));
  EXPECT_THAT(refused("x,y\n1,2\n3,4\n5,5,\n"), says({"line 4", "3 cells"}));
}

TEST_F(Csv, NoneIsMissingAmongNumbersAndACategoryAmongText) {
  EXPECT_THAT(read("x,c\nNone,None\n1,mild\nna,None\n"),
              ElementsAre("x: _ 1 _", "c: 'None' 'mild' 'None'"));
}

TEST_F(Csv, GzipMembersAreReadInTurnAndChecked) {
  const std::string first =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00"
      "\x02\x03\x4b\xe4\x32\xe4\x02\x00\x00\x24\xc1\x89\x04\x00\x00\x00"s;
  std::string second =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x33\xe2\x02\x00\x90\xaf\x7c\x4c\x02\x00\x00\x00"s;
  EXPECT_EQ(read(first + second), read("a\n1\n2\n"));
  EXPECT_EQ(read(first + second + std::string(1 << 19, '\0')), read("a\n1\n2\n"));
  EXPECT_THAT(refused(first + second.substr(0, 16)), says({"gzip", "ends too soon"}));
  second[second.size() - 5] ^= 1;
  EXPECT_THAT(refused(first + second), says({"gzip", "damaged"}));
}

// The programs bzip2, xz and zstd made these from "a\n1\n2\n".
TEST_F(Csv, OtherCompressedFilesAreReadAndChecked) {
  for (const auto& [format, packed] : std::vector<std::pair<std::string, std::string>>{
           {"bzip2",
            "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\xc6\xf7\x35\xbd\x00\x00\x02\xc9\x00\x00\x10"
            "\x30\x00\x20\x00\x20\x00\x21\x9a\x68\x33\x4d\x1c\xb7\x8b\xb9\x22\x9c\x28\x48\x63\x7b"
            "\x9a\xde\x80"s},
           {"xz",
            "\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74"
            "\x2f\xe5\xa3\x01\x00\x05\x61\x0a\x31\x0a\x32\x0a\x00\x00\x00\xab\xd3\x7c\x02\x3f\xbc"
            "\xc5\xb1\x00\x01\x1e\x06\xc1\x2f\xa4\x1d\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59"
            "\x5a"s},
           {"zstd",
            "\x28\xb5\x2f\xfd\x04\x58\x31\x00\x00\x61\x0a\x31\x0a\x32\x0a\x78\x29\x2e\x8c"s}}) {
    EXPECT_THAT(read(packed), ElementsAre("a: 1 2")) << format;
    EXPECT_THAT(refused(packed.substr(0, packed.size() - 3)), says({format, "incomplete"}));
    std::string damaged = packed;
    damaged[damaged.size() * 3 / 5] ^= 1;
    EXPECT_THAT(refused(damaged), says({format, "damaged"}));
  }
  EXPECT_THAT(read("BZh9\n1\n"), ElementsAre("BZh9: 1"));
}

TEST_F(Csv, BrokenFilesAreRefusedWithTheirLine) {
  EXPECT_THAT(refused("a,b\n1,2\n3\n"), says({"line 3", "1 cell", "line 1 has 2"}));
  EXPECT_THAT(refused("a,b\n1,2\n3,4,5\n"), says({"line 3", "3 cells"}));
  EXPECT_THAT(refused("a,b\n1,2\n\"3,4\n5,6\n"), says({"line 3", "never closed"}));
  EXPECT_THAT(refused("a,b\n1,2\n\"3\"x,4\n"), says({"line 3", "closing quote"}));
  EXPECT_THAT(refused("a,b\n1,2\na,b\n3,4\n"), says({"line 3", "repeats the header"}));
  EXPECT_THAT(refused("a b\nr1 1 2\nr2 3 4\n"), says({"line 2", "as R writes it"}));
  EXPECT_THAT(refused("a,a\n1,2\n"), says({"more than one column called \"a\""}));
  EXPECT_THAT(refused("\n\n"), says({"in.csv is empty"}));
  EXPECT_THAT(refused("\x1f\x8b\x08"), says({"gzip"}));
  EXPECT_THAT(refused("a,b\n1,\0\n"s), says({"is not text"}));
}

TEST_F(Csv, FormattedNumbersAreNotTakenForCategories) {
  for (const auto& [cell, value] : std::map<std::string, double>{{"1,234.5", 1234.5},
                                                                 {"12%", 12},
                                                                 {"$5", 5},
                                                                 {"(3.5)", -3.5},
                                                                 {"3.5-", -3.5},
                                                                 {"\u22121.5", -1.5}}) {
    EXPECT_EQ(read(fmt::format("x;y\n{0};1\n{0};2\n", cell))[0], fmt::format("x: {0} {0}", value));
  }
  EXPECT_THAT(read("x,y\n10-19,1\n"), ElementsAre("x: '10-19'", "y: 1"));
}

TEST_F(Csv, ASentinelMayHaveADecimalComma) {
  EXPECT_THAT(read("x;y\n-999,0;-1,5\n1;2\n", {.decimal = ',', .missing = {"-999,0", "-1.5"}}),
              ElementsAre("x: _ 1", "y: _ 2"));
}

TEST_F(Csv, RowsAreLeftOutOnlyIfEmptyOrWithAWarning) {
  EXPECT_THAT(read("x,y\n1,2\n,\n# 3,4\n#note\n5,6\n"), ElementsAre("x: 1 5", "y: 2 6"));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"in.csv", "2 comment lines"})));
  EXPECT_THAT(read("x\n1\n\n3\n\n", {.keeps_empty_rows = true}), ElementsAre("x: 1 _ 3"));
}

TEST_F(Csv, ATextMayStartAsACommentDoes) {
  const std::string rows = "# 1 mug,1\ncup,2\n# a note\n# 2 mug,3\njug,4\n";
  EXPECT_THAT(read("# made,today\nname,y\n" + rows),
              ElementsAre("name: '# 1 mug' 'cup' '# 2 mug' 'jug'", "y: 1 2 3 4"));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"1 comment line"}), says({"kept 2 rows"})));
  EXPECT_THAT(read(rows, {.header = false}), ElementsAre(testing::_, "column_1: 1 2 3 4"));
  EXPECT_THAT(read("name,y\n" + rows, {.skips_hashed_rows = true}),
              ElementsAre(testing::_, "y: 2 4"));
}

TEST_F(Csv, ACommentThatHoldsTheExpectedNamesIsTheHeader) {
  EXPECT_THAT(read("# run 7\n# x y\n1 2\n", {}, {"y"}), ElementsAre("x: 1", "y: 2"));
  EXPECT_THAT(read("# predict y\nx y\n1 2\n", {}, {"y"}), ElementsAre("x: 1", "y: 2"));
}

TEST_F(Csv, ALongFileIsJudgedByAllItsRows) {
  const std::string rows = "# x,y\n" + numeric_rows(400);
  EXPECT_THAT(read(rows + "#a\r\n\r\n# b\r\n\"7\",\r\n# end", {}, {"y"}),
              ElementsAre(testing::EndsWith(" 399 7"), testing::EndsWith(" 1 _")));
  EXPECT_THAT(workspace_.warnings(), ElementsAre(says({"3 comment lines"})));
  EXPECT_THAT(refusal([&] { read(rows + "1,a\n2,b\n", {}, {"y"}); }),
              says({"line 402, column \"y\"", "\"a\" is not", "400 other cells"}));
  EXPECT_THAT(refused(rows + "1\n" + numeric_rows(50) + "1,2,3\n"), says({"line 402", "1 cell"}));
}

TEST(Cells, DecimalsOfAnyLengthAreRoundedAsTheCLibraryRoundsThem) {
  kernels::RandomSequence random(1, kernels::Stream::kToy);
  for (int round = 0; round < 20000; ++round) {
    std::string text = std::to_string(random.below(SIZE_MAX) >> random.below(64));
    text.insert(random.below(text.size() + 1), ".");
    if (round % 2 == 0) text.insert(0, "-");
    ASSERT_EQ(io::number_or_nan(text, '.'), std::strtod(text.c_str(), nullptr)) << text;
  }
  for (const char* text : {"", ".", "-", "-.", "1.2.3", "1-", "--1", "1,5"}) {
    EXPECT_TRUE(std::isnan(io::number_or_nan(text, '.'))) << text;
  }
}

TEST_F(Csv, ThreadsKeepTheOrderOfRowsAndOfErrors) {
  constexpr int kRows = 150000;
  const std::string rows = "x,y\n" + numeric_rows(kRows);
  const io::ReadOptions options{.block_bytes = rows.size() / 4};
  const auto x_of = [&](const std::string& content) {
    const io::RowSource source{io::open_table({workspace_.write("in.csv", content)}, options)};
    return io::read_rows({&source, 1}, {{.name = "x"}}, options, {}).table.columns[0].numbers;
  };
  limit_host_threads(4);
  std::vector<double> expected(kRows);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_TRUE(x_of(rows) == expected);
  std::string broken = rows + "1,2,3\n";
  broken.insert(broken.find("\n70000,"), "\n1");
  EXPECT_THAT(refusal([&] { x_of(broken); }), says({"line 70002: 1 cell"}));
  limit_host_threads(0);
}

TEST_F(Csv, TextIsUtf8UnlessAMarkOrTheOptionNamesAnotherEncoding) {
  const std::string text = "x,город\r\n1,Пермь\r\n";
  const Names expected{"x: 1", "город: 'Пермь'"};
  for (const char* encoding : {"windows-1251", "KOI8-R", "utf-16le", "UTF-32BE"}) {
    EXPECT_EQ(read(encoded(text, encoding), {.encoding = encoding}), expected);
    EXPECT_THAT(refused(encoded(text, encoding)),
                says({"in.csv, line 1", "data.encoding", "--encoding"}));
  }
  for (const char* encoding : {"UTF-8", "UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"}) {
    EXPECT_EQ(read(encoded("\uFEFF" + text, encoding), {.encoding = "latin1"}), expected);
  }
  EXPECT_THAT(read("c,x\n1,a", {.encoding = "windows-1258"}), ElementsAre("c: 1", "x: 'a'"));
  EXPECT_THAT(refused("x\n1\n\x81\n", {.encoding = "cp1252"}), says({"line 3", "in cp1252"}));
  EXPECT_THAT(refused("\uFEFFx\n\xE9\n"), says({"line 2", "Save the file as UTF-8"}));
  for (const char* name : {"klingon", "", "utf-8//IGNORE"}) {
    EXPECT_THAT(refused(text, {.encoding = name}), says({"not a known encoding", "iconv -l"}));
  }
}

TEST_F(Csv, TheWholeOfALongFileIsDecoded) {
  const auto text_of = [&](const std::string& bytes) {
    const io::TextFile file(workspace_.write("long", bytes));
    return file.read(0, file.size());
  };
  std::string euros = "x";  // Each takes three bytes, so any piece of 2^n bytes splits one.
  while (euros.size() < 2400000) euros += "€";
  EXPECT_TRUE(text_of(euros) == euros);
  std::string lines = "x";  // Any piece of 2^n bytes splits a line end.
  while (lines.size() < 2400000) lines += "\r\n";
  for (const std::string& end : Names{"\xE9", "\xE9z", "\0"s}) {
    EXPECT_THAT(refusal([&] { text_of(lines + end); }), says({"line 1200001", "is not text"}));
  }
}

TEST_F(Csv, APipeCanBeReadTwice) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string content = "c,x\n7,1\na,2\nb,3\n";  // The 7 needs a second pass.
  ASSERT_EQ(write(ends[1], content.data(), content.size()), content.size());
  close(ends[1]);
  EXPECT_THAT(Reading{{fmt::format("/dev/fd/{}", ends[0])}}.read(workspace_.collect_warnings()),
              ElementsAre("c: '7' 'a' 'b'", "x: 1 2 3"));
  close(ends[0]);
}

TEST_F(Csv, AFileThatChangesWhileItIsReadIsRefused) {
  const std::string path = workspace_.write("in.csv", "x\n1\n2\n");
  const auto written = std::filesystem::last_write_time(path);
  const io::TextFile file(path);
  for (const auto& [content, delay] : {std::pair{"x\n1\n", 0}, {"x\n3\n4\n", 1}}) {
    workspace_.write("in.csv", content);
    std::filesystem::last_write_time(path, written + std::chrono::seconds(delay));
    EXPECT_THAT(refusal([&] { file.read(0, file.size()); }), says({"in.csv changed while"}));
  }
}

}  // namespace
}  // namespace lockstep::test
