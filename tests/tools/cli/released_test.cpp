// These tests open what version 0.1 stored in tests/released/1, and compare with its output then.
#include <nlohmann/json.hpp>

#include "studies/dataset/convert.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

constexpr int kPredictedRows = 40;

// Later versions may print more.
void expect_contains(const Json& found, const Json& released, const std::string& path) {
  if (!released.is_object()) {
    EXPECT_EQ(found, released) << path;
    return;
  }
  for (const auto& [key, value] : released.items()) {
    expect_contains(found.value(key, Json("absent")), value, fmt::format("{}.{}", path, key));
  }
}

// NOLINTNEXTLINE(misc-multiple-inheritance): GoogleTest gives a fixture its parameter in this way.
class Released : public ProgramTest, public testing::WithParamInterface<const char*> {
 protected:
  Released() {
    std::filesystem::copy("tests/released/1", workspace_.path(""),
                          std::filesystem::copy_options::overwrite_existing |
                              std::filesystem::copy_options::recursive);
  }

  static std::string name() { return GetParam(); }

  void expect_predictions(const Names& choice) {
    const std::string events = workspace_.read("events.csv");
    size_t end = 0;
    for (int line = 0; line <= kPredictedRows; ++line) end = events.find('\n', end) + 1;
    workspace_.write("first.csv", events.substr(0, end));
    Names command{"predict", "lockstep.db", "first.csv", "--study", name(), "-o", "now.csv"};
    command.insert(command.end(), choice.begin(), choice.end());
    output(command);
    const Table now =
        studies::read_for_converting({workspace_.path("now.csv")}, workspace_.collect_warnings());
    const Table then = studies::read_for_converting({workspace_.path(name() + ".predictions.csv")},
                                                    workspace_.collect_warnings());
    ASSERT_EQ(names_of(now.columns), names_of(then.columns));
    for (size_t i = 0; i < then.columns.size(); ++i) {
      EXPECT_EQ(now.columns[i].codes, then.columns[i].codes);
      EXPECT_THAT(now.columns[i].numbers.doubles(),
                  testing::Pointwise(testing::NanSensitiveDoubleNear(1e-5),
                                     then.columns[i].numbers.doubles()));
    }
  }

  void expect_intact() {
    expect_contains(json({"best", "--study", name()}),
                    Json::parse(workspace_.read(name() + ".best.json")), name());
    expect_predictions({});
    output({"report", "--study", name()});
    EXPECT_THAT(workspace_.read("report.html"),
                testing::Not(says({"from an earlier run", R"("plots":[])"})));
  }
};

INSTANTIATE_TEST_SUITE_P(, Released,
                         testing::Values("ensemble", "regression", "bayes", "fit", "mixture"),
                         [](const auto& study) { return study.param; });

TEST_P(Released, ReadingChangesNothingAndMigratingLosesNothing) {
  const std::string stored = workspace_.read("lockstep.db");
  expect_intact();
  EXPECT_TRUE(workspace_.read("lockstep.db") == stored);
  output({"run", "mixture.yaml", "--set", "name=another", "--device", "cpu"});
  EXPECT_FALSE(workspace_.read("lockstep.db") == stored);
  expect_intact();
}

// A run refuses a study whose events or split differ from the stored ones.
TEST_P(Released, ItResumesWithTheSplitThatItHad) {
  const std::string trials = fmt::format(
      "SELECT trial, score, config FROM trials WHERE study = '{}' ORDER BY trial", name());
  const Names before = workspace_.query(trials, "lockstep.db");
  const bool has_result = !json({"results", "--study", name()}).empty();
  output({"run", name() + ".yaml", "--set", fmt::format("search.trials={}", before.size() + 2),
          "--device", "cpu"});
  Names after = workspace_.query(trials, "lockstep.db");
  const bool is_exhausted = name() == "bayes" || name() == "mixture";
  EXPECT_EQ(after.size(), before.size() + (is_exhausted ? 0 : 2));
  after.resize(before.size());
  EXPECT_EQ(after, before);
  if (has_result) expect_predictions({"--result", "1"});
}

}  // namespace
}  // namespace lockstep::test
