// This file is the boundary between the host and the layerwise kernel, whose blocks form groups.
#pragma once

#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/mlp/layerwise/fused/plan.hpp"

namespace lockstep::kernels::cuda {

LOCKSTEP_PORTABLE constexpr int layerwise_warps(bool mixed_precision) {
  return mixed_precision ? 16 : 8;
}

// The first is the tiled kernel too.
enum class LayerwiseKind { kFloat32, kTiled, kFused };

// `available` is the dynamic shared memory that the GPU gives a block. The fused kernel leaves more
// to the L1 cache, through which its operands come.
LOCKSTEP_PORTABLE constexpr int work_area_bytes(LayerwiseKind kind, int available) {
  if (kind == LayerwiseKind::kFloat32) return 34 << 10;
  const int max_panels = kind == LayerwiseKind::kFused ? 5 : 6;
  const int panels = (available - work_area_start(true)) / kPanelBytes;
  return (panels < max_panels ? panels : max_panels) * kPanelBytes;
}

static_assert(work_area_bytes(LayerwiseKind::kTiled, kMinMixedSharedBytes - kStaticSharedBytes) >=
              2 * kPanelBytes);

struct LayerwiseJob {
  GroupControl control;
  MlpJob job;
  MlpLaunch launch;
  LayerwiseKind kind;
  float epoch_work;
  int preferred_blocks;  // With so many, each block does its work soonest.
  int assigned_blocks;   // So many will come, though not all at once.
  bool starts_at_once;   // It does not wait for another job to end.
  int max_blocks;        // More would find nothing to do.
};

// Each block takes the next assignment until there is none, and then helps where it can.
struct LayerwiseLaunch {
  LayerwiseJob* jobs;
  int* taken;
  const int* assignments;  // Each is a job's index.
  int job_count, assignment_count;
  const volatile int* stop;
  int area_bytes;
};

Kernel<LayerwiseLaunch> layerwise_kernel(LayerwiseKind kind);
Kernel<LayerwiseLaunch> fused_kernel();

}  // namespace lockstep::kernels::cuda
