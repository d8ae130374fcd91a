// What the threads of a tensor-core block share, besides the tiles.
#pragma once

#include "kernels/common/mlp/chunk.hpp"
#include "kernels/common/mlp/noise.hpp"
#include "kernels/common/shuffle.hpp"
#include "kernels/cuda/launch.hpp"
#include "kernels/cuda/tile.cuh"

namespace lockstep::kernels {

using TileChunk = Chunk<kStripRows>;

// Registers are kept for the optimiser's state, so whatever is uniform is read from here.
struct TileBlock {
  TilePlan plan;
  MlpJob job;
  Shuffle shuffle;
  Dropout dropout;
  StepCount steps;
  Step step;  // of the batch in progress
  float rate;
  double loss[kStripRows];
};

}  // namespace lockstep::kernels
