// These tests check how an export's size follows its model.
#include <gmock/gmock.h>

#include "engine/models/ensemble.hpp"
#include "results/exports/exported_model.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/samples.hpp"
#include "tests/support/workspace.hpp"

namespace lockstep::test {
namespace {

class ExportSizes : public OnEachBackend {
 protected:
  using Export = std::function<std::string(const engine::Model&, results::SizeLimit)>;

  static std::vector<std::pair<Export, results::SizeLimit>> formats() {
    return {{[](const engine::Model& model, results::SizeLimit limit) {
               return results::onnx_file(
                   model, {}, [](const std::string&) {}, limit);
             },
             results::kOnnxLimit},
            {[](const engine::Model& model, results::SizeLimit limit) {
               return results::cpp_header(model, {}, "model", limit);
             },
             results::kCppHeaderLimit}};
  }

  // Returns a member for each scaling. They have the same levels and target statistics.
  engine::Ensemble ensemble_of(const Names& scalings) const {
    const engine::Events events = make_events({.inputs = 2, .train = 3000, .levels = {2000}});
    std::vector<search::Config> configs;
    configs.reserve(scalings.size());
    for (const std::string& scaling : scalings) {
      configs.push_back(mlp_config({{"hidden", search::Layers{}},
                                    {"epochs", int64_t{1}},
                                    {"scaling", scaling},
                                    {"category_embedding", int64_t{1}},
                                    {"target_statistics", "on"}}));
    }
    const auto trainer = prepare(events, "log_loss", {"scaling"});
    const auto population = train_to_end(*trainer, fresh(configs));
    std::vector<engine::Ensemble::Member> members;
    members.reserve(configs.size());
    for (size_t i = 0; i < configs.size(); ++i) members.push_back({population->model(i), 1});
    return {events.target, std::move(members)};
  }
};
INSTANTIATE_TEST_SUITE_P(, ExportSizes, testing::Values(fastest_backends().back()),
                         testing::PrintToStringParamName());

TEST_P(ExportSizes, AnotherPreprocessingRepeatsNoLevelsOrStatistics) {
  const engine::Ensemble one = ensemble_of({"standard"});
  const engine::Ensemble two = ensemble_of({"standard", "robust"});
  const results::ExportedModel exported(one, {});
  const engine::Preprocessing& preprocessing = exported.groups.front().encoding.preprocessing;
  ASSERT_NE(preprocessing.statistics, nullptr);
  // The smallest table has an int32 for each level, which is more than a network's operators take.
  const size_t smallest_table = sizeof(int32_t) * preprocessing.features.back().levels.size();
  const size_t weights_in_base64 = exported.weight_bytes() * 4 / 3;
  for (const auto& [write, limit] : formats()) {
    const size_t growth = write(two, limit).size() - write(one, limit).size();
    EXPECT_GT(growth, exported.weight_bytes()) << limit.file;
    EXPECT_LT(growth, weights_in_base64 + smallest_table) << limit.file;
  }
}

TEST_P(ExportSizes, AModelPastTheLimitIsRefusedWithTheWayOut) {
  const engine::Ensemble model = ensemble_of({"standard"});
  for (const auto& format : formats()) {
    const char* file = format.second.file;
    const auto size_under = [&](size_t limit) { return format.first(model, {file, limit}).size(); };
    const size_t size = size_under(format.second.max_bytes);
    EXPECT_EQ(size_under(size), size);
    for (const size_t limit : {size - 1, size / 2, size_t{100}}) {
      EXPECT_THAT(refusal([&] { size_under(limit); }), says({file, "--trial N", "final.ensemble"}));
    }
  }
}

}  // namespace
}  // namespace lockstep::test
