// In mixed precision, a network's passes are fused if its layers are narrow enough: a block takes
// some rows from the first layer to the last and back, in two buffers of its work area. No result
// depends on the plan.
//
// Layout: shared memory starts with the layers and the block's patches, events and logits. What
//         these and the buffers leave keeps the optimiser's state.
#pragma once

#include "kernels/cuda/mlp/layerwise/layout.hpp"
#include "kernels/cuda/mlp/tensor_core/layout.hpp"

namespace lockstep::kernels::cuda {

constexpr int kFewOutputs = 32;  // A thread finds the loss of an event with up to so many.
constexpr int kMaxFusedRows = 256;
constexpr int kFusedLogitBytes = 15 << 10;
constexpr int kFusedLayersBytes = 576;

// A warp updates a patch of a hidden layer's weights at once.
constexpr int kPatchSide = 32;
constexpr int kMaxPatches = 2560;  // A block has room to list so many.
constexpr int kPatchStateBytes = 2 * kPatchSide * kPatchSide * static_cast<int>(sizeof(float));

// Both sides of a fused layer are padded to whole patches.
LOCKSTEP_PORTABLE int patches_in(int side) {
  return static_cast<int>(divide_up<unsigned>(side, kPatchSide));
}

LOCKSTEP_PORTABLE int patches_in(const MlpLayer& layer) {
  return patches_in(layer.inputs) * patches_in(layer.outputs);
}

// Under Muon, a block finds the gradient of bands of so many units, from all their deltas at once.
constexpr int kBandUnits = 64;

LOCKSTEP_PORTABLE int bands_in(const MlpLayer& layer) {
  return divide_up(layer.outputs, int{kBandUnits});
}

struct FusedPlan {
  int rows;                                        // A block takes so many at once.
  int events, logits, second_buffer, buffers_end;  // These are offsets into shared memory.
  int front_patches;          // So many of the resident ones lie in front of the block's own state.
  int resident_patches;       // The state of the block's first patches stays there between steps.
  int first_part, own_parts;  // Each block has a run of the hidden layers' patches, or bands.
  int bands_at_once;
  int output_tiles;

  // Returns the most rows that a block can take at once, or 0 if the passes cannot be fused.
  LOCKSTEP_PORTABLE static int max_rows(const MlpJob& job, int area_bytes) {
    const int outputs = job.shape.layers[job.shape.last()].outputs;
    if (outputs > kFewOutputs || job.config.batch_size > kMaxLayerwiseRows) return 0;
    const int rows = lesser(area_bytes / (row_bytes(job.shape, 0) + row_bytes(job.shape, 1)),
                            kFusedLogitBytes / (outputs * static_cast<int>(sizeof(float))));
    if (rows >= kMaxFusedRows) return kMaxFusedRows;
    return lesser(rows, kMaxFusedRows / 2) / kStripRows * kStripRows;
  }

  LOCKSTEP_PORTABLE static FusedPlan of(const MlpJob& job, int chunk_rows, int rank, int blocks,
                                        int area_bytes) {
    const MlpShape& shape = job.shape;
    const int turns = divide_up(chunk_rows, blocks * max_rows(job, area_bytes));
    FusedPlan plan{.rows = whole_strips(divide_up(chunk_rows, blocks * turns))};
    plan.second_buffer = work_area_start(true) + plan.rows * row_bytes(shape, 0);
    plan.buffers_end = plan.second_buffer + plan.rows * row_bytes(shape, 1);
    const MlpLayer& last = shape.layers[shape.last()];
    plan.output_tiles = strips_of(last.inputs) * strips_of(last.outputs);
    const int parts = job.config.uses_muon ? bands_before(shape, shape.last()) : patches_of(shape);
    plan.first_part = parts * rank / blocks;
    plan.own_parts = parts * (rank + 1) / blocks - plan.first_part;
    plan.bands_at_once = max_bands(chunk_rows, area_bytes);
    constexpr int kWord = 4;
    static_assert(kFusedLayersBytes + kWord * (kMaxPatches + kMaxFusedRows) + kFusedLogitBytes <=
                  state_start(true));
    plan.events = kFusedLayersBytes + kWord * plan.own_parts;
    plan.logits = plan.events + kWord * plan.rows;
    if (keeps_state(job.config)) {
      const int front = state_start(true) - plan.logits - kWord * plan.rows * last.outputs;
      const int behind = work_area_start(true) + area_bytes - plan.buffers_end;
      plan.front_patches = front / kPatchStateBytes;
      plan.resident_patches = plan.front_patches + behind / kPatchStateBytes;
    }
    return plan;
  }

  // Returns the offset of a resident patch's state.
  LOCKSTEP_PORTABLE int state_of(int place) const {
    const int behind = place - front_patches;
    return (behind < 0 ? state_start(true) : buffers_end) + behind * kPatchStateBytes;
  }

  LOCKSTEP_PORTABLE static int patches_of(const MlpShape& shape) {
    int patches = 0;
    for (int l = 0; l < shape.last(); ++l) patches += patches_in(shape.layers[l]);
    return patches;
  }

  LOCKSTEP_PORTABLE static int bands_before(const MlpShape& shape, int layer) {
    int bands = 0;
    for (int l = 0; l < layer; ++l) bands += bands_in(shape.layers[l]);
    return bands;
  }

  LOCKSTEP_PORTABLE static int max_bands(int chunk_rows, int area_bytes) {
    return area_bytes / (2 * kBandUnits * chunk_rows);
  }

  // Muon and the average read the weights in device memory.
  LOCKSTEP_PORTABLE static bool keeps_state(const TrainConfig& config) {
    return !config.uses_muon && config.average_epochs == 0;
  }

 private:
  // The layers' inputs and the outputs take turns at the buffers.
  LOCKSTEP_PORTABLE static int row_bytes(const MlpShape& shape, int buffer) {
    int widest = buffer == 0 ? shape.layers[0].inputs : 0;
    for (int l = 1 - buffer; l < shape.depth; l += 2) {
      widest = greater(widest, shape.layers[l].outputs);
    }
    return 2 * kPatchSide * patches_in(widest);
  }
};

}  // namespace lockstep::kernels::cuda
