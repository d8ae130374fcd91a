#include "kernels/cpu/thread_support.hpp"

#include <array>
#include <chrono>
#include <numeric>
#include <utility>

#include "kernels/common/device.hpp"

namespace lockstep::kernels::cpu {
namespace {

#ifdef __x86_64__
constexpr uint64_t kFlushBits = 0x8040;  // These are MXCSR's flush-to-zero and denormals-are-zero.
uint64_t read_mode() { return __builtin_ia32_stmxcsr(); }
void write_mode(uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr uint64_t kFlushBits = 1 << 24;  // This is FPCR.FZ.
uint64_t read_mode() { return __builtin_aarch64_get_fpcr(); }
void write_mode(uint64_t mode) { __builtin_aarch64_set_fpcr(static_cast<unsigned>(mode)); }
#else
#error "lockstep runs on x86-64 and AArch64"
#endif

}  // namespace

FlushSubnormals::FlushSubnormals() : saved_(read_mode()) { write_mode(saved_ | kFlushBits); }

FlushSubnormals::~FlushSubnormals() { write_mode(saved_); }

void run_as_tasks(int parts, void (*run)(const void* context, int part), const void* context) {
  const auto count = static_cast<size_t>(parts);  // OpenMP counts in unsigned numbers.
#pragma omp taskloop grainsize(1)
  for (size_t part = 0; part < count; ++part) {
    const FlushSubnormals flush;
    run(context, static_cast<int>(part));
  }
}

void radix_sort(RankedEvent* items, RankedEvent* spare, int count) {
  constexpr int kDigits = 4;  // An even number of passes ends in `items`.
  const auto digit = [](RankedEvent item, int pass) { return item.key >> 8 * pass & 255; };
  std::array<std::array<int, 256>, kDigits> counts{};
  for (int i = 0; i < count; ++i) {
    const RankedEvent item = items[i];
    LOCKSTEP_UNROLL
    for (int pass = 0; pass < kDigits; ++pass) ++counts[pass][digit(item, pass)];
  }
  for (int pass = 0; pass < kDigits; ++pass) {
    std::array<int, 256>& next = counts[pass];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0, std::plus{});
    for (int i = 0; i < count; ++i) {
      const RankedEvent item = items[i];
      spare[next[digit(item, pass)]++] = item;
    }
    std::swap(items, spare);
  }
}

bool is_raised(const StopSignal& stop) { return stop.raised(); }

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace lockstep::kernels::cpu
