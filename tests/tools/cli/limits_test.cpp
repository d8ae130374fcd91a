// These tests reach each limit of docs/reference/limits.md in a process with little memory.
#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class StudyLimits : public ProgramTest {
 protected:
  static constexpr size_t kLargestFile = size_t{1} << 20;

  static std::string repeated(const std::string& text, size_t count) {
    std::string all;
    for (size_t i = 0; i < count; ++i) all += text;
    return all;
  }

  Exit run_capped(const std::string& rest, const std::string& assignment = "seed=1") const {
    workspace_.write("study.yaml", "data: {path: events.csv, target: label}\n" + rest);
    return execute(
        {"run", "study.yaml", "--device", "cpu", "--threads", "1", "--json", "--set", assignment},
        {.memory_bytes = size_t{768} << 20});
  }

  void expect_refused(const Exit& exit, const std::string& message) const {
    EXPECT_EQ(exit.status, 2) << message;
    EXPECT_THAT(exit.err, says({message}));
    EXPECT_FALSE(std::filesystem::exists(workspace_.path("lockstep.db")));
  }
};

TEST_F(StudyLimits, AFileHasAtMostOneMebibyte) {
  expect_refused(run_capped(std::string(kLargestFile, '#')), "a study file has at most 1 MiB");
  std::filesystem::resize_file(workspace_.path("study.yaml"), size_t{4} << 30);
  expect_refused(execute({"check", "study.yaml"}), "has 4 GiB");
  EXPECT_EQ(run_capped("space: {epochs: 1}\n" + std::string(kLargestFile - 100, '#')).status, 0);
}

TEST_F(StudyLimits, NestingHasAtMost32Levels) {
  const std::string message = "more than 32 levels";
  expect_refused(run_capped("name: " + repeated("[", 32) + "x" + repeated("]", 32)), message);
  expect_refused(run_capped("name: " + repeated("[", 31) + "x" + repeated("]", 31)),
                 "a single value");
  expect_refused(run_capped("name: " + std::string(kLargestFile - 100, '[')), message);
  expect_refused(run_capped("name:\n" + repeated("- ", 400000)), message);
  expect_refused(run_capped("", repeated("a.", 50000) + "a=1"), message);
  std::string chain = "a0: &a0 x\n";
  for (int i = 1; i < 40; ++i) chain += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  expect_refused(run_capped(chain), message);
}

TEST_F(StudyLimits, AliasesCountAsIfWrittenOut) {
  const std::string message = "more than 200,000 values or 4 MiB of text";
  std::string aliases = "a0: &a0 lol\n";
  for (int i = 1; i < 10; ++i) {
    aliases += fmt::format("a{0}: &a{0} [{1}]\n", i, repeated(fmt::format("*a{}, ", i - 1), 10));
  }
  expect_refused(run_capped(aliases), message);
  expect_refused(
      run_capped("a: &a " + std::string(500000, 'x') + "\nb: [" + repeated("*a, ", 50000) + "]"),
      message);
  // Each anchor keeps a copy of all that is inside it.
  expect_refused(
      run_capped("a: " + repeated("&a [", 30) + repeated("x, ", 100000) + repeated("]", 30)),
      message);
}

TEST_F(StudyLimits, AKeyHasAtMost500Bytes) {
  expect_refused(
      run_capped("? " + std::string(500000, 'k') + "\n: [" + repeated("x, ", 50000) + "]"),
      "longer than 500 bytes");
}

TEST_F(StudyLimits, AGridOfOverATrillionPointsIsWalkedLazily) {
  const Exit exit = run_capped(R"(space:
  hidden: {layers: {min: 1, max: 6}, width: {min: 1, max: 65536}}
  learning_rate: {min: 1e-3, max: 1, step: 1e-9}
  batch_size: {min: 8, max: 10000}
  epochs: 1
search: {method: grid, trials: 3}
)");
  ASSERT_EQ(exit.status, 0) << exit.err;
  EXPECT_GT(json({"check", "study.yaml"}).at("configurations"), 1e12);
  EXPECT_EQ(workspace_.query("SELECT json_extract(config, '$.batch_size') FROM trials ORDER BY "
                             "trial",
                             "lockstep.db"),
            (Names{"8", "9", "10"}));
}

TEST_F(StudyLimits, ANetworkThatIsTooLargeIsRefusedOrAmongOthersFails) {
  expect_refused(run_capped("space: {hidden: [65536, 65536]}"), "the 134,217,728 parameters");
  expect_refused(run_capped("space: {hidden: [4096, 4096]}", "model=bnn"),
                 "the 1,048,576 parameters");
  const Exit mixed = run_capped("space: {hidden: [[65536, 65536], [2]], epochs: 1}");
  ASSERT_EQ(mixed.status, 0) << mixed.err;
  EXPECT_EQ(Json::parse(mixed.out).at("trials").dump(), R"({"complete":1,"pruned":0,"failed":1})");
}

TEST_F(StudyLimits, ANetworkThatOutgrowsTheMemoryEndsTheRunWithAMessage) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer cannot run under a cap";
#endif
  const Exit exit = run_capped("space: {hidden: [10000, 10000]}");
  EXPECT_EQ(exit.status, 1);
  EXPECT_THAT(exit.err, says({"error: ", "memory"}));
}

}  // namespace
}  // namespace lockstep::test
