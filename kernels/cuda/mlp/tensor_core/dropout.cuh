// This file draws a chunk's dropout masks before its passes. Each hidden unit's factor, which is 0
// or the scale of the kept units, is stored where its delta will go.
//
// Mapping: a draw serves a span of two row tiles, and each warp takes a span and a strip at a time.
#pragma once

#include "kernels/cuda/mlp/tensor_core/block.cuh"

namespace lockstep::kernels::cuda {

// A barrier must follow.
template <TensorCoreKind kKind>
__device__ __forceinline__ void draw_dropout_masks(const TensorCoreBlock<kKind>& block,
                                                   const ChunkInfo& chunk) {
  const TensorCorePlan& plan = block.plan;
  const unsigned lane = ptx::opaque(lane_index());
  const int warp = ptx::opaque(warp_index());
  const uint32_t kept = ptx::pack(block.dropout.scale, block.dropout.scale);
  const uint32_t thresholds = block.dropout.threshold * 0x10001U;
  const int span_bits = block.row_tiles() / kMaxRowTiles;
  // A chunk of one row tile may be the second half of its span.
  const int first_row = (warp & span_bits) * Dropout::kSpan - (chunk.earlier_rows & kTileSide);

  int strip = warp >> span_bits;
  for (int l = 0; l + 1 < block.job.shape.depth; strip -= plan.layers[l++].output_strips) {
#pragma unroll 1
    for (; strip < plan.layers[l].output_strips; strip += warp_count() >> span_bits) {
      Fragment factors[2];
#pragma unroll
      for (int m = 0; m < 4; m += 2) {
        const Words bits =
            block.dropout.bits(l, chunk.start + first_row + lane / 4,
                               (strip * kTileSide + Accumulator::column(2 * m, lane)) / 2);
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          factors[j / 2].pair[m + j % 2] = __vcmpgeu2(bits.word[j], thresholds) & kept;
        }
      }
#pragma unroll
      for (int t = 0; t < 2; ++t) {
        const int row_tile = first_row / kTileSide + t;
        if (row_tile < 0 || row_tile >= block.row_tiles()) continue;
        block.rows(plan.layers[l].deltas).at(row_tile, strip).store(factors[t]);
      }
    }
  }
}

}  // namespace lockstep::kernels::cuda
