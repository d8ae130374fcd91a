#include "kernels/cuda/mlp/cublas/trainer.hpp"

#include <algorithm>

namespace lockstep::kernels {

void LargeTrainer::run_window(std::span<const MlpJob> jobs, const MlpLaunch& launch) {
  while (streams_.size() < std::min(jobs.size(), kSideBySide)) streams_.push_back(make_stream());
  for (size_t first = 0; first < jobs.size(); first += kSideBySide) {
    run_side_by_side(jobs.subspan(first, std::min(kSideBySide, jobs.size() - first)), launch);
  }
  for (const CudaStream& stream : streams_) check(cudaStreamSynchronize(stream.get()), "training");
}

void LargeTrainer::keep_only(std::span<const MlpJob> jobs) {
  std::map<const float*, LargeNetwork> kept;
  for (const MlpJob& job : jobs) {
    auto node = networks_.extract(job.scratch);
    if (node && node.mapped().serves(job)) kept.insert(std::move(node));
  }
  networks_ = std::move(kept);
}

const LargeNetwork& LargeTrainer::network_of(const MlpJob& job) {
  if (!multiplier_) multiplier_.emplace();
  return networks_.try_emplace(job.scratch, setting_, job, *multiplier_, recording_.get())
      .first->second;
}

// Chunks are queued in turn, as the host would otherwise wait on one stream's full queue.
void LargeTrainer::run_side_by_side(std::span<const MlpJob> jobs, const MlpLaunch& launch) {
  std::vector<const LargeNetwork*> networks(jobs.size());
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
  for (size_t j = 0; j < jobs.size() && launch.window.closes; ++j) {
    networks[j]->finish_epoch(launch, jobs[j], streams_[j].get());
  }
}

}  // namespace lockstep::kernels
