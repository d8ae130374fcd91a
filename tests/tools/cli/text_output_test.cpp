// These tests check the progress line, and that SQL, spreadsheets and terminals take names as text.
#include <nlohmann/json.hpp>

#include "tests/support/process.hpp"
#include "tools/cli/display/progress.hpp"
#include "tools/cli/files/table_writer.hpp"

namespace lockstep::test {
namespace {

class TextOutput : public ProgramTest {
 protected:
  std::string saved(const Column& column) const {
    cli::save_csv({{column}}, workspace_.path("out.csv"));
    return workspace_.read("out.csv");
  }

  std::string cell_for(const std::string& text) const {
    const std::string csv = saved({.name = "c", .is_text = true, .codes = {0}, .levels = {text}});
    return csv.substr(2, csv.size() - 3);
  }
};

TEST_F(TextOutput, CsvCountsTheCellsThatItGuards) {
  testing::internal::CaptureStderr();
  saved({.name = "c", .is_text = true, .codes = {0, 1, 0}, .levels = {"=1", "a"}});
  EXPECT_THAT(testing::internal::GetCapturedStderr(), says({"apostrophe", "2 cells"}));
}

TEST_F(TextOutput, CsvQuotesATextThatSpellsAMissingValue) { EXPECT_EQ(cell_for("NA"), "\"NA\""); }

TEST_F(TextOutput, CsvHasNoFormulasAndKeepsItsNumbers) {
  for (const std::string formula : {"=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1"}) {
    EXPECT_EQ(cell_for(formula), "'" + formula);
  }
  EXPECT_EQ(cell_for("\tx"), "\"'\tx\"");
  EXPECT_EQ(cell_for("\rx"), "\"'\rx\"");
  EXPECT_EQ(cell_for(R"(=A("b"))"), R"x("'=A(""b"")")x");
  for (const std::string harmless : {"-1", "+1", "-1.5e-3", "-", "+", "a=b"}) {
    EXPECT_EQ(cell_for(harmless), harmless);
  }
  EXPECT_EQ(cell_for("-1,5"), "\"-1,5\"");
  EXPECT_EQ(saved({.name = "=name", .numbers = {-2.5}}), "'=name\n-2.5\n");
}

TEST_F(TextOutput, NamesAreStoredAsTheyAreAndShownWithoutControls) {
  const std::string escape = "\x1b[2J";
  const std::string name = "x'); DROP TABLE studies; --" + escape;
  workspace_.write("events.csv", table("x" + escape + ",y" + escape, 60, [&](int row) {
                     return fmt::format("{},{}", row % 7, row % 2 == 0 ? "=1+1" : "b" + escape);
                   }));
  workspace_.write("study.yaml", R"(name: "x'); DROP TABLE studies; --\e[2J"
data: {path: events.csv, target: "y\e[2J"}
space: {epochs: 1}
final: {finalists: 1, seeds: 1}
)");
  for (const Names& command :
       {Names{"run", "study.yaml"}, Names{"check", "study.yaml"}, Names{"list"}, Names{"show"},
        Names{"sql", "lockstep.db", "SELECT study FROM trials"},
        Names{"tune", "events.csv", "--target", "y" + escape, "--dry-run", "--device", "cpu"},
        Names{"check", "absent" + escape}}) {
    const Exit exit = execute(command);
    EXPECT_THAT(exit.out + exit.err, says({"\\x1b[2J"})) << command[0];
    EXPECT_THAT(exit.out + exit.err, testing::Not(says({escape}))) << command[0];
  }
  EXPECT_EQ(json({"best", "--study", name}).at("study"), name);
  EXPECT_THAT(output({"predict", "lockstep.db", "events.csv", "--keep", "y" + escape}),
              says({"\n'=1+1,"}));
  EXPECT_EQ(
      json({"predict", "lockstep.db", "events.csv", "--keep", "y" + escape}).at(0).at("y" + escape),
      "=1+1");
}

TEST_F(TextOutput, BytesThatAreNotUtf8NeverBreakJson) {
  workspace_.write("study.yaml", R"(model: likelihood
data: {toy: 20}
observables: {x: {min: 0, max: 1}}
search: {trials: 1}
)");
  const Json run = json({"run", "study.yaml", "--set", "name=caf\xE9", "--set",
                         "parameters.\xFF\xFF={value: 1, min: -9, max: 9}", "--set",
                         "pdf.exponential.x=x", "--set", "pdf.exponential.slope=\xFF\xFF"});
  EXPECT_EQ(run.at("study"), "caf\uFFFD");
  EXPECT_EQ(json({"list"}).at(0).at("study"), "caf\uFFFD");
  EXPECT_EQ(json({"sql", "lockstep.db", "SELECT CAST(x'41FF' AS TEXT) AS t"}).at(0).at("t"),
            "A\uFFFD");
}

TEST(Progress, GivesTrialsRateBestAndTimeLeft) {
  const studies::RunProgress progress{
      .counts = {.complete = 1198, .failed = 2}, .best = 0.93, .earlier_trials = 1000};
  EXPECT_EQ(
      cli::progress_line({"auc", 3000}, progress, 10, 15),
      "1,200 of 3,000 trials (2 failed), 20/s, best auc 0.93, 15.0 s so far, 1 min 25 s left");
}

TEST(Progress, CountsDownATimeBudgetOverAllRuns) {
  EXPECT_EQ(cli::progress_line({"auc", HUGE_VAL, 60}, {.earlier_seconds = 30}, 0, 5),
            "0 trials, 5.0 s so far, 25.0 s left");
}

}  // namespace
}  // namespace lockstep::test
