// This header declares the kernels of Gaussian mixtures and their arguments.
#pragma once

#include "kernels/common/gmm/job.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"
#include "kernels/cuda/runtime/kernel.hpp"

namespace lockstep::kernels {

constexpr int kMixtureThreads = 128;
constexpr int kMostMixtureStepThreads = 512;
constexpr int kLeastMixtureTile = 128;

// Mixtures up to these sizes have kernels that keep the dimensions in registers.
constexpr int kMostNarrowDimensions = 2 * kQuad;
constexpr int kMostNarrowComponents = 32;
constexpr int kNarrowTile = 4 * kMixtureThreads;
constexpr int kNarrowRow = kNarrowTile + 4;  // so that components fall on different banks

enum class MixtureKernel : int { kGeneral, kOneQuad, kTwoQuadsDense, kTwoQuadsDiagonal };

struct MixtureLaunch {
  const MixtureJob* jobs;
  const int* going;
  int parts;  // the most that a job has
  int tile;   // events
  bool begins;
};

Kernel<MixtureLaunch> mixture_parts_kernel(MixtureKernel kind);
Kernel<MixtureLaunch> mixture_step_kernel();

}  // namespace lockstep::kernels
