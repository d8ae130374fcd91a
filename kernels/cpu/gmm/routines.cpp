// This file runs a mixture's E-step in SIMD vectors. It is compiled once for each instruction set.
#include "kernels/cpu/routines.hpp"

#include "kernels/common/gmm/pass.hpp"
#include "kernels/cpu/thread_team.hpp"

namespace lockstep::kernels::cpu::LOCKSTEP_ISA {
namespace {

// Its rows are a vector longer than they need be, so that they fall on different cache sets.
struct VectorTile : ThreadTeam {
  static constexpr int kInterleave = kRegisters / 8;
  static constexpr int kSubteamSize = 1;
  static constexpr int kEvents = 512;
  static constexpr int kVectors = kEvents / kWidth;
  using Row = Floats[kVectors + 1];

  int vectors = 0;
  Row weights;
  Row rows[kMaxGmmDimensions];
  Row responsibilities[kMaxGmmComponents];

  LOCKSTEP_PORTABLE int size() const { return vectors; }
  LOCKSTEP_PORTABLE Floats x(int row, int i) const { return in_register(rows[row][i]); }
  LOCKSTEP_PORTABLE Floats weight(int i) const { return weights[i]; }
  LOCKSTEP_PORTABLE Floats& responsibility(int component, int i) {
    return responsibilities[component][i];
  }

  template <class Visit>
  LOCKSTEP_PORTABLE static void for_each_subteam(int count, int each, Visit visit) {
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
    for (int first = 0; first < kBlockCells; first += kWidth) {
      Floats square[kWidth];
      LOCKSTEP_UNROLL
      for (int i = 0; i < kWidth; ++i) square[i] = terms[first + i];
      const Floats totals = lane_sums(square);
      for (int i = 0; i < kWidth; ++i) to[first + i] += totals[i];
    }
  }
  LOCKSTEP_PORTABLE static void add_total(Floats terms, double* to) {
    for (int i = 0; i < kWidth; ++i) *to += terms[i];
  }
};

}  // namespace

void gmm_part(const GmmJob& job, int part, double* sums) {
  const GmmEvents& events = job.events;
  const int size = events.part_size(job.shape);
  const int end = lesser((part + 1) * size, events.count);
  const int rows = job.shape.padded();
  VectorTile tile;
  __builtin_memset(sums, 0, job.shape.sums() * sizeof(double));
  GmmPass<VectorTile> pass(job, tile, sums);
  for (int first = part * size; first < end; first += VectorTile::kEvents) {
    tile.vectors =
        round_up(vectors_in(lesser(end - first, VectorTile::kEvents)), VectorTile::kInterleave);
    for (int row = 0; row <= rows; ++row) {
      __builtin_memcpy(row < rows ? tile.rows[row] : tile.weights,
                       row_of(events.columns, row, events.stride()) + first,
                       tile.vectors * sizeof(Floats));
    }
    pass.add_tile();
  }
}

}  // namespace lockstep::kernels::cpu::LOCKSTEP_ISA
