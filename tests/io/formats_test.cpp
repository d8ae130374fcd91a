// These tests read ARFF, FANN, pfiles, NumPy and JSON.
#include "tests/support/file_makers.hpp"
#include "tests/support/reading.hpp"

namespace lockstep::test {
namespace {

using namespace std::string_literals;
using testing::Contains;
using testing::ElementsAre;

using Formats = ReaderTest;

constexpr const char* kArffHeader = R"(% a comment
@RELATION 'odd things'
@attribute 'the x' NUMERIC
@attribute	code { 3, 'b c', NA }
@attribute note string
@Data
)";

TEST_F(Formats, ArffHasQuotesEscapesAndDeclaredCategories) {
  EXPECT_THAT(read(kArffHeader + "1.5, 3, 'it\\'s, so'\n% 2,3,x\n\n?,\"b c\",?\r\n-2e1,NA,'?'\n"s),
              ElementsAre("the x: 1.5 _ -20", "code: '3' 'b c' 'NA'", "note: 'it's, so' _ '?'"));
  EXPECT_THAT(refused(kArffHeader + "1,4,x\n"s), says({"line 7", "\"4\" is not among", "code"}));
  EXPECT_THAT(refused(kArffHeader + "1,3\n"s), says({"line 7", "2 values", "declares 3"}));
  EXPECT_THAT(refused(kArffHeader + "1,3,x,y\n"s), says({"line 7"}));
  EXPECT_THAT(refused("@relation r\n@attribute b relational\n@data\n"),
              says({"line 2", "relational"}));
  EXPECT_THAT(refused("@relation r\n@attribute x real\n"), says({"no @data"}));
}

TEST_F(Formats, WhatASparseArffRowOmitsIsZeroOrTheFirstCategory) {
  EXPECT_THAT(read(kArffHeader + "{1 NA, 2 a}\n{0 2.5, 2 b}, {3}\n{0 ?, 2 c}\n"s),
              ElementsAre("the x: 0 2.5 _", "code: 'NA' '3' '3'", "note: 'a' 'b' 'c'",
                          "instance_weight: 1 3 1"));
  EXPECT_THAT(refused(kArffHeader + "{3 1}\n"s), says({"line 7", "from 0 to 2"}));
  EXPECT_THAT(refused(kArffHeader + "{1 3, 0 1}\n"s), says({"line 7", "upwards"}));
}

TEST_F(Formats, AFannFileMustHoldWhatItsHeaderPromises) {
  EXPECT_THAT(read("2 2 1\n-1 0.5 \n1\n3 4\n\n-1\n"),
              ElementsAre("input_0: -1 3", "input_1: 0.5 4", "output_0: 1 -1"));
  EXPECT_THAT(refused("3 2 1\n1 2\n1\n3 4\n0\n"), says({"2 rows", "promises 3"}));
  EXPECT_THAT(refused("2 2 1\n1 2\n1\n3 4\n"), says({"line 4", "2 cells", "promises 3"}));
  EXPECT_THAT(refused("2 2 1\n1 2\n1 1\n3 4\n0\n"), says({"line 2", "4 cells"}));
}

TEST_F(Formats, ThreeColumnsThatCouldBeAFannFileNeedTheKey) {
  const std::string content = "2 2 1\n1 2 0\n3 4 1\n";
  EXPECT_THAT(refused(content), says({"data.format"}));
  EXPECT_THAT(read(content, {.format = "fann"}), Contains("output_0: 0 1"));
  EXPECT_THAT(read(content, {.format = "csv"}), Contains("column_2: 1 0 1"));
  EXPECT_THAT(read(content + "5 6 0\n"), Contains("column_2: 1 0 1 0"));
}

TEST_F(Formats, APfileHasLabelsOfItsOwnOrInASecondFile) {
  const std::string own = pfile_file({{0.5, 7}, {-2, 8}, {4, 9}}, 1);
  EXPECT_THAT(read(own), ElementsAre("sentence: 0 0 1", "frame: 0 1 0", "feature_0: 0.5 -2 4",
                                     "label_0: 7 8 9"));
  const auto with_labels = [&](const std::string& labels) {
    return read(Reading{
        {.path = workspace_.write("in.pfile", own), .labels = workspace_.write("labels", labels)}});
  };
  EXPECT_THAT(with_labels(pfile_file({{1}, {0}, {2}}, 1)), Contains("label_0: 1 0 2"));
  EXPECT_THAT(with_labels(pfile_file({{1, 0}, {0.25, 0.75}, {0, 1}}, 0)),
              Contains("target_1: 0 0.75 1"));
  EXPECT_THAT(refusal([&] { with_labels(pfile_file({{1}, {0}}, 1)); }), says({"3 rows", "have 2"}));
  std::string shifted = pfile_file({{1}, {0}, {2}}, 1);
  shifted[shifted.size() - 9] = 0;
  EXPECT_THAT(refusal([&] { with_labels(shifted); }), says({"sentence or frame of row 2"}));
  EXPECT_THAT(refused(own.substr(0, own.size() - 1)), says({"cut short", "3 frames"}));
}

TEST_F(Formats, NumpyArraysComeInEitherOrderAndEitherEndianness) {
  const Names expected{"column_0: 1 4", "column_1: 2 5", "column_2: -3 6"};
  EXPECT_EQ(read(npy_file("'<f4'", "(2, 3)", bytes_of<float>({1, 2, -3, 4, 5, 6}))), expected);
  EXPECT_EQ(read(npy_file("'>i2'", "(2, 3)", bytes_of<int16_t>({1, 4, 2, 5, -3, 6}, true), true)),
            expected);
  EXPECT_EQ(read(gzip_file(npy_file("'|i1'", "(2, 1, 3)", bytes_of<int8_t>({1, 2, -3, 4, 5, 6})))),
            expected);
  EXPECT_THAT(read(npy_file("'<f2'", "(2,)", bytes_of<uint16_t>({0xC100, 0x7E00}))),
              ElementsAre("column_0: -2.5 _"));
}

TEST_F(Formats, NumpyRecordsHaveNamesTextAndDates) {
  const std::string row =
      bytes_of<float>({1, 2}) + bytes_of<uint32_t>({0xE9, 0}) + bytes_of<int64_t>({36});
  EXPECT_THAT(read(npy_file("[('p', '<f4', (2,)), ('s', '<U2'), ('t', '<M8[h]')]", "(1,)", row)),
              ElementsAre("p_0: 1", "p_1: 2", "s: 'é'", "t: 1.5"));
  const std::string bytes = npy_file("'|S2'", "(2,)", "a\0\xE9z"s);
  EXPECT_THAT(refused(bytes), says({"row 1", "data.encoding"}));
  EXPECT_THAT(read(bytes, {.encoding = "latin1"}), ElementsAre("column_0: 'a' 'éz'"));
}

TEST_F(Formats, NumpyFilesThatHoldNoTableAreRefused) {
  EXPECT_THAT(refused(npy_file("'|O'", "(2,)", "pickled objects")), says({"objects"}));
  EXPECT_THAT(refused(npy_file("'<c8'", "(1,)", std::string(8, '\0'))), says({"c8"}));
  EXPECT_THAT(refused(npy_file("'<f8'", "()", std::string(8, '\0'))), says({"single value"}));
  EXPECT_THAT(refused(npy_file("'<f8'", "(1000000000000, 2)", "")), says({"cut short"}));
}

TEST_F(Formats, AnNpzFileJoinsItsArraysOfOneLength) {
  const std::string x = npy_file("'<f8'", "(2, 2)", bytes_of<double>({1, 2, 3, 4}));
  const std::string y = npy_file("'|b1'", "(2,)", "\1\0"s);
  const std::string other = npy_file("'|u1'", "(3,)", "\7\7\7");
  for (const bool deflates : {false, true}) {
    std::string archive = zip_file({{"x.npy", x}, {"y.npy", y}}, deflates);
    EXPECT_THAT(read(archive), ElementsAre("x_0: 1 3", "x_1: 2 4", "y: 1 0"));
    EXPECT_THAT(refused(archive.substr(0, archive.size() - 30)), says({"incomplete zip"}));
    archive[50] ^= 1;
    EXPECT_THAT(refused(archive), says({"damaged"}));
  }
  const std::string mixed = zip_file({{"y.npy", y}, {"z.npy", other}});
  EXPECT_THAT(refused(mixed), says({"different lengths", "y (2), z (3)"}));
  EXPECT_THAT(read(mixed, {}, {"y"}), ElementsAre("y: 1 0"));
  const std::string parts =
      workspace_.write("p.npz", zip_file({{"y_train.npy", y}, {"y_test.npy", other}}));
  EXPECT_THAT(read(Reading{io::TableAddress::parse(parts + ":test")}), ElementsAre("y: 7 7 7"));
  EXPECT_THAT(refusal([&] { read(Reading{{parts}}); }), says({"p.npz:train"}));
}

TEST_F(Formats, JsonHoldsColumnsOrRows) {
  const Names expected{"x: 1.5 _", "c: 'a' 'b'"};
  EXPECT_EQ(read(R"({"N": 2, "x": [1.5, null], "c": ["a", "b"]})"), expected);
  EXPECT_EQ(read(R"([{"x": 1.5, "c": "a"}, {"c": "b"}])"), expected);
  EXPECT_THAT(refused(R"({"x": [1, 2)"), says({"in.csv", "JSON"}));
}

TEST_F(Formats, WhatWouldBeMisreadIsRefused) {
  EXPECT_THAT(refused(R"({"columns": ["a"], "index": [0], "data": [[1.5]]})"), says({"orient"}));
  EXPECT_THAT(refused("@relation r\n@attribute d date 'yyyy-dd-MM'\n@data\n2024-01-02\n"),
              says({"yyyy-dd-MM", "ISO 8601"}));
}

TEST_F(Formats, ASentinelMatchesAFloat32) {
  EXPECT_THAT(read(npy_file("'<f4'", "(3,)", bytes_of<float>({-99.9F, 1e30F, 2})),
                   {.missing = {"-99.9", "1e30"}}),
              ElementsAre("column_0: _ _ 2"));
}

TEST_F(Formats, OtherFormatsAreNamed) {
  EXPECT_THAT(refused("\x89HDF\r\n"), says({"HDF5"}));
  const std::string path = workspace_.write("in.csv", "x\n1\n");
  EXPECT_THAT(refusal([&] { read(Reading{{path, "events"}}); }), says({"no tree \"events\""}));
}

}  // namespace
}  // namespace lockstep::test
