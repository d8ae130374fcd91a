// These tests load models whose stored bytes have been damaged.
#include <nlohmann/json.hpp>

#include "engine/models/stored_model.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class StoredModels : public testing::Test {
 protected:
  using Bytes = std::vector<uint8_t>;

  Bytes trained(const Names& overrides = {"search.trials=1"}) {
    workspace_.run(overrides);
    const std::string stored = workspace_.query("SELECT model FROM models").at(0);
    return {stored.begin(), stored.end()};
  }

  static Json packed(const std::vector<double>& numbers) {
    Json holder;
    engine::put_numbers(holder, "numbers", numbers);
    return holder.at("numbers");
  }

  // Each change is a JSON pointer, and what to put there.
  static void expect_refused(const Bytes& whole,
                             const std::vector<std::pair<std::string, Json>>& changes) {
    for (const auto& [pointer, value] : changes) {
      Json json = engine::read_cbor(engine::checked_content(whole));
      json[Json::json_pointer(pointer)] = value;
      EXPECT_THAT(refusal([&] { engine::deserialise(Json::to_cbor(json)); }), says({"damaged"}))
          << pointer;
    }
  }

  Workspace workspace_;
};

TEST_F(StoredModels, BytesThatAreCutShortOrNestedWithoutEndAreRefused) {
  const Bytes whole = trained();
  EXPECT_EQ(engine::serialise(*engine::deserialise(whole)), whole);
  for (size_t size = 0; size < whole.size(); size += 7) {
    ASSERT_THAT(refusal([&] { engine::deserialise(std::span(whole).first(size)); }),
                says({"damaged"}));
  }
  // These open lists of one item, items without a length, tags, and lists of 2^63 items or more.
  for (const uint8_t opening : {0x81, 0x9F, 0x7F, 0x5F, 0xC6, 0x9B}) {
    EXPECT_THAT(refusal([&] { engine::deserialise(Bytes(1000000, opening)); }), says({"damaged"}));
  }
}

TEST_F(StoredModels, ANetworkWhosePartsDoNotFitIsRefused) {
  expect_refused(trained(), {{"/widths/1", 99},
                             {"/widths/1", 1e300},
                             {"/encoding/signal", 2},
                             {"/encoding/signal", -1e300},
                             {"/encoding/targets", Json::array()},
                             {"/encoding/features/0/offset", NAN},
                             {"/encoding/features/0/unit", HUGE_VAL},
                             {"/encoding/features/0/edges", packed({NAN})}});
}

TEST_F(StoredModels, AnEnsembleWhosePartsDoNotFitIsRefused) {
  expect_refused(trained({"search.trials=1", "data.split.folds=2"}),
                 {{"/signal", 7}, {"/members/0/fold", 1e300}, {"/members", Json::array()}});
}

TEST_F(StoredModels, AFitWhoseResultIsDamagedIsRefused) {
  workspace_.write("study.yaml", R"(model: likelihood
data: {toy: 20}
observables: {x: {min: 0, max: 1}}
parameters: {c: {value: 1, min: -9, max: 9}}
pdf: {exponential: {x: x, slope: c}}
)");
  expect_refused(trained(), {{"/chains", -1e300},
                             {"/result/events/fitted", 1e300},
                             {"/result/estimates", {{"c", "text"}}},
                             {"/result/warnings", 1}});
}

}  // namespace

}  // namespace lockstep::test
