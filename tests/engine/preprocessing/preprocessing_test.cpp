#include "engine/preprocessing/preprocessing.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

Table numbers(const std::vector<double>& values) { return {{{.name = "x", .numbers = values}}}; }

std::vector<float> standardised(const std::vector<double>& values) {
  return engine::Preprocessing::fit(numbers(values)).apply(numbers(values));
}

// The preprocessing goes through JSON, as a model stores it.
std::vector<float> mapped(const Table& train, const engine::PreprocessingOptions& choice,
                          const Table& later) {
  return engine::Preprocessing::from_json(engine::Preprocessing::fit(train, choice).json())
      .apply(later);
}

auto near(const std::vector<double>& values) {
  return Pointwise(FloatNear(1e-5), std::vector<float>(values.begin(), values.end()));
}

TEST(Preprocessing, RobustScalingIgnoresAnOutlierAndClipsSmoothlyAtThree) {
  // The median is 3 and the quartiles are 2 apart. z becomes z / sqrt(1 + (z / 3)^2).
  EXPECT_THAT(
      mapped(numbers({1, 2, 3, 4, 1e12}), {engine::Scaler::kRobust}, numbers({3, 11, -5, 1e12})),
      near({0, 2.4, -2.4, 2.999987}));
}

TEST(Preprocessing, QuantileScalingGivesNormalScores) {
  // The normal distribution's quantiles at 0.1, 0.3, 0.5 and 0.9.
  EXPECT_THAT(mapped(numbers({1, 10, 100, 1e3, 1e4}), {engine::Scaler::kQuantile},
                     numbers({1, 10, 55, 100, 1e9})),
              near({-1.281552, -0.524401, -0.524401 / 2, 0, 1.281552}));
}

// A sample at even steps would see only one of the two alternating halves.
TEST(Preprocessing, QuantilesOfMillionsKeepTheirRanksAndExtremes) {
  constexpr int kHalf = 1 << 20;
  std::vector<double> values(size_t{2} * kHalf);
  for (int i = 0; i < 2 * kHalf; ++i) values[i] = (i >> 1) + i % 2 * kHalf;
  const engine::NumericTransform map =
      engine::NumericTransform::fit(values, engine::Scaler::kRobust, 4, true);
  ASSERT_EQ(map.edges.size(), 5);
  EXPECT_EQ(map.edges.front(), map.point_of(0));
  EXPECT_EQ(map.edges.back(), map.point_of(2 * kHalf - 1));
  EXPECT_NEAR(map.scaling.offset / kHalf, 1, 0.01);
  EXPECT_NEAR(map.scaling.unit / kHalf, 1, 0.01);
}

TEST(Preprocessing, DecorrelationLeavesUnitCovarianceEvenBesideACopiedColumn) {
  Table table{{{.name = "a", .numbers = {1, -1, 1, -1}}, {.name = "b", .numbers = {7, 1, -1, -7}}}};
  // The correlation is 0.6, so the matrix's eigenvalues are 1 / sqrt(1.6) and 1 / sqrt(0.4).
  const double plus = 1 / std::sqrt(1.6);
  const double minus = 1 / std::sqrt(0.4);
  const std::vector<float> inputs = mapped(table, {engine::Scaler::kDecorrelate}, table);
  EXPECT_THAT(std::span(inputs).first(2),
              near({1.2 * plus - 0.2 * minus, 1.2 * plus + 0.2 * minus}));
  table.columns[1].numbers = {2, -2, 2, -2};
  const double half = std::sqrt(0.5);
  EXPECT_THAT(mapped(table, {engine::Scaler::kDecorrelate}, table),
              near({half, half, -half, -half, half, half, -half, -half}));
}

