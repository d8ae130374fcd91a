// GmmPass runs the E-step over a tile of events, fused with the sums for the M-step. The
// responsibilities never leave the tile, and moments are taken about each component's own mean.
//
// A tile holds the events that fit in a CPU's cache or a block's shared memory. Its members are:
//
//   Lanes, Math       Lanes is a vector of events on a CPU, or one event in a GPU's thread.
//   size()            It counts Lanes, and is a multiple of kInterleave * kSubteamSize.
//   kInterleave       A member works on this many Lanes together.
//   x(row, i), weight(i), responsibility(component, i)  These access the events.
//   for_each, for_each_cell, sync                       These are those of a team.
//   for_each_subteam  It gives each cell to a subteam, which is the CPU thread or a warp.
//   for_each_event    It is a subteam's loop over the tile.
//   add_totals        It adds each of kBlockCells Lanes, summed over the subteam, to a double.
//   add_total         It adds one Lanes, summed over all members, to a double.
#pragma once

#include <numbers>

#include "kernels/common/gmm/job.hpp"

namespace lockstep::kernels {

template <class Tile>
class GmmPass {
 public:
  using Lanes = typename Tile::Lanes;

  LOCKSTEP_PORTABLE GmmPass(const GmmJob& job, Tile& tile, double* sums)
      : job_(job), shape_(job.shape), tile_(tile), sums_(sums) {}

  // It ends with a barrier.
  LOCKSTEP_PORTABLE void add_tile() {
    const int groups = tile_.size() / kInterleave;
    tile_.for_each_cell(shape_.components, groups, [&](int k, int group) LOCKSTEP_INLINED {
      store_log_densities(k, first_of(group));
    });
    tile_.sync();
    Lanes sum{};
    tile_.for_each(groups, [&](int group) LOCKSTEP_INLINED { sum += normalise(first_of(group)); });
    tile_.add_total(sum, sums_ + (shape_.sums() - 1));
    if (!job_.needs_moments()) return;
    tile_.for_each_subteam(shape_.components, shape_.quads(), [&](int k, int row) LOCKSTEP_INLINED {
      for (int column = shape_.first_column(row); column < row; ++column) {
        add_moments<false>(k, row, column);
      }
      add_moments<true>(k, row, row);
    });
    tile_.sync();
  }

 private:
  static constexpr int kInterleave = Tile::kInterleave;
  static constexpr int kStep = Tile::kSubteamSize;  // The events of a group lie this far apart.

  LOCKSTEP_PORTABLE static int first_of(int group) {
    return group / kStep * kStep * kInterleave + group % kStep;
  }

  template <int kCount, class Visit>
  LOCKSTEP_PORTABLE static void times(Visit visit) {
    LOCKSTEP_UNROLL
    for (int i = 0; i < kCount; ++i) visit(i);
  }

  LOCKSTEP_PORTABLE const float* table_of(int component) const {
    return static_cast<const float*>(
        __builtin_assume_aligned(job_.table + component * shape_.table_size(), 16));
  }

  // Stores a component's log density, to base 2, at a group's events.
  LOCKSTEP_PORTABLE void store_log_densities(int component, int first) {
    const float* table = table_of(component);
    Lanes logs[kInterleave];
    times<kInterleave>(
        [&](int e) LOCKSTEP_INLINED { logs[e] = table[shape_.constant_index()] - Lanes{}; });
    for (int row = 0; row < shape_.quads(); ++row) {
      Lanes y[kQuad][kInterleave];
      times<kQuad * kInterleave>([&](int n) LOCKSTEP_INLINED {
        y[n / kInterleave][n % kInterleave] =
            table[shape_.offset_index() + row * kQuad + n / kInterleave] - Lanes{};
      });
      const auto add_block = [&](int column, bool is_diagonal) LOCKSTEP_INLINED {
        const float* block = table + shape_.block_of(row, column) * kBlockCells;
        times<kQuad * kInterleave>([&](int n) LOCKSTEP_INLINED {
          const int j = n / kInterleave;
          const Lanes x = tile_.x(column * kQuad + j, first + n % kInterleave * kStep);
          times<kQuad>([&](int i) LOCKSTEP_INLINED {
            if (!is_diagonal || j <= i) y[i][n % kInterleave] += block[i * kQuad + j] * x;
          });
        });
      };
      for (int column = shape_.first_column(row); column < row; ++column) add_block(column, false);
      add_block(row, true);
      times<kQuad * kInterleave>([&](int n) LOCKSTEP_INLINED {
        logs[n % kInterleave] -= square(y[n / kInterleave][n % kInterleave]);
      });
    }
    times<kInterleave>([&](int e) LOCKSTEP_INLINED {
      tile_.responsibility(component, first + e * kStep) = logs[e];
    });
  }

