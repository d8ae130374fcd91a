// This file emulates PTX's float16 and matrix instructions. Each struct is one lane's operands.
#pragma once

#include "tests/emulator/block.hpp"

namespace lockstep::emulator {

// Rounds to the nearest value, and ties to even.
uint32_t to_half(float value);
// Converts the low (0) or the high (1) half of a pair.
float to_float(uint32_t pair, int half);
uint32_t pack(float low, float high);
uint32_t multiply_pairs(uint32_t a, uint32_t b);

struct LoadMatrices {
  uint32_t* pairs;
  uint32_t row;
  bool transposed;

  static void execute(const Lanes<LoadMatrices>& lanes);
};

struct StoreMatrices {
  const uint32_t* pairs;
  uint32_t row;
  bool transposed;

  static void execute(const Lanes<StoreMatrices>& lanes);
};

struct MoveMatrix {
  uint32_t pair;

  static void execute(const Lanes<MoveMatrix>& lanes);
};

struct Mma {
  float* sum;
  const uint32_t* left;
  uint32_t right[2];

  static void execute(const Lanes<Mma>& lanes);
};

struct MatrixDescriptor {
  uint32_t address, depth_step, side_step;

  static MatrixDescriptor at(uint32_t address, uint32_t depth_step, uint32_t side_step) {
    return {address, depth_step, side_step};
  }

  void advance(uint32_t bytes) { address += bytes; }
};

// Computes a warp's 16 rows of its warpgroup's product.
struct Wgmma {
  float* sum;
  int columns;
  MatrixDescriptor right;
  bool down_right;
  MatrixDescriptor left;
  bool down_left;
  const uint32_t* left_pairs;  // Unless it is null, it replaces `left`.

  static void execute(const Lanes<Wgmma>& lanes);
};

}  // namespace lockstep::emulator
