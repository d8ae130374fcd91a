#include "engine/families/likelihood/fitting/split_events.hpp"

#include "base/archive.hpp"

namespace lockstep::likelihood {
namespace {

struct PartQuestion {
  kernels::PartRange parts;
  double steering;
  kernels::Density density;
};

}  // namespace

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
      PartQuestion question{range_of(helper + 1), problem.steering, density};
      Archive archive;
      archive(question);
      helpers_.ask(helper, archive.take_bytes());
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
      std::ranges::copy(helpers_.answer(helper), std::as_writable_bytes(place).begin());
    }
  } catch (...) {
    fault_ = std::current_exception();
  }
  if (fault_) std::ranges::fill(sums, NAN);
}

void SplitEvents::check() const {
  if (fault_) std::rethrow_exception(fault_);
}

Bytes SplitEvents::answer(std::span<const std::byte> question, const kernels::FitEvents& events,
                          kernels::FitKernels& kernels, int width) {
  PartQuestion asked{};
  Archive archive(question);
  archive(asked);
  std::vector<double> sums(static_cast<size_t>(asked.parts.end - asked.parts.first) * width);
  if (sums.empty()) return {};
  kernels.sum_parts({.events = events, .steering = asked.steering}, asked.density, asked.parts,
                    sums);
  const std::span bytes = std::as_bytes(std::span(sums));
  return {bytes.begin(), bytes.end()};
}

}  // namespace lockstep::likelihood