  // Turns a group's log densities into weighted responsibilities, and returns its log likelihood.
  LOCKSTEP_PORTABLE Lanes normalise(int first) {
    const auto for_each_value = [&](auto visit) LOCKSTEP_INLINED {
      for (int k = 0; k < shape_.components; ++k) {
        times<kInterleave>(
            [&](int e) LOCKSTEP_INLINED { visit(e, tile_.responsibility(k, first + e * kStep)); });
      }
    };
    Lanes maxima[kInterleave];
    Lanes totals[kInterleave] = {};
    times<kInterleave>(
        [&](int e) LOCKSTEP_INLINED { maxima[e] = tile_.responsibility(0, first + e * kStep); });
    for_each_value([&](int e, Lanes& r) LOCKSTEP_INLINED { maxima[e] = greater(maxima[e], r); });
    for_each_value([&](int e, Lanes& r)
                       LOCKSTEP_INLINED { totals[e] += r = Tile::Math::exp2(r - maxima[e]); });
    Lanes sum{};
    times<kInterleave>([&](int e) LOCKSTEP_INLINED {
      const Lanes weight = tile_.weight(first + e * kStep);
      sum += weight * (maxima[e] * std::numbers::ln2_v<float> + Tile::Math::log(totals[e]));
      totals[e] = weight / totals[e];
    });
    for_each_value([&](int e, Lanes& r) LOCKSTEP_INLINED { r *= totals[e]; });
    return sum;
  }

  template <bool kIsDiagonal>
  LOCKSTEP_PORTABLE void add_moments(int component, int row, int column) {
    const float* centre = table_of(component) + shape_.centre_index();
    Lanes centres[2][kQuad];
    times<kQuad>([&](int i) LOCKSTEP_INLINED {
      centres[0][i] = centre[row * kQuad + i] - Lanes{};
      centres[1][i] = centre[column * kQuad + i] - Lanes{};
    });
    Lanes sums[kBlockCells] = {};
    tile_.for_each_event([&](int e) LOCKSTEP_INLINED {
      const Lanes r = tile_.responsibility(component, e);
      Lanes centred[kQuad];
      times<kQuad>([&](int j) LOCKSTEP_INLINED {
        centred[j] = tile_.x(column * kQuad + j, e) - centres[1][j];
      });
      times<kQuad>([&](int i) LOCKSTEP_INLINED {
        const Lanes weighted =
            r * (kIsDiagonal ? centred[i] : tile_.x(row * kQuad + i, e) - centres[0][i]);
        if (kIsDiagonal) sums[GmmShape::first_moment_cell(i)] += weighted;
        times<kQuad>([&](int j) LOCKSTEP_INLINED {
          if (!kIsDiagonal || j <= i) sums[i * kQuad + j] += weighted * centred[j];
        });
      });
      if (kIsDiagonal) sums[GmmShape::kWeightCell] += r;
    });
    tile_.add_totals(sums, sums_ + component * shape_.matrix_size() +
                               shape_.block_of(row, column) * kBlockCells);
  }

  const GmmJob& job_;
  GmmShape shape_;
  Tile& tile_;
  double* sums_;
};

}  // namespace lockstep::kernels
