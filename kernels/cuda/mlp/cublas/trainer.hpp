// This file trains a population's large networks through cuBLAS, several at a time.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kernels/cuda/mlp/cublas/gemm.hpp"
#include "kernels/cuda/mlp/cublas/layout.hpp"

namespace lockstep::kernels::cuda {

class CublasTrainer {
 public:
  static constexpr size_t kMaxConcurrent = 8;  // A GPU has that many work queues by default.

  static size_t scratch_floats(const MlpProblem& problem, const MlpShape& shape, int batch_size);

  explicit CublasTrainer(int multiprocessors);
  ~CublasTrainer();

  // Takes each job through the launch's window once. Every job must want another epoch.
  void run_window(std::span<const MlpJob> jobs, const MlpLaunch& launch);

  // Drops the graphs of all other jobs.
  void keep_only(std::span<const MlpJob> jobs);

 private:
  class Network;

  void run_concurrently(std::span<const MlpJob> jobs, const MlpLaunch& launch);

  size_t max_blocks_;
  std::optional<Gemm> gemm_;
  std::vector<CudaStream> streams_;
  // It is non-blocking, since cuBLAS may load kernels on the default stream during a capture.
  CudaStream capture_stream_ = make_stream(true);
  std::map<const float*, std::unique_ptr<Network>> networks_;  // The key is the job's scratch.
};

}  // namespace lockstep::kernels::cuda