TEST(Preprocessing, AnEmbeddingRisesThroughEachBinInTurn) {
  // The bins are 0 to 2 and 2 to 12. Their inputs are less 3/4 and 1/4, to average about 0.
  const std::vector<float> inputs =
      mapped(numbers({0, 1, 2, 5, 12}), {.bins = 2}, numbers({1, 7, 99}));
  ASSERT_EQ(inputs.size(), 9);
  EXPECT_THAT((std::vector{inputs[1], inputs[2], inputs[4], inputs[5], inputs[7], inputs[8]}),
              near({0.5 - 0.75, -0.25, 0.25, 0.5 - 0.25, 0.25, 0.75}));
}

TEST(Preprocessing, RareAndUnseenCategoriesShareOneInput) {
  const Table train{
      {{.name = "c", .is_text = true, .codes = {0, 0, 1, 2}, .levels = {"red", "blue", "grey"}}}};
  const Table later{
      {{.name = "c", .is_text = true, .codes = {0, 1, 2, -1}, .levels = {"red", "blue", "new"}}}};
  EXPECT_THAT(mapped(train, {.min_category_count = 2}, later), ElementsAre(1, 0, 0, 1, 0, 1, 0, 0));
}

TEST(Preprocessing, IndicesEndTheRowAndEachColumnHasItsOwnRangeOfTheTable) {
  const auto table_of = [](const std::vector<int>& codes) {
    const Names levels{"d", "b", "a", "rare", "new"};
    Table table{{{.name = "p", .is_text = true, .codes = codes, .levels = levels},
                 {.name = "few", .is_text = true, .levels = {"u"}},
                 {.name = "flag"},
                 {.name = "q", .is_text = true, .codes = codes, .levels = levels},
                 {.name = "x"}}};
    for (const int code : codes) {
      table.columns[1].codes.push_back(0);
      table.columns[2].numbers.push_back(code > 0 ? 1 : 0);
      table.columns[4].numbers.push_back(code);
    }
    return table;
  };
  const engine::Preprocessing fitted = engine::Preprocessing::from_json(
      engine::Preprocessing::fit(table_of({0, 0, 1, 1, 2, 2, 3}),
                                 {.min_category_count = 2, .max_one_hot = 2})
          .json());
  EXPECT_EQ(fitted.layout(),
            (engine::InputLayout{.dense = 3, .categories = 2, .levels = 10, .continuous = {2}}));
  const std::vector<float> inputs = fitted.apply(table_of({2, 0, 3, 4, Column::kMissing}));
  std::vector<std::vector<float>> indices;
  for (size_t at = 0; at < inputs.size(); at += fitted.inputs()) {
    indices.push_back({inputs[at + 3], inputs[at + 4]});
  }
  EXPECT_EQ(indices, (std::vector<std::vector<float>>{{0, 5}, {2, 7}, {3, 8}, {3, 8}, {4, 9}}));
}

TEST(Preprocessing, ThousandsOfLevelsAreIndexedStoredAndSharedByCopies) {
  Column column{.name = "id", .is_text = true};
  for (int level = 0; level < 3000; ++level) {
    column.codes.push_back(level);
    column.levels.push_back(fmt::format("k{:04}", level));
  }
  const engine::Preprocessing fitted = engine::Preprocessing::fit({{column}}, {.max_one_hot = 8});
  const engine::Preprocessing read = engine::Preprocessing::from_json(fitted.json());
  EXPECT_EQ(&read.features[0].levels.names(), &fitted.features[0].levels.names());
  EXPECT_EQ(read.apply({{column}}), std::vector<float>(column.codes.begin(), column.codes.end()));

  column.codes[5] = Column::kMissing;
  const std::vector<size_t> rows{2999, 5, 7, 2999};
  EXPECT_THAT(column.select_compactly(rows).levels, ElementsAre("k2999", "k0007"));
  for (const Column& few : {column.select(rows), column.select_compactly(rows)}) {
    EXPECT_THAT(read.apply({{few}}), ElementsAre(2999, 3001, 7, 2999));
  }
}

