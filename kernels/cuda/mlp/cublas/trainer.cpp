#include "kernels/cuda/mlp/cublas/trainer.hpp"

#include <algorithm>

namespace lockstep::kernels {

void CublasTrainer::run_window(std::span<const MlpJob> jobs, const MlpLaunch& launch) {
  while (streams_.size() < std::min(jobs.size(), kMaxConcurrent)) streams_.push_back(make_stream());
  for (size_t first = 0; first < jobs.size(); first += kMaxConcurrent) {
    run_side_by_side(jobs.subspan(first, std::min(kMaxConcurrent, jobs.size() - first)), launch);
  }
  for (const CudaStream& stream : streams_) check(cudaStreamSynchronize(stream.get()), "training");
}

void CublasTrainer::keep_only(std::span<const MlpJob> jobs) {
  std::map<const float*, CublasNetwork> kept;
  for (const MlpJob& job : jobs) {
    auto node = networks_.extract(job.scratch);
    if (node && node.mapped().serves(job)) kept.insert(std::move(node));
  }
  networks_ = std::move(kept);
}

const CublasNetwork& CublasTrainer::network_of(const MlpJob& job) {
  if (!gemm_) gemm_.emplace();
  return networks_.try_emplace(job.scratch, setting_, job, *gemm_, recording_.get()).first->second;
}

// Chunks are queued in turn, as the host would otherwise wait on one stream's full queue.
void CublasTrainer::run_side_by_side(std::span<const MlpJob> jobs, const MlpLaunch& launch) {
  std::vector<const CublasNetwork*> networks(jobs.size());
  for (size_t j = 0; j < jobs.size(); ++j) networks[j] = &network_of(jobs[j]);
  for (const bool validates : {false, true}) {
    std::vector<int> chunks(jobs.size());
    for (size_t j = 0; j < jobs.size(); ++j) {
      chunks[j] = networks[j]->start(launch, jobs[j], validates, streams_[j].get());
    }
    for (int done = 0, most = std::ranges::max(chunks); done < most; ++done) {
      for (size_t j = 0; j < jobs.size(); ++j) {
        if (done < chunks[j]) networks[j]->run_chunk(validates, streams_[j].get());
      }
    }
  }
  for (size_t j = 0; j < jobs.size() && launch.window.ends_epoch; ++j) {
    networks[j]->finish_epoch(launch, jobs[j], streams_[j].get());
  }
}

}  // namespace lockstep::kernels
