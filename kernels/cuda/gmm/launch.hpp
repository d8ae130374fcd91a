// This header declares the kernels of Gaussian mixtures and their arguments.
#pragma once

#include "kernels/common/gmm/job.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

constexpr int kGmmThreads = 128;
constexpr int kMaxGmmStepThreads = 512;
constexpr int kMinGmmTile = 128;
constexpr int kShortGmmTile = kWarpSize;  // It serves where shared memory has no room for that.

// Mixtures up to these sizes have kernels that keep the dimensions in registers.
constexpr int kMaxNarrowDimensions = 2 * kQuad;
constexpr int kMaxNarrowComponents = 32;
constexpr int kNarrowTile = 4 * kGmmThreads;
constexpr int kNarrowRow = kNarrowTile + 4;  // The 4 put components in different banks.

enum class GmmVariant : int { kGeneral, kShortTile, kOneQuad, kTwoQuadsDense, kTwoQuadsDiagonal };

struct GmmLaunch {
  const GmmJob* jobs;
  const int* active;
  int parts;  // No job has more parts.
  int tile;   // in events
  bool is_first;
};

Kernel<GmmLaunch> gmm_parts_kernel(GmmVariant kind);
Kernel<GmmLaunch> gmm_step_kernel();

}  // namespace lockstep::kernels::cuda
