// Drives one large network from the host. A chunk's kernels and products are recorded once as a
// CUDA graph, which is then replayed for every chunk.
#pragma once

#include "kernels/cuda/mlp/cublas/layout.hpp"
#include "kernels/cuda/runtime/gemm.hpp"
#include "kernels/cuda/runtime/runtime.hpp"

namespace lockstep::kernels {

class CublasNetwork {
 public:
  struct Setting {
    const MlpProblem& problem;
    float delta_scale;
    int multiprocessors;
  };

  static size_t scratch_floats(const MlpProblem& problem, const Shape& shape, int batch_size);

  // Records on `stream`, and runs nothing.
  CublasNetwork(const Setting& setting, const MlpJob& job, Gemm& gemm, cudaStream_t stream);

  // Whether the graphs hold for this job too.
  bool serves(const MlpJob& job) const;

  // Queues the start of the window's training or validation, and returns how many chunks follow.
  int start(const MlpLaunch& launch, const MlpJob& job, bool validates, cudaStream_t stream) const;
  void run_chunk(bool validates, cudaStream_t stream) const;
  void finish_epoch(const MlpLaunch& launch, const MlpJob& job, cudaStream_t stream) const;

 private:
  class Recorder;

  MlpJob job_;
  ElementwiseKernels kernels_;
  CublasLaunch net_{};
  size_t max_blocks_;
  CudaGraph training_, validation_;
};

}  // namespace lockstep::kernels
