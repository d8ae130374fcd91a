#include "studies/run/background.hpp"

#include <gmock/gmock.h>

namespace lockstep::test {
namespace {

TEST(Background, TasksRunInOrderWhileTheCallerGoesOn) {
  studies::Profile profile;
  studies::Background background(profile, studies::Phase::kStore);
  std::promise<void> go;
  const std::future<void> gone = go.get_future();
  std::string order;
  background.post([&] {
    gone.wait();
    order += 'b';
  });
  background.post([&] { order += 'c'; });
  order += 'a';
  profile.enter(studies::Phase::kKernels);
  go.set_value();
  background.wait();
  EXPECT_EQ(order, "abc");
  EXPECT_EQ(profile.enter(studies::Phase::kFinishing), studies::Phase::kKernels);
}

TEST(Background, AFailureCancelsTheLaterTasksAndReachesTheCaller) {
  studies::Profile profile;
  studies::Background background(profile, studies::Phase::kStore);
  bool ran = false;
  background.post([] { throw std::range_error("first"); });
  background.post([&] { ran = true; });
  EXPECT_THROW(background.wait(), std::range_error);
  EXPECT_TRUE(background.has_failed());
  EXPECT_FALSE(ran);
}

}  // namespace
}  // namespace lockstep::test
