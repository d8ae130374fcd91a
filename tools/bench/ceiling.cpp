#include "tools/bench/ceiling.hpp"

#include <algorithm>

#include "base/system/stopwatch.hpp"

namespace lockstep::bench {
namespace {

// Twelve independent sums hide the latency of two FMA units, and fit in 16 registers.
constexpr int kAccumulators = 12;
constexpr int kSteps = 1 << 22;
constexpr int kRepeats = 30;

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

// Returns the number of operations. The volatile keeps the compiler from working out the result.
template <class Floats>
[[gnu::always_inline]] inline double multiply_and_add() {
  volatile float opaque = 0.5F;
  const Floats half = Floats{} + opaque;
  Floats accumulators[kAccumulators];
  for (Floats& accumulator : accumulators) accumulator = Floats{} + opaque;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll kAccumulators
    for (Floats& accumulator : accumulators) accumulator = accumulator * half + half;
  }
  constexpr int kLanes = sizeof(Floats) / sizeof(float);
  Floats total{};
#pragma GCC unroll kAccumulators
  for (const Floats& accumulator : accumulators) total += accumulator;
  for (int lane = 0; lane < kLanes; ++lane) opaque = total[lane];
  return 2.0 * kLanes * kAccumulators * kSteps;
}

double on_baseline() { return multiply_and_add<Floats4>(); }
#ifdef __x86_64__
[[gnu::target("avx2,fma")]] double on_avx2() { return multiply_and_add<Floats8>(); }
[[gnu::target("avx512f")]] double on_avx512() { return multiply_and_add<Floats16>(); }
#endif

auto* loop_for([[maybe_unused]] const std::string& device) {
#ifdef __x86_64__
  if (device.find("avx512") != std::string::npos) return on_avx512;
  if (device.find("avx2") != std::string::npos) return on_avx2;
#endif
  return on_baseline;
}

}  // namespace

// Returns the best of many short runs, since other work on the machine can only lower a rate.
double peak_gflops(const kernels::Device& cpu) {
  auto* const loop = loop_for(cpu.name());
  double best = 0;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    double flops = 0;
    const Stopwatch clock;
#pragma omp parallel num_threads(cpu.parallelism()) reduction(+ : flops)
    flops += loop();
    best = std::max(best, flops / clock.seconds() / 1e9);
  }
  return best;
}

}  // namespace lockstep::bench
