// Compiled once per instruction set.
#include "kernels/cpu/density_routines.hpp"

#include "kernels/common/gmm/pass.hpp"
#include "kernels/common/likelihood/likelihood.hpp"
#include "kernels/cpu/thread_team.hpp"

namespace lockstep::kernels::LOCKSTEP_ISA {
namespace {

struct VectorBatch {
  using Lanes = Doubles;
  using Math = DoubleMath;
  static constexpr int kSize = kRegisters / 4;

  const double* columns;  // at its first event
  int stride;
  Doubles values[kMostPdfs][kSize];
  Doubles sums[kMostSums];

  LOCKSTEP_PORTABLE Doubles load(int column, int i) const {
    return reinterpret_cast<const Doubles*>(row_of(columns, column, stride))[i];
  }
  LOCKSTEP_PORTABLE Doubles& value(int pdf, int i) { return values[pdf][i]; }
  LOCKSTEP_PORTABLE void add(int index, Doubles term) { sums[index] += term; }
};

void fit_part(const Formula& formula, const Density& density, const FitProblem& problem, int part,
              double* sums) {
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

// Its rows are a vector longer than they need be, so that they fall on different cache sets.
struct VectorTile : ThreadTeam {
  static constexpr int kAbreast = kRegisters / 8;
  static constexpr int kCrew = 1;
  static constexpr int kEvents = 512;
  static constexpr int kVectors = kEvents / kWidth;
  using Row = Floats[kVectors + 1];

  int vectors = 0;
  Row weights;
  Row rows[kMostMixtureDimensions];
  Row shares[kMostComponents];

  LOCKSTEP_PORTABLE int size() const { return vectors; }
  LOCKSTEP_PORTABLE Floats x(int row, int i) const {
    Floats value = rows[row][i];  // NOLINT(misc-const-correctness): the asm writes it
#ifdef __AVX2__
    asm("" : "+v"(value));  // or it is loaded again for each product
#endif
    return value;
  }
  LOCKSTEP_PORTABLE Floats weight(int i) const { return weights[i]; }
  LOCKSTEP_PORTABLE Floats& share(int component, int i) { return shares[component][i]; }

  template <class Visit>
  LOCKSTEP_PORTABLE static void for_each_crew(int count, int each, Visit visit) {
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j < each; ++j) visit(i, j);
    }
  }
  template <class Visit>
  LOCKSTEP_PORTABLE void for_each_event(Visit visit) const {
    int i = 0;
    do {
      visit(i);
    } while (++i < vectors);
  }

  LOCKSTEP_PORTABLE static void add_totals(const Floats* terms, double* to) {
    LOCKSTEP_UNROLL
    for (int first = 0; first < kBlock; first += kWidth) {
      Floats square[kWidth];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kWidth; ++i) square[i] = terms[first + i];
      const Floats totals = totals_of(square);
      for (int i = 0; i < kWidth; ++i) to[first + i] += totals[i];
    }
  }
  LOCKSTEP_PORTABLE static void add_total(Floats terms, double* to) {
    for (int i = 0; i < kWidth; ++i) *to += terms[i];
  }
};

void mixture_part(const MixtureJob& job, int part, double* sums) {
  const MixtureEvents& events = job.events;
  const int size = events.part_size(job.shape);
  const int end = lesser((part + 1) * size, events.count);
  const int rows = job.shape.padded();
  VectorTile tile;
  __builtin_memset(sums, 0, job.shape.sums() * sizeof(double));
  MixturePass<VectorTile> pass(job, tile, sums);
  for (int first = part * size; first < end; first += VectorTile::kEvents) {
    tile.vectors =
        round_up(vectors_in(lesser(end - first, VectorTile::kEvents)), VectorTile::kAbreast);
    for (int row = 0; row <= rows; ++row) {
      __builtin_memcpy(row < rows ? tile.rows[row] : tile.weights,
                       row_of(events.columns, row, events.stride()) + first,
                       tile.vectors * sizeof(Floats));
    }
    pass.add_tile();
  }
}

}  // namespace

const DensityRoutines& density_routines() {
  static constexpr DensityRoutines kRoutines{fit_part, mixture_part};
  return kRoutines;
}

}  // namespace lockstep::kernels::LOCKSTEP_ISA