TEST(Preprocessing, ATableWhoseIndicesFloat32CannotHoldIsInconsistent) {
  Names names;
  for (int level = 0; level < 4094; ++level) names.push_back(fmt::format("k{:04}", level));
  engine::Preprocessing wide;
  wide.features.assign(4095,
                       {.is_text = true, .levels = engine::Levels(names), .is_indexed = true});
  EXPECT_TRUE(wide.is_consistent());
  wide.features.push_back(wide.features.front());
  EXPECT_FALSE(wide.is_consistent());
}

TEST(Preprocessing, AConstantColumnMapsToZero) {
  EXPECT_THAT(standardised(std::vector(1000, 14.62)), Each(0));
  EXPECT_THAT(engine::Preprocessing::fit(numbers({14.62, 14.62})).apply(numbers({99})),
              ElementsAre(0));
}

TEST(Preprocessing, TinyHugeAndOffsetColumnsKeepTheirInformation) {
  const std::vector<float> expected{-1.2247449F, 0, 1.2247449F};
  for (const auto& values :
       {std::vector{1e-12, 2e-12, 3e-12}, std::vector{1e6 - 0.01, 1e6, 1e6 + 0.01},
        std::vector{-1e300, 0.0, 1e300}, std::vector{1e-300, 2e-300, 3e-300}}) {
    EXPECT_THAT(standardised(values), Pointwise(FloatNear(1e-6), expected)) << values[0];
  }
}

TEST(Preprocessing, AMissingNumberIsTheMeanAndIsMarked) {
  EXPECT_THAT(standardised({1, NAN, 3}), ElementsAre(-1, 0, 0, 1, 1, 0));
  EXPECT_THAT(mapped(numbers({1, NAN, 3}), {.marks_missing = false}, numbers({3, NAN})),
              ElementsAre(1, 0));
  EXPECT_THAT(engine::Preprocessing::fit(numbers({1, 3})).apply(numbers({NAN})), ElementsAre(0));
}

TEST(Preprocessing, AWildValueIsClipped) {
  EXPECT_THAT(engine::Preprocessing::fit(numbers({1, 3})).apply(numbers({1e300, -9})),
              ElementsAre(4, -4));
  EXPECT_THAT(engine::Preprocessing::fit(numbers({1, 3})).input_warnings(numbers({1e300, 5})),
              ElementsAre(testing::HasSubstr("in 1 of 2 rows")));
  EXPECT_THAT(
      engine::Preprocessing::fit(numbers({1, 3}), {.is_bounded = false}).apply(numbers({1e300})),
      ElementsAre(1024));
}

TEST(Preprocessing, CategoriesAreMatchedByNameAndUnseenOnesAreZeros) {
  const Table train{
      {{.name = "c", .is_text = true, .codes = {0, 1}, .levels = {"red", "blue", "grey"}}}};
  const Table later{
      {{.name = "c", .is_text = true, .codes = {0, 1, 2, -1}, .levels = {"grey", "red", "blue"}}}};
  const auto stored = engine::Preprocessing::from_json(engine::Preprocessing::fit(train).json());
  EXPECT_THAT(stored.apply(later), ElementsAre(0, 0, 0, 1, 1, 0, 0, 0));
}

TEST(Preprocessing, ALargeTableThatGivesUpItsMemoryGivesTheSameInputs) {
  Table table{{{.name = "x"}, {.name = "c", .is_text = true, .levels = {"a", "b", "c"}}}};
  for (int row = 0; row < 100003; ++row) {
    table.columns[0].numbers.push_back(row + 1);
    table.columns[1].codes.push_back(1 + row % 2);
  }
  const engine::Preprocessing fitted = engine::Preprocessing::fit(table);
  const std::vector<float> kept = fitted.apply(table);
  EXPECT_THAT(std::vector(kept.end() - 3, kept.end()),
              ElementsAre(FloatNear(std::sqrt(3), 1e-4), 1, 0));
  EXPECT_TRUE(fitted.apply(std::move(table)) == kept);
}

}  // namespace
}  // namespace lockstep::test
