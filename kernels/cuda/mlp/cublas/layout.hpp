// This file lays out a network that is too large for one block. Its GEMMs go through cuBLAS, with
// an elementwise kernel between each two of them.
//
// Layout: operands are float16 under mixed precision, and float32 otherwise. A layer's inputs end
//         with a column of ones, so its biases are one more row of its weights. Rows past a chunk's
//         end have deltas of 0.
#pragma once

#include "kernels/common/mlp/chunk.hpp"
#include "kernels/common/mlp/dropout.hpp"
#include "kernels/cuda/mlp/launch.hpp"

namespace lockstep::kernels::cuda {

constexpr int kElementwiseThreads = 256;
constexpr int kVectorSize = 8;          // A thread takes this many units at once.
constexpr int kLossFloats = 10 * 1024;  // Shared memory holds this many of a warp's outputs.

struct CublasLayer {
  int depth;           // This counts the inputs, the column of ones and the padding.
  std::byte* inputs;   // [rows][depth]
  std::byte* weights;  // [depth][stride]
  std::byte* sums;     // [rows][stride], in hidden layers
  std::byte* deltas;   // [rows][stride]
  float* gradient;     // [depth][stride], for one chunk
};

// This holds what changes between chunks. It is in device memory, so one graph serves them all.
struct CublasCursor {
  MlpJob job;
  EventView events;
  EpochSlice slice;
  Chunk chunk;
  Dropout dropout;
  OptimizerStep step;
  float rate;
};

struct CublasLaunch {
  MlpShape shape;
  CublasLayer layers[kMaxLayers];
  CublasCursor* cursor;
  float* logits;   // [stride][rows]
  float* labels;   // [rows][weight, targets]
  double* losses;  // [rows], summed over the epoch
  float* partial;  // [shape.size()]; it sums the gradient of a batch that takes several chunks.
  int rows;        // A chunk has this many rows, padding included.
  float delta_scale;
  int layer;  // Kernels that work on one layer read this.
};

struct CublasWindowLaunch {
  CublasLaunch net;
  MlpProblem problem;
  Window window;
  MlpJob job;
  bool validates;
};

struct ElementwiseKernels {
  Kernel<CublasWindowLaunch> start;   // One block points the cursor at the window's first chunk.
  Kernel<CublasLaunch> advance;       // One thread moves the cursor to the next chunk.
  Kernel<CublasWindowLaunch> finish;  // One block scores the epoch.
  // These take any grid.
  Kernel<CublasLaunch> gather, activate, loss_gradient, scale_deltas, cast_weights, update,
      store_outputs;
};

ElementwiseKernels elementwise_kernels(bool mixed_precision);

}  // namespace lockstep::kernels::cuda
