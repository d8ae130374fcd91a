// One fit's sums over its events, shared among processes. Each takes a range of the parts, and the
// parts' sums are added in the usual order, so their number changes no result.
#pragma once

#include "engine/family.hpp"
#include "kernels/common/likelihood/kernels.hpp"

namespace lockstep::likelihood {

class SplitEvents final : public kernels::FitHelpers {
 public:
  // A part has `width` sums.
  SplitEvents(SumWorkers& helpers, int width) : helpers_(helpers), width_(width) {}

  int ask(const kernels::FitProblem& problem, const kernels::Density& density) noexcept override;
  void collect(std::span<double> sums) noexcept override;
  // Throws what those two could not. After a fault, the helpers' sums are NaN.
  void check() const;

  // On a helper, whose own copy of the events these are.
  static std::vector<double> answer(const SumRequest& request, const kernels::FitEvents& events,
                                    kernels::FitKernels& kernels, int width);

 private:
  // Of process 0, which is this one, or of helper `process` - 1.
  kernels::PartRange range_of(size_t process) const;

  SumWorkers& helpers_;
  int width_;
  int parts_ = 0;
  std::exception_ptr fault_;
};

}  // namespace lockstep::likelihood
