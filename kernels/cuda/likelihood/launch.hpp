// This header declares the likelihood's kernels and their arguments.
#pragma once

#include "kernels/common/hmc/chain.hpp"
#include "kernels/common/likelihood/posterior.hpp"
#include "kernels/common/likelihood/toys.hpp"
#include "kernels/cuda/runtime/block_limits.hpp"

namespace lockstep::kernels::cuda {

constexpr int kMaxFitThreads = 128;
constexpr int kFitEventsPerThread = 4;
constexpr int kFitSumsPerWarp = 16;  // Lanes share them, to leave room for more warps.

// A warp's shared memory holds its sums, and its events' values of each PDF.
LOCKSTEP_PORTABLE int fit_warp_bytes(int sums, int pdfs) {
  const int numbers = sums * kFitSumsPerWarp + pdfs * kFitEventsPerThread * kWarpSize;
  return numbers * static_cast<int>(sizeof(double));
}

LOCKSTEP_PORTABLE int fit_shared_bytes(const Formula& formula, int threads) {
  const size_t compiled =
      formula.pdf_count * sizeof(CompiledPdf) + formula.term_count * sizeof(CompiledTerm);
  return threads / kWarpSize * fit_warp_bytes(formula.sums(), formula.pdf_count) +
         static_cast<int>(compiled);
}

// `active` lists the jobs that have not ended.
struct LikelihoodLaunch {
  const Formula* formula;
  const LikelihoodJob* jobs;
  const int* active;
  int parts;           // No job has more parts.
  Density* densities;  // [job]
  double* sums;        // [job][parts][sum]
  double* tables;      // [job][Formula::table_size]
  bool is_first;
  int first_part = 0;  // A launch for one job may skip parts.
};

struct LikelihoodChainsLaunch {
  const Formula* formula;
  LikelihoodPosterior posterior;
  const ChainJob* jobs;
  Density* densities;  // [job]
  double* memory;      // [job][stride]: the parts' sums, tables, scratch and the chain's state
  int stride;
};

struct ToyLaunch {
  const Formula* formula;
  const ToySource* source;
  const ToyJob* jobs;
  int blocks_per_job;
};

// It takes a block for each part of each job.
Kernel<LikelihoodLaunch> fit_parts_kernel(bool has_large_pdfs);
Kernel<LikelihoodLaunch> fit_step_kernel();  // It takes a block for each job.
Kernel<LikelihoodChainsLaunch> fit_chains_kernel();
Kernel<ToyLaunch> toy_kernel();

}  // namespace lockstep::kernels::cuda
