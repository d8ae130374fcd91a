// This file runs CUDA thread blocks on the host, with a fiber for each thread.
//
// A warp runs as far as it can before the next gets its turn, and the order of warps and of lanes
// changes between barriers. A missing barrier therefore gives wrong numbers. Shared memory starts
// as NaN, and copies into it arrive only when they are waited for. A block runs until it ends or
// polls, and only then does another start or go on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>

namespace lockstep::emulator {

constexpr int kLanes = 32;

using Work = std::function<void()>;

// A binder copies a kernel's argument, and returns what each of the kernel's threads runs.
using Binder = std::function<Work(const void* argument)>;
inline std::map<const void*, Binder> binders;  // The key is the kernel's address.

// Runs the work at once, unless a graph is being captured.
void submit(Work work);

struct Index {
  unsigned x;
};

struct ThreadIds {
  Index thread, block, block_size, grid_size;
};

// These belong to the thread that is running.
extern ThreadIds ids;

// Throws std::logic_error if the threads misuse an instruction or wait for ever.
void run_grid(unsigned blocks, unsigned threads, size_t shared_bytes, const Work& kernel);

// Gives the other blocks their turns.
void poll();

// Returns whether any thread voted.
bool block_barrier(bool vote);

// Waits for the whole warp. `instruction` then runs once, on the operands of all lanes.
using Instruction = void (*)(const std::array<void*, kLanes>& operands);
void warp_instruction(Instruction instruction, void* operands);

template <class Operands>
using Lanes = std::array<Operands*, kLanes>;

// Operands has a static execute(const Lanes<Operands>&).
template <class Operands>
Operands across_warp(Operands own) {
  warp_instruction(
      [](const std::array<void*, kLanes>& operands) {
        Lanes<Operands> lanes{};
        for (int i = 0; i < kLanes; ++i) lanes[i] = static_cast<Operands*>(operands[i]);
        Operands::execute(lanes);
      },
      &own);
  return own;
}

std::byte* shared_memory();
// Checks that the bytes lie in shared memory and start at a multiple of their count.
std::byte* shared_bytes_at(uint32_t address, size_t bytes);

void start_copy(uint32_t to, const void* from, size_t bytes);
void commit_copies();
// Finishes all but so many of the latest groups.
void finish_copies(size_t groups_left);

}  // namespace lockstep::emulator
