// Trains a population's large networks, several side by side.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "kernels/cuda/mlp/cublas/network.hpp"

namespace lockstep::kernels {

class CublasTrainer {
 public:
  static constexpr size_t kMaxConcurrent = 8;  // as many streams as a GPU has queues for by default

  explicit CublasTrainer(const CublasNetwork::Setting& setting) : setting_(setting) {}

  // Takes each job through the launch's window, once. All must want an epoch.
  void run_window(std::span<const MlpJob> jobs, const MlpLaunch& launch);

  // Drops the graphs of any other jobs.
  void keep_only(std::span<const MlpJob> jobs);

 private:
  const CublasNetwork& network_of(const MlpJob& job);
  void run_side_by_side(std::span<const MlpJob> jobs, const MlpLaunch& launch);

  CublasNetwork::Setting setting_;
  std::optional<Gemm> gemm_;
  std::vector<CudaStream> streams_;
  // Detached, since a library that loads its kernels during a recording may use the default stream.
  CudaStream recording_ = make_stream(true);
  std::map<const float*, CublasNetwork> networks_;  // by their scratch
};

}  // namespace lockstep::kernels
