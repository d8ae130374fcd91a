// This file sums a likelihood in SIMD vectors. It is compiled once for each instruction set.
#include "kernels/cpu/routines.hpp"

#include "kernels/common/likelihood/likelihood.hpp"
#include "kernels/cpu/thread_team.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {
namespace {

struct VectorBatch {
  using Lanes = Doubles;
  using Math = DoubleMath;
  static constexpr int kSize = kRegisters / 4;

  const double* columns;  // This points to the batch's first event.
  int stride;
  Doubles values[kMaxPdfs][kSize];
  Doubles sums[kMaxSums];

  LOCKSTEP_PORTABLE Doubles load(int column, int i) const {
    return reinterpret_cast<const Doubles*>(row_of(columns, column, stride))[i];
  }
  LOCKSTEP_PORTABLE Doubles& value(int pdf, int i) { return values[pdf][i]; }
  LOCKSTEP_PORTABLE void add(int index, Doubles term) { sums[index] += term; }
};

template <bool kHasLargePdfs>
[[gnu::noinline]] void sum_likelihood_part(const Formula& formula, const Density& density,
                                           const LikelihoodProblem& problem, int part,
                                           double* sums) {
  const FlushSubnormals flush;
  const LikelihoodEvents& events = problem.events;
  VectorBatch batch;
  batch.stride = events.stride();
  for (int s = 0; s < formula.sums(); ++s) batch.sums[s] = Doubles{};
  CompiledPdf pdfs[kMaxPdfs];
  CompiledTerm terms[kMaxTerms];
  ThreadTeam team;
  LikelihoodPass<VectorBatch, kHasLargePdfs> pass(
      CompiledFormula::of(team, formula, density, pdfs, terms), problem.penalty_scale, batch);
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

}  // namespace

void likelihood_part(const Formula& formula, const Density& density,
                     const LikelihoodProblem& problem, int part, double* sums) {
  (formula.has_large_pdfs ? sum_likelihood_part<true>
                          : sum_likelihood_part<false>)(formula, density, problem, part, sums);
}

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
