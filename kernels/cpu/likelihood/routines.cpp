// This file sums a likelihood in SIMD vectors. It is compiled once for each instruction set.
#include "kernels/cpu/routines.hpp"

#include "kernels/common/likelihood/likelihood.hpp"
#include "kernels/cpu/thread_team.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {
namespace {

struct VectorBatch {
  using Lanes = Doubles;
  using Math = DoubleMath;
  static constexpr int kSize = kRegisters / 4;

  const double* columns;  // This points to the batch's first event.
  int stride;
  Doubles values[kMostPdfs][kSize];
  Doubles sums[kMostSums];

  LOCKSTEP_PORTABLE Doubles load(int column, int i) const {
    return reinterpret_cast<const Doubles*>(row_of(columns, column, stride))[i];
  }
  LOCKSTEP_PORTABLE Doubles& value(int pdf, int i) { return values[pdf][i]; }
  LOCKSTEP_PORTABLE void add(int index, Doubles term) { sums[index] += term; }
};

}  // namespace

void likelihood_part(const Formula& formula, const Density& density, const FitProblem& problem,
                     int part, double* sums) {
  const FlushSubnormals flush;
  const FitEvents& events = problem.events;
  VectorBatch batch;
  batch.stride = events.stride();
  for (int s = 0; s < formula.sums(); ++s) batch.sums[s] = Doubles{};
  DigestPdf pdfs[kMostPdfs];
  DigestTerm terms[kMostTerms];
  ThreadTeam team;
  FitPass<VectorBatch> pass(Digest::of(team, formula, density, pdfs, terms), problem.steering,
                            batch);
  for (int first = part * events.part_size(); first < events.end_of(part);
       first += VectorBatch::kSize * kDoubleWidth) {
    batch.columns = events.columns + first;
    pass.add_batch();
  }
  pass.finish();
  for (int s = 0; s < formula.sums(); ++s) {
    sums[s] = 0;
    for (int lane = 0; lane < kDoubleWidth; ++lane) sums[s] += batch.sums[s][lane];
  }
}

}  // namespace lockstep::kernels::LOCKSTEP_ISA
