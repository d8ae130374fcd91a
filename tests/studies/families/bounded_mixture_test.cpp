// These tests run mixtures of bounded and periodic columns.

#include "kernels/common/random/random_sequence.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class BoundedMixtures : public ProgramTest {
 protected:
  // The angle is uniform, the hour is normal around midnight, and pt is log-normal above 20.
  void SetUp() override {
    kernels::RandomSequence random(1, kernels::Stream::kToy);
    workspace_.write("e.csv", table("phi,hour,pt", 4000, [&](int /*row*/) {
                       const double phi = M_PI * (2 * random.uniform() - 1);
                       const double hour = std::fmod(24 + random.normal(), 24);
                       return fmt::format("{},{},{}", phi, hour, 20 + std::exp(random.normal()));
                     }));
    workspace_.write("study.yaml", R"(model: gmm
data: {path: e.csv}
bounds: {hour: {min: 0, max: 24, periodic: true}, pt: {min: 20}}
space: {components: 1, restarts: 1}
)");
  }
};

TEST_F(BoundedMixtures, DensitiesAreThoseOfTheDatasOwnUnits) {
  const Json summary = json({"run", "study.yaml", "--device", "cpu"});
  const double truth = -std::log(2 * M_PI) - std::log(2 * M_PI * M_E);
  // The tolerances are four errors.
  EXPECT_NEAR(summary["best"]["metrics"]["train_log_likelihood"], truth, 0.12);
  EXPECT_NEAR(summary["best"]["metrics"]["log_likelihood"], truth, 0.2);
  EXPECT_NEAR(summary["test"]["log_likelihood"], truth, 0.2);
  workspace_.write("new.csv", "phi,hour,pt\n1,23.5,21\n1,-0.5,21\n1,1,19\n");
  const Json rows = json({"predict", "lockstep.db", "new.csv"});
  EXPECT_NEAR(rows[0]["log_density"], -2 * std::log(2 * M_PI) - 0.125, 0.12);
  EXPECT_NEAR(rows[1]["log_density"], rows[0]["log_density"], 1e-9);
  EXPECT_TRUE(rows[2]["log_density"].is_null());
  output({"report", "-o", "r.html"});
  EXPECT_THAT(workspace_.read("r.html"), says({"phi (mapped)"}));
}

TEST_F(BoundedMixtures, GeneratedEventsStayInside) {
  output({"run", "study.yaml", "--device", "cpu"});
  output({"generate", "lockstep.db", "--events", "2000", "-o", "drawn.csv"});
  const auto rows_with = [&](const std::string& cut) {
    output({"convert", "drawn.csv", "--cut", cut, "-o", "kept.csv"});
    return static_cast<double>(std::ranges::count(workspace_.read("kept.csv"), '\n') - 1);
  };
  EXPECT_EQ(rows_with("abs(phi) <= pi && hour >= 0 && hour <= 24 && pt > 20"), 2000);
  EXPECT_NEAR(rows_with("abs(hour - 12) > 11") / 2000, 0.683, 0.05);
  EXPECT_NEAR(rows_with("abs(phi) > 0.9 * pi") / 2000, 0.1, 0.03);
}

TEST_F(BoundedMixtures, BoundsThatDoNotHoldAreRefused) {
  EXPECT_THAT(workspace_.load_error({"bounds.pt.min=21"}), says({"bounds.pt", "not inside"}));
  EXPECT_THAT(workspace_.load_error({"bounds.pt.periodic=true"}), says({"both min and max"}));
  EXPECT_THAT(workspace_.load_error({"bounds.ph=angle"}), says({"unknown key", "phi"}));
  EXPECT_FALSE(workspace_.run({"bounds={phi: none}"}).json()["best"].contains("bounds"));
}

}  // namespace
}  // namespace lockstep::test
