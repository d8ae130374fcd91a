#include "engine/models/ensemble.hpp"

#include <nlohmann/json.hpp>

#include "engine/models/stored_model.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

// It predicts its only input.
class FirstInput final : public engine::Model, public engine::EncodedPredictor {
 public:
  explicit FirstInput(engine::Preprocessing fitted) : fitted_(std::move(fitted)) {}

  const engine::Preprocessing& preprocessing() const override { return fitted_; }
  engine::Predictions predictions_of(std::span<const float> inputs) const override {
    return {1, {inputs.begin(), inputs.end()}};
  }
  Table features() const override { return fitted_.columns(); }
  Table predict(const Table& /*features*/) const override {
    throw std::logic_error("this member would encode the rows again");
  }
  engine::Metrics score(engine::Sample /*sample*/) const override { return {}; }
  Json json() const override { return {}; }

 private:
  engine::Preprocessing fitted_;
};

TEST(Ensembles, EachMemberIsGivenTheInputsOfItsOwnPreprocessing) {
  const auto member = [](const std::vector<double>& training, double weight) {
    const Table table{{{.name = "x", .numbers = training}}};
    return engine::Ensemble::Member{std::make_shared<FirstInput>(engine::Preprocessing::fit(table)),
                                    weight};
  };
  const engine::Ensemble ensemble({.task = engine::Task::kRegression, .columns = {"y"}},
                                  {member({-1, 1}, 1), member({-2, 2}, 2), member({-1, 1}, 1)});
  EXPECT_THAT(ensemble.predictions({{{.name = "x", .numbers = {2, -1}}}}).values,
              ElementsAre(1.5, -0.75));
}

TEST(Ensembles, EqualTablesAreStoredOnceAndShareTheirMemoryWhenRead) {
  Workspace workspace;
  workspace.write("events.csv", table("id,y", 600, [](int i) {
                    return fmt::format("k{},{}.{}", i % 100, i % 100 % 7, i);
                  }));
  workspace.write("study.yaml", R"(data: {path: events.csv, target: y}
space: {target_statistics: on, hidden: [2], epochs: 1}
search: {trials: 1}
)");
  workspace.run();
  const std::string bytes = workspace.query("SELECT model FROM models").at(0);
  const std::shared_ptr<const engine::Model> with_intervals =
      engine::deserialise(std::vector<uint8_t>(bytes.begin(), bytes.end()));
  const auto model = dynamic_cast<const engine::Ensemble&>(*with_intervals).members().at(0).model;
  const engine::Events events = workspace.load().events;
  const engine::Ensemble three(events.target, {{model}, {model}, {model}});
  Json json = three.json();
  EXPECT_EQ(json.at("arrays"), engine::Ensemble(events.target, {{model}}).json().at("arrays"));

  const std::unique_ptr<engine::Ensemble> read = engine::Ensemble::from_json(json);
  EXPECT_EQ(read->predictions(events.test.features).values,
            three.predictions(events.test.features).values);
  const std::vector<engine::NetworkGroup> groups = read->networks();
  ASSERT_NE(groups[0].encoding.preprocessing.statistics, nullptr);
  EXPECT_EQ(groups[0].encoding.preprocessing.statistics,
            groups[2].encoding.preprocessing.statistics);

  json.at("arrays").erase(1);
  EXPECT_THAT(refusal([&] { engine::Ensemble::from_json(json); }), says({"damaged"}));
  // Earlier releases stored each member whole.
  json.erase("arrays");
  for (Json& member : json.at("members")) member["model"] = model->json();
  EXPECT_EQ(engine::Ensemble::from_json(json)->json(), three.json());
}

}  // namespace
}  // namespace lockstep::test
