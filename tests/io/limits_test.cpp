// These tests pass each limit on data files in docs/reference/limits.md, in a process with little
// memory.
#include "tests/support/file_makers.hpp"
#include "tests/support/process.hpp"

namespace lockstep::test {
namespace {

class DataLimits : public ProgramTest {
 protected:
  static constexpr size_t kMebibyte = size_t{1} << 20;

  std::string refused(const std::string& content) const {
    workspace_.write("data", content);
    const Exit exit = execute(
        {"tune", "data", "--target", "-1", "--dry-run", "--device", "cpu", "--threads", "1"},
        {.memory_bytes = 768 * kMebibyte});
    EXPECT_EQ(exit.status, 2) << exit.err;
    return exit.err;
  }
};

TEST_F(DataLimits, Columns) {
  const std::string message = "more than 100,000 columns";
  EXPECT_THAT(refused("1" + std::string(100000, ',') + "\n"), says({message}));
  EXPECT_THAT(refused(npy_file("'<f4'", "(1, 1000000, 1000000)", "")), says({message}));
  EXPECT_THAT(refused("bool_in=2000000000\nreal_in=0\nbool_out=1\nreal_out=0\ntraining_examples="
                      "1\nvalidation_examples=0\ntest_examples=0\n"),
              says({message}));
}

TEST_F(DataLimits, CellsAndRows) {
  const std::string rows = table("x,y", 300, [](int i) { return fmt::format("a,{}", i); });
  EXPECT_THAT(refused(rows + std::string(kMebibyte + 1, 'a') + ",1\n"),
              says({"line 302", "longer than 1 MiB"}));
  EXPECT_THAT(refused(rows + "\"" + std::string(17 * kMebibyte, 'a')),
              says({"longer than 16 MiB"}));
}

TEST_F(DataLimits, Categories) {
  EXPECT_THAT(refused(table("x,y", 1000001, [](int i) { return "t" + std::to_string(i) + ",1"; })),
              says({"line 1000002", "more than 1,000,000 different texts"}));
}

TEST_F(DataLimits, UnpackedBytes) {
  EXPECT_THAT(refused(gzip_file(std::string(kMebibyte, '1'), 2000)),
              says({"more than 512 MiB", "250 times"}));
}

TEST_F(DataLimits, ASparseFileThatWouldFillTheMemory) {
  const std::string header =
      table("@relation r", 90000, [](int i) { return fmt::format("@attribute a{} real", i); });
  EXPECT_THAT(refused(header + table("@data", 1000000, [](int) { return "{}"; })),
              says({"90,000 columns", "of memory"}));
}

}  // namespace
}  // namespace lockstep::test
