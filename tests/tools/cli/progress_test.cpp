#include "tools/cli/display/progress.hpp"

#include <gtest/gtest.h>

namespace lockstep::cli {
namespace {

TEST(Progress, GivesTrialsRateBestAndTimeLeft) {
  const RunProgress progress{
      .counts = {.complete = 1198, .failed = 2}, .best = 0.93, .earlier_trials = 1000};
  EXPECT_EQ(
      progress_line({"auc", 3000}, progress, 10, 15),
      "1,200 of 3,000 trials (2 failed), 20/s, best auc 0.93, 15.0 s so far, 1 min 25 s left");
}

TEST(Progress, CountsDownATimeBudgetOverAllRuns) {
  EXPECT_EQ(progress_line({"auc", HUGE_VAL, 60}, {.earlier_seconds = 30}, 0, 5),
            "0 trials, 5.0 s so far, 25.0 s left");
}

}  // namespace
}  // namespace lockstep::cli
