#include "engine/families/likelihood/fitting/split_events.hpp"

#include "base/archive.hpp"

namespace lockstep::likelihood {

kernels::PartRange SplitEvents::range_of(size_t process) const {
  const auto start_of = [&](size_t index) {
    return static_cast<int>(kernels::divide_up(index * parts_, helpers_.count() + 1));
  };
  return {start_of(process), start_of(process + 1)};
}

int SplitEvents::ask(const kernels::FitProblem& problem, const kernels::Density& density) noexcept {
  parts_ = problem.events.parts();
  try {
    for (size_t helper = 0; helper < helpers_.count() && !fault_; ++helper) {
      double steering = problem.steering;
      kernels::Density point = density;
      Archive archive;
      archive(steering, point);
      const auto [first, end] = range_of(helper + 1);
      helpers_.request(helper, {first, end, archive.take_bytes()});
    }
  } catch (...) {
    fault_ = std::current_exception();
  }
  return range_of(0).end;
}

void SplitEvents::collect(std::span<double> sums) noexcept {
  try {
    for (size_t helper = 0; helper < helpers_.count() && !fault_; ++helper) {
      const std::span place =
          sums.subspan(static_cast<size_t>(range_of(helper + 1).first) * width_);
      std::ranges::copy(helpers_.receive(helper), place.begin());
    }
  } catch (...) {
    fault_ = std::current_exception();
  }
  if (fault_) std::ranges::fill(sums, NAN);
}

void SplitEvents::check() const {
  if (fault_) std::rethrow_exception(fault_);
}

std::vector<double> SplitEvents::answer(const SumRequest& request, const kernels::FitEvents& events,
                                        kernels::FitKernels& kernels, int width) {
  kernels::FitProblem problem{.events = events};
  kernels::Density density{};
  Archive archive(request.point);
  archive(problem.steering, density);
  std::vector<double> sums(static_cast<size_t>(request.end_part - request.first_part) * width);
  if (!sums.empty())
    kernels.sum_parts(problem, density, {request.first_part, request.end_part}, sums);
  return sums;
}

}  // namespace lockstep::likelihood
