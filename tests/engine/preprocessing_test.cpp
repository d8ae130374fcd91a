#include "engine/preprocessing.hpp"

#include <nlohmann/json.hpp>

#include "tests/support/samples.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

Table numbers(const std::vector<double>& values) { return {{{.name = "x", .numbers = values}}}; }

std::vector<float> standardised(const std::vector<double>& values) {
  return Preprocessing::fit(numbers(values)).apply(numbers(values));
}

TEST(Preprocessing, AConstantColumnMapsToZero) {
  EXPECT_THAT(standardised(std::vector(1000, 14.62)), Each(0));
  EXPECT_THAT(Preprocessing::fit(numbers({14.62, 14.62})).apply(numbers({99})), ElementsAre(0));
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
  EXPECT_THAT(Preprocessing::fit(numbers({1, 3})).apply(numbers({NAN})), ElementsAre(0));
}

TEST(Preprocessing, AWildValueIsClipped) {
  EXPECT_THAT(Preprocessing::fit(numbers({1, 3})).apply(numbers({1e300})), ElementsAre(1024));
}

TEST(Preprocessing, CategoriesAreMatchedByNameAndUnseenOnesAreZeros) {
  const Table train{
      {{.name = "c", .is_text = true, .codes = {0, 1}, .levels = {"red", "blue", "grey"}}}};
  const Table later{
      {{.name = "c", .is_text = true, .codes = {0, 1, 2, -1}, .levels = {"grey", "red", "blue"}}}};
  const auto stored = Preprocessing::from_json(Preprocessing::fit(train).json());
  EXPECT_THAT(stored.apply(later), ElementsAre(0, 0, 0, 1, 1, 0, 0, 0));
}

TEST(Preprocessing, ALargeTableThatGivesUpItsMemoryGivesTheSameInputs) {
  Table table{{{.name = "x"}, {.name = "c", .is_text = true, .levels = {"a", "b", "c"}}}};
  for (int row = 0; row < 100003; ++row) {
    table.columns[0].numbers.push_back(row + 1);
    table.columns[1].codes.push_back(1 + row % 2);
  }
  const Preprocessing fitted = Preprocessing::fit(table);
  const std::vector<float> kept = fitted.apply(table);
  EXPECT_THAT(std::vector(kept.end() - 3, kept.end()),
              ElementsAre(FloatNear(std::sqrt(3), 1e-4), 1, 0));
  EXPECT_TRUE(fitted.apply(std::move(table)) == kept);
}

TEST(StoredModels, DamagedOnesAreRefused) {
  Workspace workspace;
  workspace.run();
  const std::string stored = workspace.query("SELECT model FROM models").at(0);
  std::vector<uint8_t> bytes(stored.begin(), stored.end());
  EXPECT_EQ(serialise(*deserialise(bytes)), bytes);

  Json json = Json::from_cbor(bytes);
  json["widths"][1] = 99;
  EXPECT_THAT(refusal([&] { deserialise(Json::to_cbor(json)); }), says({"damaged"}));
  bytes.resize(bytes.size() / 2);
  EXPECT_THAT(refusal([&] { deserialise(bytes); }), says({"damaged"}));
}

}  // namespace
}  // namespace lockstep::test
