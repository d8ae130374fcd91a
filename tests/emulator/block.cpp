#include "tests/emulator/block.hpp"

#include <algorithm>
#include <bit>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstring>
#include <deque>
#include <exception>
#include <list>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace lockstep::emulator {

ThreadIds ids{};

namespace {

using boost::context::fiber;

constexpr std::byte kPoison{0xFF};  // These bytes are NaN in float16 and in float32.
constexpr size_t kGuardBytes = 4096;
constexpr size_t kStackBytes = (size_t{64} << 10) + 320;  // The 320 avoid cache conflicts.

struct Copy {
  std::byte* to;
  const void* from;
  size_t bytes;
};

struct Thread {
  enum State { kReady, kAtInstruction, kAtBarrier, kDone };

  fiber resume, scheduler;
  State state = kReady;
  Instruction instruction = nullptr;
  void* operands = nullptr;
  std::deque<std::vector<Copy>> copies{1};  // The last group is not committed yet.
};

class Block {
 public:
  Block(const ThreadIds& first, size_t shared_bytes, const Work& kernel)
      : ids_(first),
        threads_(first.block_size.x),
        shared_bytes_(shared_bytes),
        memory_(shared_bytes + kGuardBytes, kPoison) {
    for (Thread& thread : threads_) thread.resume = make_fiber(thread, kernel);
  }

  // Returns whether the block has ended.
  bool run() {
    ids = ids_;
    while (!all_are(threads_, Thread::kDone)) {
      const size_t warps = threads_.size() / kLanes;
      for (; turn_ < warps; ++turn_) {
        if (!run_warp(ordered(turn_, warps))) return false;
      }
      turn_ = 0;
      release_barrier();
    }
    const auto guard = std::span(memory_).last(kGuardBytes);
    if (!std::ranges::all_of(guard, [](std::byte found) { return found == kPoison; })) {
      fail("wrote past its shared memory");
    }
    return true;
  }

  bool barrier(bool vote) {
    votes_ = votes_ || vote;
    wait(Thread::kAtBarrier);
    return outcome_;
  }

  void wait(Thread::State state) {
    Thread& thread = current();
    thread.state = state;
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  Thread& current() { return threads_[ids.thread.x]; }
  std::byte* memory() { return memory_.data(); }

  std::byte* bytes_at(size_t address, size_t bytes) {
    if (address + bytes > shared_bytes_ || address % bytes != 0) {
      fail("used " + std::to_string(bytes) + " shared bytes at " + std::to_string(address));
    }
    return memory() + address;
  }

  [[noreturn]] static void fail(const std::string& what) {
    throw std::logic_error("block " + std::to_string(ids.block.x) + " " + what);
  }

 private:
  fiber make_fiber(Thread& thread, const std::function<void()>& kernel) {
    static const boost::context::pooled_fixedsize_stack stacks(kStackBytes);
    return {std::allocator_arg, boost::context::pooled_fixedsize_stack(stacks),
            [this, &thread, &kernel](fiber&& scheduler) {
              thread.scheduler = std::move(scheduler);
              try {
                kernel();
              } catch (const std::exception&) {
                error_ = std::current_exception();
              }
              thread.state = Thread::kDone;
              return std::move(thread.scheduler);
            }};
  }

  static bool all_are(std::span<const Thread> threads, Thread::State state) {
    return std::ranges::all_of(threads, [&](const Thread& t) { return t.state == state; });
  }

  size_t ordered(size_t index, size_t count) const { return reversed_ ? count - 1 - index : index; }

  // Returns false if a lane polls.
  bool run_warp(size_t warp) {
    const std::span lanes = std::span(threads_).subspan(warp * kLanes, kLanes);
    while (true) {
      for (size_t l = 0; l < kLanes; ++l) run_thread(warp * kLanes + ordered(l, kLanes));
      if (all_are(lanes, Thread::kAtBarrier) || all_are(lanes, Thread::kDone)) return true;
      if (std::ranges::count(lanes, Thread::kReady, &Thread::state) > 0) return false;
      std::array<void*, kLanes> operands{};
      for (size_t l = 0; l < kLanes; ++l) {
        if (lanes[l].state != Thread::kAtInstruction ||
            lanes[l].instruction != lanes[0].instruction) {
          fail("has lanes of warp " + std::to_string(warp) + " waiting in different places");
        }
        operands[l] = lanes[l].operands;
        lanes[l].state = Thread::kReady;
      }
      lanes[0].instruction(operands);
    }
  }

  void run_thread(size_t index) {
    if (threads_[index].state != Thread::kReady) return;
    ids.thread.x = index;
    threads_[index].resume = std::move(threads_[index].resume).resume();
    if (error_) std::rethrow_exception(error_);
  }

  void release_barrier() {
    if (all_are(threads_, Thread::kDone)) return;
    if (!all_are(threads_, Thread::kAtBarrier)) fail("has a warp that missed a barrier");
    for (Thread& thread : threads_) thread.state = Thread::kReady;
    outcome_ = std::exchange(votes_, false);
    // The order is Thue-Morse, so a loop with an even number of barriers meets both orders at each.
    reversed_ = std::popcount(++barriers_) % 2 == 1;
  }

  ThreadIds ids_;
  std::vector<Thread> threads_;
  size_t turn_ = 0;
  size_t shared_bytes_;
  std::vector<std::byte> memory_;
  std::exception_ptr error_;
  unsigned barriers_ = 0;
  bool votes_ = false, outcome_ = false, reversed_ = false;
};

Block* running = nullptr;

}  // namespace

void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, const Work& kernel) {
  std::list<Block> started;
  for (unsigned next = 0; next < blocks || !started.empty();) {
    if (next < blocks) {
      started.emplace_front(ThreadIds{{0}, {next++}, {threads}, {blocks}}, shared_bytes, kernel);
    }
    started.remove_if([](Block& block) { return (running = &block)->run(); });
  }
  running = nullptr;
}

void poll() { running->wait(Thread::kReady); }

bool block_barrier(bool vote) { return running->barrier(vote); }

void warp_instruction(Instruction instruction, void* operands) {
  running->current().instruction = instruction;
  running->current().operands = operands;
  running->wait(Thread::kAtInstruction);
}

std::byte* shared_memory() { return running->memory(); }

std::byte* shared_bytes_at(uint32_t address, size_t bytes) {
  return running->bytes_at(address, bytes);
}

void start_copy(uint32_t to, const void* from, size_t bytes) {
  if (reinterpret_cast<uintptr_t>(from) % bytes != 0) {
    Block::fail("copied from a misaligned address");
  }
  const Copy copy{shared_bytes_at(to, bytes), from, bytes};
  std::fill_n(copy.to, bytes, kPoison);
  running->current().copies.back().push_back(copy);
}

void commit_copies() { running->current().copies.emplace_back(); }

void finish_copies(size_t groups_left) {
  for (auto& groups = running->current().copies; groups.size() > groups_left + 1;
       groups.pop_front()) {
    for (const Copy& copy : groups.front()) std::memcpy(copy.to, copy.from, copy.bytes);
  }
}

}  // namespace lockstep::emulator
