// A BlockGroup is the blocks that train one network together. The first to come leads it, and
// announces each segment of work to those that have joined by then.
//
// Invariant: a block waits only for blocks that have joined, and so are running. It does not matter
//            how many of the launch's blocks the GPU runs at once.
#pragma once

#include "kernels/cuda/mlp/launch.hpp"
#include "kernels/cuda/runtime/block_team.cuh"

namespace lockstep::kernels::cuda {

// It is in shared memory. All threads of the block call each function, and each is a barrier.
class BlockGroup {
 public:
  __device__ int rank() const { return rank_; }
  __device__ int size() const { return size_; }
  __device__ const Segment& segment() const { return segment_; }

  // Returns false if the job has enough blocks.
  __device__ bool join(GroupControl& control, int max_size) {
    __syncthreads();
    if (BlockTeam::leads()) {
      control_ = &control;
      rank_ = static_cast<int>(atomicAdd(&control_->joined, 1U));
      max_size_ = max_size;
      size_ = 1;
      announcement_ = arrivals_ = 0;
    }
    __syncthreads();
    return rank_ < max_size_;
  }

  // The leader starts a segment. The last one must have ended with sync().
  __device__ void announce(const Segment& segment) {
    __syncthreads();
    if (BlockTeam::leads()) {
      segment_ = segment;
      size_ = lesser(static_cast<int>(ptx::load_acquire(&control_->joined)), max_size_);
      if (size_ > 1) {
        control_->segment = segment;
        control_->arrivals_before = arrivals_;
        announcement_ = (announcement_ / GroupControl::kSizes + 1) * GroupControl::kSizes + size_;
        ptx::store_release(&control_->announcement, announcement_);
      }
    }
    __syncthreads();
  }

  __device__ void dismiss() const {
    if (!BlockTeam::leads()) return;
    control_->remaining_work = 0;
    ptx::store_release(&control_->announcement, GroupControl::kOver);
  }

  // Another block waits for a segment that counts it in. Returns false if the job is over.
  __device__ bool await_segment() {
    __syncthreads();
    if (BlockTeam::leads()) {
      const unsigned last = announcement_;
      do {
        ptx::pause();
        announcement_ = ptx::load_acquire(&control_->announcement);
        size_ = static_cast<int>(announcement_ % GroupControl::kSizes);
      } while (announcement_ == last || size_ <= rank_);
      segment_ = control_->segment;
      arrivals_ = control_->arrivals_before;
    }
    __syncthreads();
    return announcement_ != GroupControl::kOver;
  }

  // Afterwards, every block sees what the others have written.
  __device__ __forceinline__ void sync() {
    arrive();
    if (size_ > 1) wait();
  }

  // These are the halves of sync(). In between, a block may do what does not concern the others.
  __device__ __forceinline__ void arrive() {
    __syncthreads();
    if (size_ == 1 || !BlockTeam::leads()) return;
    arrivals_ += size_;
    ptx::add_release(&control_->arrivals, 1);
  }

  __device__ __forceinline__ void wait() const {
    if (size_ > 1 && BlockTeam::leads()) {
      while (static_cast<int>(ptx::load_acquire(&control_->arrivals) - arrivals_) < 0) {
      }
    }
    __syncthreads();
  }

 private:
  GroupControl* control_;
  int rank_, size_, max_size_;
  unsigned announcement_, arrivals_;
  Segment segment_;
};

}  // namespace lockstep::kernels::cuda
