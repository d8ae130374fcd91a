// A StopWhen is raised while a condition holds. Any thread may evaluate the condition.
#pragma once

#include <functional>

#include "kernels/common/device.hpp"

namespace lockstep::engine {

class StopWhen final : public kernels::StopSignal {
 public:
  explicit StopWhen(std::function<bool()> condition) : condition_(std::move(condition)) {}
  bool raised() const override { return condition_(); }

 private:
  std::function<bool()> condition_;
};

}  // namespace lockstep::engine
