// A network that is too large for one block: its products go through cuBLAS, and the steps between
// them are kernels of their own.
//
// Layout: operands are float16 under mixed precision, and float32 otherwise. A layer's inputs have
//         a column of ones after the last, so its biases are one more row of its weights. Rows past
//         a chunk's end have deltas of 0.
#pragma once

#include "kernels/common/mlp/chunk.hpp"
#include "kernels/common/mlp/noise.hpp"
#include "kernels/cuda/mlp/launch.hpp"

namespace lockstep::kernels {

constexpr int kElementwiseThreads = 256;
constexpr int kVectorSize = 8;          // units that a thread takes at once
constexpr int kLossFloats = 10 * 1024;  // of shared memory, for the outputs of a warp's events

struct CublasLayer {
  int depth;           // the inputs and the one, padded
  std::byte* inputs;   // [rows][depth]
  std::byte* weights;  // [depth][stride]
  std::byte* sums;     // [rows][stride]; hidden layers only
  std::byte* deltas;   // [rows][stride]
  float* gradient;     // [depth][stride], of the chunk
};

// What changes from one chunk to the next. It is in device memory, so one graph serves them all.
struct CublasCursor {
  MlpJob job;
  EventView events;
  EpochSlice slice;
  Chunk chunk;
  Dropout dropout;
  Step step;
  float rate;
};

struct CublasLaunch {
  Shape shape;
  CublasLayer layers[kMaxLayers];
  CublasCursor* cursor;
  float* logits;   // [stride][rows]
  float* labels;   // [rows][weight, targets]
  double* losses;  // [rows], over the epoch
  float* partial;  // [shape.size()]: the gradient of a batch that takes several chunks
  int rows;        // of a chunk, padded
  float delta_scale;
  int layer;  // for the kernels that work on one
};

struct CublasWindowLaunch {
  CublasLaunch net;
  MlpProblem problem;
  Window window;
  MlpJob job;
  bool validates;
};

struct ElementwiseKernels {
  Kernel<CublasWindowLaunch> start;   // one block: aims the cursor at a window's first chunk
  Kernel<CublasLaunch> advance;       // one thread: moves it on
  Kernel<CublasWindowLaunch> finish;  // one block: scores the epoch
  // These take any grid.
  Kernel<CublasLaunch> gather, activate, loss_gradient, scale_deltas, cast_weights, update,
      store_outputs;
};

ElementwiseKernels elementwise_kernels(bool mixed_precision);

}  // namespace lockstep::kernels
