// This header declares the likelihood's kernels and their arguments.
#pragma once

#include "kernels/common/hmc/chain.hpp"
#include "kernels/common/likelihood/posterior.hpp"
#include "kernels/common/likelihood/toys.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"
#include "kernels/cuda/runtime/kernel.hpp"

namespace lockstep::kernels {

constexpr int kMostFitThreads = 128;
constexpr int kFitEventsOfThread = 4;
constexpr int kFitSumsOfWarp = 16;  // its lanes share them, to leave room for more warps

// A warp's shared memory: its sums, and its events' values of each PDF.
LOCKSTEP_PORTABLE int fit_warp_bytes(int sums, int pdfs) {
  const int numbers = sums * kFitSumsOfWarp + pdfs * kFitEventsOfThread * kWarpSize;
  return numbers * static_cast<int>(sizeof(double));
}

LOCKSTEP_PORTABLE int fit_shared_bytes(const Formula& formula, int threads) {
  const size_t digest =
      formula.pdf_count * sizeof(DigestPdf) + formula.term_count * sizeof(DigestTerm);
  return threads / kWarpSize * fit_warp_bytes(formula.sums(), formula.pdf_count) +
         static_cast<int>(digest);
}

// Launches name the jobs that still go on.
struct FitLaunch {
  const Formula* formula;
  const FitJob* jobs;
  const int* going;
  int parts;           // the most that a job has
  Density* densities;  // [job]
  double* sums;        // [job][parts][sum]
  bool begins;
  int first_part = 0;  // of a launch for one job
};

struct FitChainsLaunch {
  const Formula* formula;
  FitPosterior posterior;
  const ChainJob* jobs;
  Density* densities;  // [job]
  double* memory;      // [job][stride]: the parts' sums, the target's scratch, the chain's state
  int stride;
};

struct ToyLaunch {
  const Formula* formula;
  const ToySource* source;
  const ToyJob* jobs;
  int blocks_of_job;
};

Kernel<FitLaunch> fit_parts_kernel();  // a block for each part of each job
Kernel<FitLaunch> fit_step_kernel();   // a block for each job
Kernel<FitChainsLaunch> fit_chains_kernel();
Kernel<ToyLaunch> toy_kernel();

}  // namespace lockstep::kernels
